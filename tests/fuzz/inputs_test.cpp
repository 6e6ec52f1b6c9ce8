#include <algorithm>

#include <gtest/gtest.h>

#include "tests/fuzz/target.h"

namespace hotline::fuzz {
namespace {

// A seed that its parser refuses would leave the fuzzer at the first check.
TEST(FuzzTargets, MakeSenseOfTheirSeedsAndNotOfNothing) {
  for (const Target& target : all_targets()) {
    for (int number = 0; const std::string& seed : target.seeds()) {
      ++number;
      EXPECT_TRUE(target.run(bytes_of(seed))) << target.name << ", seed " << number;
    }
    EXPECT_FALSE(target.run({})) << target.name;
  }
}

// Each file inputs/TARGET/NAME once made a parser crash, hang or break a requirement.
TEST(FuzzTargets, SurviveTheKeptInputs) {
  const auto folders = list_directory_at(AT_FDCWD, KEPT_INPUTS).value();
  for (const std::string& name : folders) {
    const auto target = std::ranges::find(all_targets(), name, &Target::name);
    ASSERT_NE(target, all_targets().end()) << name;
    const std::string folder = KEPT_INPUTS "/" + name + "/";
    const auto files = list_directory_at(AT_FDCWD, folder).value();
    for (const std::string& file : files) target->run(bytes_of(read_file(folder + file).value()));
  }
}

}  // namespace
}  // namespace hotline::fuzz
