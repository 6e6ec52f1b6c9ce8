#include <random>

#include <gmock/gmock.h>

#include "report/callers.h"
#include "report/diff/changes.h"
#include "report/heading.h"
#include "report/source/annotation.h"
#include "report/summary.h"
#include "report/tree.h"
#include "tests/unit/support/profiles.h"

namespace hotline {
namespace {

Profile fit_profile() {
  Profile profile = profile_of(
      "py;main (fit.py:9);score (fit.py:2);sum (stdlib/n.py:5);add (libm.so.6) 45\n"
      "py;main (fit.py:8);score (fit.py:2);sum (stdlib/n.py:5);add (libm.so.6) 15\n"
      "py;main (fit.py:8);sum (stdlib/n.py:5) 20\n"
      "py;main (fit.py:9);score (fit.py:2) 15\n"
      "py;[truncated];sum (stdlib/n.py:5) 5\n");
  profile.sources["fit.py"] = {
      {1, "def score(x):"}, {2, "\treturn sum(x)\r"}, {3, ""},
      {7, "def main():"},   {8, "  sum(score(a))"},   {9, "  score(b) # \x1b"}};
  return profile;
}

TEST(Callers, LeadWithTheUsersNearestLine) {
  const Profile profile = fit_profile();
  const auto is_sum = [](const Frame& frame) { return frame.name == "sum"; };
  EXPECT_EQ(callers_text(profile, find_callers(profile, {.matches = is_sum, .max_depth = 4}), {}),
            " Share  Of all  Called from\n"
            " 70.6%   60.0%  score (fit.py:2)   return sum(x)\n"
            "                  52.9% from main (fit.py:9)\n"
            "                  17.6% from main (fit.py:8)\n"
            " 23.5%   20.0%  main (fit.py:8)   sum(score(a))\n"
            "  5.9%    5.0%  [truncated]\n"
            "                  from py\n");
}

TEST(Callers, CountASampleOnceAtItsInnermostMatch) {
  const Profile profile = profile_of(
      "p;a (a.py:1);f (stdlib/f.py:1);b (a.py:2);f (stdlib/f.py:1);f (stdlib/f.py:2) 3\n");
  const Callers callers =
      find_callers(profile, {[](const Frame& frame) { return frame.name == "f"; }});
  EXPECT_EQ(callers.weight, 3);
  ASSERT_EQ(callers.outline.size(), 1);
  EXPECT_EQ(profile.frame(callers.outline[0].frame).name, "b");
}

TEST(Callers, OfADeepStackTakeLinearRoom) {
  std::string stack = "p";
  for (int depth = 1; depth <= 20'000; ++depth) stack += fmt::format(";f (a.py:{})", depth);
  const Profile profile = profile_of(stack + ";leaf 1\n");
  const auto is_leaf = [](const Frame& frame) { return frame.name == "leaf"; };
  const std::string text =
      callers_text(profile, find_callers(profile, {.matches = is_leaf, .max_depth = SIZE_MAX}), {});
  EXPECT_THAT(text, testing::EndsWith(" 19999 from f (a.py:1)\n"));
  EXPECT_LT(text.size(), 100 * 20'000);
}

TEST(Summary, GivesTheUsersLinesInTheRoomThatItHas) {
  const std::string first_line =
      "  60% in native code, 40% in Python's interpreter\n\n"
      " 75.0%  score (fit.py:2)   return sum(x)\n"
      "          60.0% in sum (stdlib/n.py), 100.0% of it in add (libm.so.6)\n";
  EXPECT_EQ(summary_text(fit_profile(), 5, {}), first_line);
  EXPECT_THAT(summary_text(fit_profile(), 6, {}), testing::StartsWith(first_line + " 20.0%  main"));
  EXPECT_EQ(summary_text(Profile(), 20, {}), "");
}

TEST(Annotation, NamesTheFunctionThatALineCallsAndItsActivity) {
  Profile profile = profile_of(
      "p;f (a.py:1);wrapper (site-packages/s/base.py:1);checked "
      "(site-packages/s/base.py:5);KMeans.fit (site-packages/s/k.py:2) 6\n"
      "p;f (a.py:2);dispatcher_vectorcall (_umath.so);matrix_product (_umath.so) 3\n"
      "p;f (a.py:2);[gc] 1\n");
  profile.sources["a.py"] = {{1, "model.fit(x)  # checked"}, {2, "np.dot(x, x)"}};
  EXPECT_THAT(*annotation_text(profile, {.shows_activities = true}, {}),
              testing::ContainsRegex("checked   ◂ python\n.*60.0% in KMeans.fit .*\n"
                                     ".*x\\)   ◂ native 75%, gc 25%\n.*30.0% in matrix_product"));
}

TEST(Tree, PutsTheHeaviestFirstAndLeavesOutTheLight) {
  EXPECT_EQ(tree_text(fit_profile(), {.min_share = 0.1, .max_depth = 3}, {}),
            " Total     Own  Call\n"
            "100.0%          py\n"
            " 60.0%          ├ main (fit.py:9)\n"
            " 60.0%   15.0%  │ └ score (fit.py:2)\n"
            " 35.0%          └ main (fit.py:8)\n"
            " 20.0%   20.0%    ├ sum (stdlib/n.py:5)\n"
            " 15.0%            └ score (fit.py:2)\n");
}

TEST(Annotation, ShowsTheUsersFilesFirstAndWhereTheTimeWent) {
  EXPECT_EQ(*annotation_text(fit_profile(), {.context = 1}, {}),
            "\nfit.py: 15.0% own, 95.0% total\n"
            "   Own   Total   Line\n"
            "                    1 │ def score(x):\n"
            " 15.0%   75.0%      2 │         return sum(x)\n"
            "                      │         └ 60.0% in sum (stdlib/n.py), 100.0% of it in add "
            "(libm.so.6)\n"
            "                    3 │ \n"
            "                  ...\n"
            "                    7 │ def main():\n"
            "         35.0%      8 │   sum(score(a))\n"
            "                      │   └ 20.0% in sum (stdlib/n.py)\n"
            "         60.0%      9 │   score(b) # \uFFFD\n"
            "\nstdlib/n.py: 25.0% own, 85.0% total; library; source not recorded or found\n"
            "   Own   Total   Line\n"
            " 25.0%   85.0%      5 │ (in sum)\n");
  EXPECT_FALSE(annotation_text(profile_of("a;b 1\n"), {}, {}));
}

TEST(Heading, StatesWhatTheRecordingMissed) {
  Profile profile = recording_of("a 900\n", 1e6);
  profile.metadata.quality = {
      .lost_samples = 100, .truncated_samples = 9, .counted_weight = 1'200'000'000};
  EXPECT_EQ(heading_text(profile, {}),
            "900 samples of cpu-clock, 0.90 s of CPU time\n"
            "10.0% lost, 1.0% truncated, 25.0% not covered by samples\n");
}

TEST(Changes, AreNormalisedAndKeepWhatVanished) {
  const auto changes = compare(profile_of("gone 500\nsame 300\nwobbles 200\n"),
                               profile_of("new 980\nsame 600\nwobbles 420\n"), Grouping::Function,
                               Measure::Own, Scale::Share);
  EXPECT_EQ(changes_text(changes, "Name", 9, {}),
            "Before   After  Change         Name\n"
            " 50.0%    0.0%   -50.0         gone\n"
            "  0.0%   49.0%   +49.0         new\n"
            " 20.0%   21.0%    +1.0 noise   wobbles\n"
            " 30.0%   30.0%    +0.0 noise   same\n");
}

TEST(Changes, BetweenRunsOfOneProgramAreAlmostAllNoise) {
  std::mt19937 random(3);
  const auto run = [&random] {
    std::geometric_distribution<int> function(0.05);
    std::string folded;
    for (int sample = 0; sample < 2000; ++sample)
      folded += fmt::format("f{} 1\n", function(random));
    return profile_of(folded);
  };
  size_t rows = 0;
  size_t flagged = 0;
  for (int pair = 0; pair < 20; ++pair) {
    for (const Change& change :
         compare(run(), run(), Grouping::Function, Measure::Own, Scale::Share).changes) {
      ++rows;
      flagged += change.is_noise ? 0 : 1;
    }
  }
  EXPECT_GT(rows, 2000);
  EXPECT_LT(flagged, rows / 370);
}

}  // namespace
}  // namespace hotline
