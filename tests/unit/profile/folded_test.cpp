#include <map>
#include <random>

#include <gmock/gmock.h>

#include "profile/formats/folded/folded_writer.h"
#include "profile/formats/gzip.h"
#include "profile/formats/limits.h"
#include "profile/formats/pprof/pprof_writer.h"
#include "tests/unit/support/profiles.h"

namespace hotline {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::string refolded(std::string_view bytes) { return to_folded(profile_of(bytes)).value(); }

std::string refusal_of(std::string_view bytes) {
  const auto loaded = parse_profile(bytes);
  return loaded ? "accepted" : loaded.error().cause + " " + loaded.error().fix;
}

std::string repeated(std::string_view text, size_t times) {
  std::string result;
  for (size_t i = 0; i < times; ++i) result += text;
  return result;
}

std::string as_utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

// Names made of the pieces that frame text gives a meaning to.
std::string random_folded(std::mt19937& random) {
  static const std::vector<std::string> pieces = {"a",     "b",   " (",   ")",    "(", ":7",
                                                  ":07",   ".py", "_[j]", "_[k]", "[", "]",
                                                  "+0x1f", " 12", "é",    "#",    " ", "/usr/"};
  std::string text;
  for (size_t lines = 1 + random() % 20; lines > 0; --lines) {
    text += "p";
    for (size_t frames = random() % 6; frames > 0; --frames) {
      text += ';';
      for (size_t length = 1 + random() % 6; length > 0; --length) {
        text += pieces[random() % pieces.size()];
      }
    }
    text += fmt::format("z {}\n", 1 + random() % (uint64_t{1} << (random() % 32)));
  }
  return text;
}

TEST(FrameText, IsParsedIntoItsParts) {
  EXPECT_EQ(parse_frame("score (fit (copy).py:7)_[j]", false),
            (Frame{.name = "score", .file = "fit (copy).py", .line = 7, .kind = FrameKind::Jit}));
  EXPECT_EQ(parse_frame("operator() (libm.so.6)", false),
            (Frame{.name = "operator()", .module = "libm.so.6"}));
  EXPECT_EQ(parse_frame("[libm.so.6+0x1f40]", false),
            (Frame{.name = "[libm.so.6+0x1f40]", .module = "libm.so.6"}));
  EXPECT_EQ(parse_frame("[truncated]", false), marker_frame(markers::truncated));
  EXPECT_EQ(parse_frame("python", true).kind, FrameKind::Root);
  EXPECT_EQ(parse_frame("<module> (fit.py:1)", true).kind, FrameKind::Interpreted);
}

TEST(Folded, StrictTextSurvivesPprofUnchanged) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const std::string text = random_folded(random);
    const std::string strict = refolded(text);
    ASSERT_EQ(refolded(strict), strict);
    ASSERT_EQ(refolded(to_pprof(profile_of(strict))), strict);
    // Each stack comes back as it was typed, which the two checks above would not notice.
    const std::string stack = text.substr(0, text.rfind(' ', text.find('\n')) + 1);
    ASSERT_THAT("\n" + strict, HasSubstr("\n" + stack));
  }
}

TEST(Folded, ReadsLikeTheCleanFileHoweverItWasSaved) {
  const std::string clean = "a 1\na;b 𝛑 5000000000\n";
  const std::u16string wide = u"a 1\r\na;b 𝛑 5000000000\r\n";
  for (const std::string& saved : {
           "a 1\r\na;b 𝛑 5000000000\r\n"s,
           "a 1\ra;b 𝛑 5000000000\r"s,
           "\xef\xbb\xbf" + clean,
           "a\t1\na;b 𝛑\t5000000000\n"s,
           "  a   1  \na;b 𝛑 5000000000 \t\n"s,
           "# mode: cpu 1\n\na 1\n \n\na;b 𝛑 5000000000\n# end\n"s,
           "a 0.25\na;b 𝛑 5e9\na 0.75\nb 0\n"s,
           "a; 1\na;;b 𝛑 5000000000"s,
           as_utf16(u"\uFEFF" + wide, false),
           as_utf16(u"\uFEFF" + wide, true),
           gzip(clean),
           gzip("a 1\n") + gzip("a;b 𝛑 5000000000\n"),
       }) {
    const auto loaded = parse_profile(saved);
    ASSERT_TRUE(loaded) << saved;
    EXPECT_EQ(to_folded(loaded->profile).value(), clean) << saved;
    EXPECT_TRUE(loaded->advice.empty()) << saved;
  }
}

TEST(Folded, Utf16WithoutAByteOrderMarkIsRefused) {
  for (const bool big_endian : {false, true}) {
    const auto loaded = parse_profile(as_utf16(u"a 1\na;b 2\n", big_endian));
    ASSERT_FALSE(loaded);
    EXPECT_THAT(loaded.error().fix, HasSubstr("UTF-16 text without a byte order mark"));
  }
}

TEST(Folded, DamagedUtf16IsRefused) {
  for (const std::u16string halves : {u"\xDC00", u"\xD800", u"\xD800\xD800\xDC00"}) {
    const auto loaded = parse_profile(as_utf16(u"\uFEFFa 1\na;" + halves + u" 2\n", false));
    ASSERT_FALSE(loaded);
    EXPECT_THAT(loaded.error().cause, HasSubstr("not valid UTF-16"));
  }
}

TEST(Folded, LinesAndCharactersMayStraddleChunks) {
  const std::string stack = "p;" + std::string(chunk_bytes, 'x') + ";𝛑";
  EXPECT_EQ(refolded(gzip(repeated(stack + " 1\n", 5))), stack + " 5\n");
  const std::string padding(chunk_bytes / 2 - 2, 'x');
  EXPECT_EQ(refolded(as_utf16(u"\uFEFF" + std::u16string(padding.size(), u'x') + u"𝛑 1\n", false)),
            padding + "𝛑 1\n");
}

// Many batches go to the second thread. A shared prefix or a second column may span two of them.
TEST(Folded, ALargeFileReadsAsItsLinesSay) {
  std::mt19937 random(2);
  std::map<std::string, int> counts;
  std::string one_column;
  std::string two_columns;
  for (int line = 0; line < 50'000; ++line) {
    std::string stack = "p";
    for (size_t depth = random() % 9; depth > 0; --depth)
      stack += fmt::format(";f{}", random() % 3);
    if (line % 100 == 0) stack += fmt::format(";rare{}", line);
    counts[stack] += 1 + line % 7;
    one_column += fmt::format("{} {}\n", stack, 1 + line % 7);
    two_columns += fmt::format("{} {} {}\n", stack, 1 + line % 7, 2);
  }
  std::string expected;
  for (const auto& [stack, count] : counts) expected += fmt::format("{} {}\n", stack, count);
  EXPECT_TRUE(refolded(one_column) == expected);

  const auto both = parse_profile(two_columns).value();
  EXPECT_TRUE(to_folded(both.before.value()).value() == expected);
  EXPECT_EQ(both.profile.total().samples, 100'000);

  const auto mixed = parse_profile(two_columns + "p 1\n").value();
  EXPECT_FALSE(mixed.before);
  EXPECT_EQ(mixed.profile.total().samples, 100'001);

  EXPECT_THAT(parse_profile(one_column + "p 1e17\n").error().cause, HasSubstr("line 50001"));
}

TEST(Folded, ASharedPrefixEndsOnlyAtAWholeFrame) {
  EXPECT_EQ(refolded("a;b;c 1\na;bb;c 2\na;b 4\na.cold 8\na 16\na;b;c 32\n"),
            "a 16\na.cold 8\na;b 4\na;b;c 33\na;bb;c 2\n");
}

TEST(Folded, AFewBadLinesGetAWarningWithTheirNumbers) {
  const auto loaded = parse_profile("a 1\noops\nb 2\nc -3\nd 1,5\ne nan\n");
  ASSERT_TRUE(loaded);
  EXPECT_EQ(loaded->profile.total().samples, 3);
  EXPECT_THAT(loaded->advice.at(0).problem, HasSubstr("lines 2, 4, 5, 6"));
}

TEST(Folded, OtherFilesAreNamedForWhatTheyAre) {
  EXPECT_THAT(refusal_of("\nhello\nworld\n"), HasSubstr("line 2 is 'hello'"));
  EXPECT_THAT(refusal_of("python 42 1093.512345: 1001001 cpu-clock:\n\t 7f01 main+0x1f (/bin/a)\n"),
              HasSubstr("stackcollapse-perf.pl"));
  EXPECT_THAT(refusal_of("PERFILE2h\0\0\0"s), HasSubstr("perf.data"));
  EXPECT_THAT(refusal_of("<?xml version"), HasSubstr("SVG"));
  EXPECT_THAT(refusal_of(gzip(gzip("a 1\n"))), HasSubstr("twice"));
  EXPECT_THAT(refusal_of(gzip("a 1\n").substr(0, 15)), HasSubstr("at byte 15: it is cut short"));
}

TEST(Folded, TheFirstStackMayStartLikeAnotherFormat) {
  for (const char* text :
       {"<svg 1\n", "<?xml;parse 2\nmain 1\n", "{\"a\"};b 1\n", "PERFILE2 3\n"}) {
    EXPECT_EQ(refolded(text), text);
  }
  EXPECT_THAT(refusal_of("{\"samples\": 1\n}\n"), HasSubstr("JSON"));
}

TEST(Folded, TwoCountsAreColumnsOnlyIfEveryLineHasThem) {
  const auto two = parse_profile("a;b 1 6\na;gone 1.5 0\na;new 0 2\na;gone 1.5 0\n");
  ASSERT_TRUE(two && two->before);
  EXPECT_EQ(to_folded(*two->before).value(), "a;b 1\na;gone 3\n");
  EXPECT_EQ(to_folded(*two->before, two->profile).value(), "a;b 2 6\na;gone 6 0\na;new 0 2\n");

  const auto one = parse_profile("a;worker 12 5\na;b 1\na;worker 13 2\n");
  ASSERT_TRUE(one && !one->before);
  EXPECT_EQ(one->profile.frame(one->profile.leaf_of(one->profile.entries()[0].stack)).name,
            "worker 12");
  EXPECT_EQ(to_folded(one->profile).value(), "a;b 1\na;worker_12 5\na;worker_13 2\n");
}

TEST(Folded, NamesCannotBreakALine) {
  Profile profile;
  const StackId root = profile.extend(StackId::Empty, profile.intern(Frame{.name = "#1"}));
  profile.add(profile.extend(root, profile.intern(Frame{.name = "a;b\n\x1b\xff\0"s})), {}, {3, 3});
  EXPECT_EQ(to_folded(profile).value(), "_#1;a:b\uFFFD\uFFFD\uFFFD\uFFFD 3\n");
}

TEST(Folded, AByteOrderMarkInANameCannotHideItsLine) {
  EXPECT_EQ(refolded(refolded(";\uFEFF#a 2\n")), "_\uFEFF#a 2\n");
}

TEST(Folded, RoundingKeepsTheTotal) {
  EXPECT_EQ(refolded("a 0.4\nb 0.4\nc 0.4\nd 0.4\ne 0.4\n"), "b 1\nd 1\n");
}

TEST(Folded, KeepsTheOrderWhenAsked) {
  const auto loaded = parse_profile("a 1\nb 2\na 4\n", {.keep_order = true});
  ASSERT_EQ(loaded->profile.entries().size(), 3);
  EXPECT_EQ(loaded->profile.entries()[2].stack, loaded->profile.entries()[0].stack);
}

TEST(Folded, RefusesWhatIsPastALimit) {
  EXPECT_EQ(refusal_of(repeated("f;", profile_limits::stack_depth - 1) + "f 1"), "accepted");
  EXPECT_THAT(refusal_of(repeated("f;", profile_limits::stack_depth) + "f 1"),
              HasSubstr("line 1 has more frames than the limit"));
  EXPECT_THAT(refusal_of("a 1\n" + std::string(profile_limits::line_bytes + 1, 'x')),
              HasSubstr("line 2 is longer than the limit"));
  EXPECT_EQ(refusal_of("a 1\n" + repeated("bad\n", 10)), "accepted");
  EXPECT_THAT(refusal_of("a 1\n" + repeated("bad\n", 11)), HasSubstr("neither folded"));
  EXPECT_THAT(refusal_of("a 1e16\n"), HasSubstr("count over the limit"));
  const std::string comment = gzip("#" + mebibyte_of_text() + "\n");
  EXPECT_THAT(refusal_of(repeated(comment, profile_limits::inflated_bytes >> 20)),
              HasSubstr("limit of 1024 MiB"));
  EXPECT_THAT(refusal_of(repeated(gzip(std::string(1 << 20, '\n')), 1000)),
              HasSubstr("limit of 500 times its size"));
}

TEST(Folded, RefusesTooManyGzippedLinesAndFrames) {
  std::mt19937 random(5);
  std::string lines;
  std::string frames;
  for (int i = 0; i < 1000; ++i) {
    lines += fmt::format("#{}{}", random(), std::string(1000, '\n'));
    frames += fmt::format("{}{} 1\n", random(), std::string(1000, ';'));
  }
  for (const std::string& million : {lines, frames}) {
    EXPECT_THAT(refusal_of(repeated(gzip(million), 51)),
                HasSubstr("limit of 50,000,000 lines and frames"));
  }
  EXPECT_EQ(refusal_of(repeated(lines, 51)), "accepted");
}

TEST(Folded, RefusesToWriteTextPastTheLimit) {
  Profile profile;
  const FrameId frame = profile.intern(Frame{.name = std::string(1000, 'f')});
  StackId stack = StackId::Empty;
  for (int depth = 0; depth < 1500; ++depth) {
    stack = profile.extend(stack, frame);
    profile.add(stack, LabelsId::None, {1, 1});
  }
  const Profile stored = profile_of(to_pprof(profile));
  EXPECT_THAT(to_folded(stored).error().cause, HasSubstr("over the limit of 1024 MiB"));
  EXPECT_FALSE(to_folded(stored, profile_of("a 1\n")));
  EXPECT_FALSE(to_folded(profile_of("a 1\n"), stored));
}

}  // namespace
}  // namespace hotline
