#include <gtest/gtest.h>

#include "profile/formats/pprof/pprof_writer.h"
#include "profile/operations/filter.h"
#include "profile/operations/merge.h"
#include "profile/operations/split.h"
#include "profile/operations/time_span.h"
#include "tests/unit/support/profiles.h"

namespace hotline {
namespace {

Frame kernel_line(uint32_t line) {
  return {.name = "kernel", .file = "k.c", .line = line, .path = "/src/k.c", .binary = "/bin/k"};
}

// Job "a" runs line 1 in its first second, and job "b" line 2 in the next.
Profile two_loops() {
  Profile profile;
  profile.metadata = {.event = "cpu-clock", .unit = "nanoseconds"};
  profile.metadata.start += std::chrono::hours(1);
  profile.metadata.duration = std::chrono::seconds(2);
  profile.set_timeline(Timeline(std::chrono::milliseconds(100)));
  for (const uint32_t line : {1, 2}) {
    const StackId stack = profile.extend(StackId::Empty, profile.intern(kernel_line(line)));
    profile.add(stack, profile.intern(Labels{.job = line == 1 ? "a" : "b"}), {{10, 1e7}},
                std::chrono::seconds(line - 1));
    const LoopTable::Loop loop{{.offset = line, .vector_bits = 256, .indirect_accesses = 3}, 8};
    profile.loops.add(LoopTable::place_of(kernel_line(line)), 10, {&loop, 1});
  }
  return profile;
}

TEST(LoopTable, SurvivesAFileAFilterAndACut) {
  const Profile whole = two_loops();
  EXPECT_EQ(profile_of(to_pprof(whole)).loops, whole.loops);
  EXPECT_EQ(filtered(whole, {.drop = {regex("k.c:1")}}).loops, whole.loops);
  const auto start = whole.metadata.start;
  EXPECT_EQ(cut_to(whole, {start, start + std::chrono::seconds(1)}).loops, whole.loops);
}

TEST(LoopTable, AddsUpInAMerge) {
  Profile total = two_loops();
  ASSERT_TRUE(merge(total, two_loops()));
  const LoopTable::Line* line = total.loops.find(kernel_line(2));
  ASSERT_NE(line, nullptr);
  EXPECT_EQ(line->samples, 20);
  ASSERT_EQ(line->loops.size(), 1);
  EXPECT_EQ(line->loops[0].samples, 16);
}

TEST(LoopTable, APartKeepsOnlyItsOwnLines) {
  const auto job_of = [](const Labels& labels) { return labels.job; };
  for (const Profile& part :
       {split_profile(two_loops(), job_of).at("b"),
        profile_of(to_pprof(filtered(two_loops(), {.drop = {regex("k.c:1")}})))}) {
    EXPECT_EQ(part.loops.find(kernel_line(1)), nullptr);
    EXPECT_NE(part.loops.find(kernel_line(2)), nullptr);
  }
}

TEST(LoopTable, KeepsTheHeaviestOfVeryMany) {
  LoopTable table = two_loops().loops;
  for (uint32_t i = 3; i < 5 * LoopTable::most_lines; ++i) {
    const LoopTable::Loop loop{{.offset = i}, 1};
    table.add(LoopTable::place_of(kernel_line(i)), 1, {&loop, 1});
    table.add(LoopTable::place_of(kernel_line(1)), 1, {&loop, 1});
  }
  EXPECT_LE(table.lines().size(), LoopTable::most_lines);
  EXPECT_NE(table.find(kernel_line(2)), nullptr);
  const std::vector<LoopTable::Loop>& loops = table.find(kernel_line(1))->loops;
  EXPECT_EQ(loops.size(), LoopTable::most_loops_of_a_line);
  EXPECT_EQ(loops.front().mix.offset, 1);
}

}  // namespace
}  // namespace hotline
