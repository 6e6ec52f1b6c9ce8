#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "profile/formats/pprof/pprof_writer.h"
#include "report/findings/explanation.h"
#include "report/source/annotation.h"
#include "tests/unit/support/profiles.h"

namespace hotline {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr LoopMix scalar_sum{.instructions = 6, .scalar_arithmetic = 2, .cpu_bits = 256, .sums = 1};

// Every line of the function "kernel" spends `share` of its time in the one loop.
Profile with_loop(const LoopMix& mix, std::string_view folded = "p;kernel (k.c:7) 1000\n",
                  double share = 1) {
  Profile profile = recording_of(folded, 1e7);
  for (const Frame& frame : profile.frames()) {
    const LoopTable::Loop loop{mix, 100 * share};
    if (frame.name == "kernel") profile.loops.add(LoopTable::place_of(frame), 100, {&loop, 1});
  }
  return profile;
}

LoopMix sum_with(uint32_t LoopMix::* field, uint32_t value) {
  LoopMix mix = scalar_sum;
  mix.*field = value;
  return mix;
}

std::string annotation_of(const Profile& profile) { return *annotation_text(profile, {}, {}); }

TEST(ScalarLoops, AddsUpTheLinesOfALoopAndBlamesTheHeaviest) {
  const Profile profile = with_loop(
      scalar_sum, "p;kernel (k.c:6) 200\np;kernel (k.c:7) 600\np;rest (k.c:9) 200\n", 0.5);
  const std::vector<Finding> findings = explain(profile).findings;
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].kind, "scalar-loop");
  EXPECT_DOUBLE_EQ(findings[0].share, 0.4);
  EXPECT_EQ(profile.frame(findings[0].line.value_or(FrameId())).line, 7);
  EXPECT_THAT(annotation_of(profile),
              HasSubstr("7 │ (in kernel)\n                      │ └ scalar loop: 6 instructions, "
                        "2 float operations, 1 sum (50% of this line)\n"));
}

TEST(ScalarLoops, AdvisesInTheLanguageOfTheLine) {
  for (const auto& [frame, advice] : {std::pair("kernel (k.f90:7)", "-ffast-math"),
                                      std::pair("kernel (k.py:7)_[j]", "fastmath=True"),
                                      std::pair("kernel (k.jl:7)_[j]", "@simd")}) {
    const Profile profile = with_loop(scalar_sum, fmt::format("p;{} 1000\n", frame));
    EXPECT_THAT(explain(profile).findings.at(0).advice, HasSubstr(advice));
  }
}

TEST(ScalarLoops, GivesNoCauseThatTheCodeDoesNotShow) {
  EXPECT_EQ(explain(with_loop(sum_with(&LoopMix::sums, 0))).findings.at(0).text,
            "A loop here works on one number at a time, though the CPU has 256-bit vectors.");
}

TEST(ScalarLoops, IsSilentWhereVectorsAreNotAtStake) {
  for (const auto field :
       {&LoopMix::vector_bits, &LoopMix::vector_versions, &LoopMix::recurrences, &LoopMix::calls,
        &LoopMix::possible_recurrences, &LoopMix::data_exits, &LoopMix::indirect_accesses}) {
    EXPECT_TRUE(explain(with_loop(sum_with(field, 128))).findings.empty());
  }
  EXPECT_TRUE(explain(with_loop(sum_with(&LoopMix::scalar_arithmetic, 0))).findings.empty());
  for (const char* folded : {"p;kernel (k.c:7) 400\np;rest (k.c:9) 9600\n",
                             "p;kernel (site-packages/numba/np/arraymath.py:7)_[j] 1000\n"}) {
    EXPECT_TRUE(explain(with_loop(scalar_sum, folded)).findings.empty()) << folded;
  }
}

TEST(ScalarLoops, CountsTheMathFunctionsThatALoopCalls) {
  const LoopMix calling{.instructions = 6, .cpu_bits = 256, .calls = 1};
  const Explanation math =
      explain(with_loop(calling, "p;kernel (k.c:7) 100\np;kernel (k.c:7);exp (libm.so.6) 900\n"));
  EXPECT_THAT(math.findings.at(0).text, HasSubstr("scalar math function"));
  EXPECT_DOUBLE_EQ(math.findings.at(0).share, 1);
  EXPECT_TRUE(
      explain(with_loop(calling, "p;kernel (k.c:7);qsort (libc.so.6) 900\n")).findings.empty());
}

TEST(LoopNotes, SaysWhenLoopsWereNotMeasured) {
  Profile profile = recording_of("p;kernel (k.c:7) 1000\n", 1e7);
  EXPECT_THAT(annotation_of(profile), Not(HasSubstr("not measured")));
  profile.loops.has_unmeasured_code = true;
  EXPECT_THAT(annotation_of(profile_of(to_pprof(profile))), HasSubstr("not measured"));
}

}  // namespace
}  // namespace hotline
