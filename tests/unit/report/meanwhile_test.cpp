// What ran in another thread while a line waited must never look like that line's own doing.

#include <gmock/gmock.h>

#include "profile/formats/folded/folded_writer.h"
#include "profile/operations/filter.h"
#include "report/callers.h"
#include "report/json.h"
#include "report/source/annotation.h"
#include "report/source/own_lines.h"
#include "report/summary.h"
#include "report/table.h"
#include "tests/unit/support/profiles.h"

namespace hotline {
namespace {

using testing::HasSubstr;

// Line 2 sleeps while a thread runs the user's code and a library's. Line 3 calls that code itself.
Profile sleep_beside_work() {
  Profile profile = profile_of(
      "py;main (fit.py:2);sleep (libc.so.6);[off-cpu] 20\n"
      "py;main (fit.py:2);[meanwhile];run (stdlib/threading.py:7);work (fit.py:5) 40\n"
      "py;main (fit.py:2);[meanwhile];clone (libc.so.6);deflate (libz.so.1) 30\n"
      "py;main (fit.py:3);work (fit.py:5) 10\n");
  profile.sources["fit.py"] = {{2, "sleep(1)"}, {3, "work()"}, {5, "x += 1"}};
  return profile;
}

TEST(Meanwhile, HasAColumnInTables) {
  const Profile profile = filtered(sleep_beside_work(), {.mine = true});
  EXPECT_EQ(table_text(profile, rows_by(profile, Grouping::Line), "line", 9, {}),
            "   Own samples   Total samples  Meanwhile    Line (• is your code)\n"
            " 50.0%      50   50.0%      50             • work (fit.py:5)\n"
            " 30.0%      30   70.0%      70               [meanwhile]\n"
            " 20.0%      20   90.0%      90      70.0%  • main (fit.py:2)\n"
            "                100.0%     100               py\n"
            "                 10.0%      10             • main (fit.py:3)\n");
}

TEST(Meanwhile, IsNotCountedForAFunctionThatAlsoRunsBelowIt) {
  const Profile profile = profile_of(
      "py;f (a.py:1);[meanwhile];f (a.py:2) 3\npy;f (a.py:1);[meanwhile];g (a.py:5) 1\n");
  EXPECT_THAT(to_json(profile, rows_by(profile, Grouping::Function)),
              HasSubstr(R"("name":"f","file":"a.py","line":0,"own":3,"total":4,"meanwhile":1})"));
  EXPECT_THAT(to_json(profile, rows_by(profile, Grouping::Line)),
              HasSubstr(R"("name":"f","file":"a.py","line":1,"own":0,"total":4,"meanwhile":4})"));
}

TEST(Meanwhile, IsKeptApartFromALinesOwnWaiting) {
  EXPECT_EQ(own_lines_text(sleep_beside_work(), 5, {}),
            " 50.0%  main (fit.py:2)   sleep(1)\n"
            "          30.0% [meanwhile] in other threads or processes, 100.0% of it in deflate "
            "(libz.so.1)\n"
            "          20.0% in sleep (libc.so.6), 100.0% of it in [off-cpu]\n"
            " 50.0%  work (fit.py:5)   x += 1\n");
}

TEST(Meanwhile, IsNotedUnderAnAnnotatedLine) {
  EXPECT_THAT(
      *annotation_text(sleep_beside_work(), {.context = 0}, {}),
      HasSubstr("         90.0%      2 │ sleep(1)\n"
                "                      │ └ 70.0% [meanwhile] in other threads or processes, "
                "42.9% of it in deflate (libz.so.1)\n"
                "                      │ └ 20.0% in sleep (libc.so.6), 100.0% of it in "
                "[off-cpu]\n"
                "         10.0%      3 │ work()\n"));
}

TEST(Meanwhile, IsNoCall) {
  const Profile profile = sleep_beside_work();
  const auto is_work = [](const Frame& frame) { return frame.name == "work"; };
  EXPECT_EQ(callers_text(profile, find_callers(profile, {.matches = is_work}), {}),
            " Share  Of all  Called from\n"
            " 80.0%   40.0%  [meanwhile] under main (fit.py:2)   sleep(1)\n"
            " 20.0%   10.0%  main (fit.py:3)   work()\n");
  EXPECT_THAT(summary_text(profile, 20, {}),
              HasSubstr(" 50.0%  main (fit.py:2)   sleep(1)\n"
                        "          30.0% [meanwhile] in other threads or processes"));
  const auto is_main = [](const Frame& frame) { return frame.name == "main"; };
  EXPECT_EQ(matches_text(profile, is_main, {}),
            "        100.0%  main (fit.py), with 70.0% [meanwhile]\n");
}

TEST(Meanwhile, MarksOnlyTheCallerThatWaited) {
  const Profile profile =
      profile_of("py;top (a.py:1);wait (a.py:2);[meanwhile];task (a.py:3);dot (libblas.so.3) 1\n");
  const auto is_dot = [](const Frame& frame) { return frame.name == "dot"; };
  EXPECT_THAT(callers_text(profile, find_callers(profile, {.matches = is_dot, .max_depth = 4}), {}),
              testing::EndsWith("  task (a.py:3)\n"
                                "                  [meanwhile] under wait (a.py:2)\n"
                                "                    from top (a.py:1)\n"));
}

TEST(Meanwhile, SurvivesTheFilters) {
  const auto folded = [](const Filter& filter) {
    const std::string_view stack =
        "py;main (a.py:1);[meanwhile];run (stdlib/t.py:2);f (a.py:3) 1\n";
    return to_folded(filtered(profile_of(stack), filter)).value();
  };
  const std::string without_run = "py;main (a.py:1);[meanwhile];f (a.py:3) 1\n";
  EXPECT_EQ(folded({.mine = true}), without_run);
  EXPECT_EQ(folded({.only = {regex("a.py")}}), without_run);
  EXPECT_EQ(folded({.hide = {regex("run")}}), without_run);
  EXPECT_EQ(folded({.only = {regex("nothing")}}), "py;[filtered] 1\n");
}

TEST(Meanwhile, TakesTheLineThatWaitedWithItIfItIsHidden) {
  const Profile profile = profile_of(
      "py;main (a.py:1);[meanwhile];f (a.py:3);[meanwhile];g (a.py:4) 1\n"
      "py;main (a.py:1);[meanwhile];dot (libblas.so.3) 2\npy;main (a.py:2) 3\n");
  EXPECT_EQ(to_folded(filtered(profile, {.mine = true, .hide = {regex("meanwhile")}})).value(),
            "py;[filtered] 2\npy;g (a.py:4) 1\npy;main (a.py:2) 3\n");
}

}  // namespace
}  // namespace hotline
