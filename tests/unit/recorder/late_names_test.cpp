#include <gtest/gtest.h>

#include "code/announced_image.h"
#include "jit/jit_source.h"
#include "profile/formats/folded/folded_writer.h"
#include "recorder/naming/stack_interner.h"
#include "recorder/profile_builder.h"
#include "tests/unit/support/own_process.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

class LateNames : public testing::Test {
 protected:
  LateNames() { own.process.name = "java"; }

  Observation sample_at(uint64_t offset, Duration time = {}) {
    const StackFrame frame{.call = unclaimed_code(), .pc = Address(code.start.value() + offset)};
    return {Timestamp(time), thread, interner.intern({.frames = {frame}}), {{1, 1}}};
  }
  void name_the_code() {
    own.process.code.add(jit_region(std::make_shared<AnnouncedImage>("late", code, "jit"), code,
                                    CodeRegion::Detail::Name));
    Runtimes none;
    Symbolizer symbolizer(nullptr, none, false);
    interner.give_late_names(symbolizer);
  }

  const ImageRange code{ImageAddress(0x10000), ImageAddress(0x20000)};
  const std::shared_ptr<const ObservedThread> thread = std::make_shared<const ObservedThread>();
  OwnProcess own;
  SharedStyle style;
  FrameStore frames{false, false};
  StackTable stacks;
  StackInterner interner{own.process, style, frames, stacks};
  ProfileBuilder builder{Timestamp(), 1s, false};
};

TEST_F(LateNames, ALimitedNumberOfStacksWaitsForOne) {
  for (uint64_t offset = 0; offset < 50'003; ++offset) builder.add(sample_at(offset));
  name_the_code();
  const Profile profile = std::move(builder).finish();
  EXPECT_EQ(to_folded(profile).value(),
            "java;[unknown] (anonymous) 3\njava;late (jit)_[j] 50000\n");
  EXPECT_EQ(profile.metadata.quality.unnamed_samples, 3);
}

TEST_F(LateNames, SamplesKeepTheirTimesWhetherTheyWereEnteredOrHeld) {
  builder.add(sample_at(0, 2s));
  const Observation held = sample_at(1, 7s);
  builder.add(sample_at(code.size(), 9s));
  name_the_code();
  builder.add(held);

  const Profile profile = std::move(builder).finish();
  std::map<Duration, std::string> names;
  for (const Timeline::Cell& cell : profile.timeline().cells()) {
    const StackId stack = profile.entries()[cell.entry].stack;
    names[profile.timeline().start_of(cell.interval)] = profile.frame(profile.leaf_of(stack)).name;
  }
  EXPECT_EQ(names, (decltype(names){{2s, "late"}, {7s, "late"}, {9s, "[unknown]"}}));
  EXPECT_EQ(profile.metadata.quality.unnamed_samples, 1);
}

}  // namespace
}  // namespace hotline
