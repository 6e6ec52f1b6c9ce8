#include "report/rows.h"

#include <gmock/gmock.h>

#include "profile/formats/folded/folded_writer.h"
#include "profile/operations/filter.h"
#include "report/json.h"
#include "tests/unit/support/profiles.h"

namespace hotline {
namespace {

// 63 samples; each stack has a bit of its own, so a figure shows which stacks are in it.
constexpr std::string_view six_stacks =
    "py;main (a.py:1);fib (a.py:5);fib (a.py:5);fib (a.py:4) 1\n"
    "py;main (a.py:1);fib (a.py:5);sum (site-packages/n.py:9);add (libm.so.6) 2\n"
    "py;main (a.py:2);sum (site-packages/n.py:9) 4\n"
    "py;main (a.py:2);sum (site-packages/n.py:8);key (b.py:3) 8\n"
    "py;[truncated];add (libm.so.6);fault_[k] 16\n"
    "py;main (a.py:2) 32\n";

std::string figures(const Profile& profile, const std::vector<Row>& rows) {
  std::string text;
  for (const Row& row : rows) {
    text +=
        fmt::format("{} {}/{}; ", row.text, profile.count_of(row.own), profile.count_of(row.total));
  }
  return text;
}

std::string figures(const Filter& filter, Grouping grouping = Grouping::Function) {
  const Profile profile = filtered(profile_of(six_stacks), filter);
  EXPECT_EQ(profile.whole().samples, 63);
  return figures(profile, rows_by(profile, grouping));
}

TEST(Rows, CountRecursionOnce) {
  EXPECT_EQ(figures({}),
            "main (a.py) 32/47; fault_[k] 16/16; key (b.py) 8/8; sum (site-packages/n.py) 4/14; "
            "add (libm.so.6) 2/18; fib (a.py) 1/3; py 0/63; [truncated] 0/16; ");
}

TEST(Rows, ByModule) {
  EXPECT_EQ(figures({}, Grouping::Module),
            "a.py 33/47; [kernel] 16/16; b.py 8/8; site-packages/n.py 4/14; libm.so.6 2/18; "
            "[truncated] 0/16; ");
}

TEST(Rows, MineChargesLibraryTimeToTheCallingLine) {
  EXPECT_EQ(figures({.mine = true}, Grouping::Line),
            "main (a.py:2) 36/44; [filtered] 16/16; key (b.py:3) 8/8; fib (a.py:5) 2/3; "
            "fib (a.py:4) 1/1; py 0/63; main (a.py:1) 0/3; ");
}

TEST(Rows, OnlyAndHide) {
  EXPECT_EQ(figures({.only = {regex("^sum"), regex(R"(:5\))")}}),
            "[filtered] 48/48; sum (site-packages/n.py) 14/14; fib (a.py) 1/3; py 0/63; ");
  EXPECT_EQ(
      figures({.hide = {regex(R"(^py$|a\.py|\[)")}}),
      "[filtered] 33/33; add (libm.so.6) 18/18; key (b.py) 8/8; sum (site-packages/n.py) 4/14; ");
}

TEST(Rows, FocusSeesHiddenFramesAndKeepsTheWhole) {
  EXPECT_EQ(figures({.mine = true, .focus = {regex("^sum")}}),
            "[filtered] 49/49; key (b.py) 8/8; main (a.py) 4/14; fib (a.py) 2/2; py 0/14; ");
}

TEST(Rows, NoLinesMakesLinesFunctions) {
  EXPECT_EQ(figures({.no_lines = true}, Grouping::Line), figures({}));
}

TEST(Rows, FramesThatLookAlikeAreOne) {
  Profile profile;
  for (const uint32_t line : {10U, 20U}) {
    const Frame frame{
        .name = "exp", .file = "e.c", .module = "libm", .line = line, .hides_line = true};
    profile.add(profile.extend(StackId::Empty, profile.intern(frame)), {}, {1, 1});
  }
  EXPECT_EQ(figures(profile, rows_by(profile, Grouping::Line)), "exp (libm) 2/2; ");
}

TEST(Rows, ByLabelAndSplit) {
  Profile profile = profile_of("py;f (a.py:1) 1\n");
  const StackId stack = profile.entries()[0].stack;
  profile.add(stack, profile.intern(Labels{.thread = "pool", .tid = 7, .rank = "0"}), {2, 2});
  profile.add(stack, profile.intern(Labels{.thread = "pool", .tid = 8, .rank = "0"}), {4, 4});
  EXPECT_EQ(figures(profile, rows_by(profile, Label::Rank)), "0 6/6; [unknown] 1/1; ");
  EXPECT_EQ(to_folded(filtered(profile, {.split = {Label::Thread}})).value(),
            "py;[thread pool/7];f (a.py:1) 2\npy;[thread pool/8];f (a.py:1) 4\n"
            "py;[thread unknown];f (a.py:1) 1\n");
}

TEST(Rows, AsJson) {
  const Profile profile =
      profile_of("f\"\xff (a.py:7) 0.1\nf\"\xff (a.py:7) 0.2\ng (libm.so.6) 2\n");
  EXPECT_EQ(to_json(profile, rows_by(profile, Grouping::Line)),
            R"({"samples":2.3,"rows":[{"name":"g","file":"libm.so.6","line":0,"own":2,"total":2},)"
            R"({"name":"f\"�","file":"a.py","line":7,"own":0.3,"total":0.3}]})"
            "\n");
}

}  // namespace
}  // namespace hotline
