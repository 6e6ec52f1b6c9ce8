#include <sys/stat.h>

#include <random>
#include <thread>

#include <gmock/gmock.h>

#include "../support/own_process.h"
#include "code/announced_image.h"
#include "jit/growing_file.h"
#include "jit/perf_map_parser.h"

namespace hotline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
namespace fs = std::filesystem;

std::vector<std::string> lines_in(PerfMapParser& parser, std::string_view text, size_t piece) {
  std::vector<std::string> seen;
  for (size_t start = 0; start < text.size(); start += piece) {
    parser.feed(text.substr(start, piece), [&](const PerfMapParser::Entry& entry) {
      seen.push_back(
          fmt::format("{:x}+{:x} {}", entry.range.start.value(), entry.range.size(), entry.name));
    });
  }
  return seen;
}

TEST(PerfMapParser, ReadsWhatRuntimesWrite) {
  PerfMapParser parser;
  EXPECT_THAT(lines_in(parser,
                       "\xEF\xBB\xBF"
                       "10 8 f\n0x0000A0 0x10 long Work.spin(int, int)\r\n\n"
                       "b0\t4   tabs and spaces \nc0 0 empty\nd0 4 unfinished",
                       1000),
              ElementsAre("10+8 f", "a0+10 long Work.spin(int, int)", "b0+4 tabs and spaces"));
  EXPECT_EQ(parser.bad_lines(), 0);
}

TEST(PerfMapParser, CountsBadLines) {
  PerfMapParser parser;
  const std::string too_long = "10 8 " + std::string(PerfMapParser::max_line_length, 'x') + "\n";
  EXPECT_THAT(lines_in(parser,
                       "10 8 f\nnonsense\n10 8\n10 zz f\n-1 8 f\nffffffffffffffff 8 wraps\n" +
                           too_long + "20 8 g\n",
                       100),
              ElementsAre("10+8 f", "20+8 g"));
  EXPECT_EQ(parser.bad_lines(), 6);
  EXPECT_EQ(parser.first_bad_line(), 2);
}

TEST(PerfMapParser, ReadsAnyTextTheSameInAnyPieces) {
  constexpr std::string_view alphabet = "0123abfx   \t\r\n\xFF";
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string text(400, ' ');
    for (char& c : text) c = alphabet[random() % alphabet.size()];
    PerfMapParser whole;
    PerfMapParser pieces;
    ASSERT_EQ(lines_in(whole, text, text.size()), lines_in(pieces, text, 1 + random() % 30));
    ASSERT_EQ(whole.bad_lines(), pieces.bad_lines());
  }
}

class PerfMapTest : public testing::Test, public OwnProcess {
 protected:
  void append(std::string_view text) const { std::ofstream(path, std::ios::app) << text; }

  const std::string path = root / "tmp/perf-7.map";
};

TEST_F(PerfMapTest, LaterLinesWinWhereTheyOverlap) {
  append("1000 100 old\n");
  sample();
  append("1040 40 new\n");
  sample();
  EXPECT_EQ(name_at(0x103F), "old");
  EXPECT_EQ(name_at(0x1040), "new");
  EXPECT_EQ(name_at(0x1080), "old");
}

TEST_F(PerfMapTest, ALineWaitsForTheSamplesOfItsTime) {
  append("1000 100 old\n");
  sample();
  const Timestamp before = Clock::now();
  std::this_thread::sleep_for(std::chrono::milliseconds(30));  // Over the grain of file times.
  append("1000 100 new\n2000 10 elsewhere\n");
  jit.advance(process, before);
  EXPECT_EQ(name_at(0x1000), "old");
  EXPECT_EQ(name_at(0x2000), "elsewhere");
  sample();
  EXPECT_EQ(name_at(0x1000), "new");
}

TEST_F(PerfMapTest, IgnoresAnEarlierProcessesMapUntilItIsWritten) {
  append("1000 10 stale\n");
  fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  sample();
  EXPECT_EQ(name_at(0x1000), "");
  EXPECT_THAT(advice(), HasSubstr("older than the process"));
  append("1000 10 fresh\n");
  sample();
  EXPECT_EQ(name_at(0x1000), "fresh");
  EXPECT_EQ(advice(), "");
}

TEST_F(PerfMapTest, StartsAgainWhenTheFileIsRewrittenOrReplaced) {
  append("1000 10 first\n");
  sample();
  root.write("tmp/perf-7.map", "1000 10 rewritten\n2000 10 more\n");
  sample();
  EXPECT_EQ(name_at(0x1000), "rewritten");
  fs::rename(root.write("tmp/next", "1000 10 replaced\n"), path);
  sample();
  EXPECT_EQ(name_at(0x1000), "replaced");
  EXPECT_EQ(advice(), "");
}

TEST_F(PerfMapTest, ReadsOnlyNewBytesAndKeepsOnlyLiveEntries) {
  std::string text;
  for (int line = 0; line < 100'000; ++line) {
    text += fmt::format("{:x} 10 f{}\n", 0x1000 + 0x10 * (line % 1000), line);
  }
  append(text);
  sample();
  const std::weak_ptr<CodeImage> replaced = process.code.find(Address(0x1000))->image;
  const auto untouched = process.code.find(Address(0x1010))->image;
  append("1000 10 last\n");
  sample();
  EXPECT_EQ(process.code.jit_region_count(), 1000);
  EXPECT_EQ(name_at(0x1010), "f99001");
  EXPECT_TRUE(replaced.expired());
  EXPECT_EQ(process.code.find(Address(0x1010))->image, untouched);
}

TEST_F(PerfMapTest, RefusesASymbolicLink) {
  fs::create_symlink("elsewhere", path);
  root.write("tmp/elsewhere", "1000 10 planted\n");
  sample();
  EXPECT_EQ(name_at(0x1000), "");
  EXPECT_THAT(advice(), HasSubstr("is a symbolic link"));
}

TEST_F(PerfMapTest, RefusesAFifo) {
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  sample();
  EXPECT_THAT(advice(), HasSubstr("is not a regular file"));
}

TEST_F(PerfMapTest, RefusesAnotherUsersFile) {
  append("1000 10 planted\n");
  process.uid += 1;
  if (::geteuid() == 0) {
    ASSERT_EQ(::chown(path.c_str(), 2, 2), 0);
  }
  sample();
  EXPECT_EQ(name_at(0x1000), "");
  EXPECT_THAT(advice(), HasSubstr("belongs to another user"));
}

TEST_F(PerfMapTest, RefusesAFileOverTheLimit) {
  append("");
  fs::resize_file(path, GrowingFile::max_unread_size + 1);
  sample();
  EXPECT_THAT(advice(), HasSubstr("limit of 2 GiB"));
}

TEST(CodeTimeline, RefusesRegionsOverTheLimit) {
  AddressSpace code;
  CodeTimeline timeline;
  const auto image = std::make_shared<AnnouncedImage>("f", ImageRange{}, "test");
  for (uint64_t start = 1; start <= CodeTimeline::max_regions + 2; ++start) {
    const ImageRange range{ImageAddress(start), ImageAddress(start + 1)};
    timeline.announce(jit_region(image, range, CodeRegion::Detail::Name), {}, code);
  }
  EXPECT_EQ(code.jit_region_count(), CodeTimeline::max_regions);
  EXPECT_EQ(timeline.refused(), 2);
}

}  // namespace
}  // namespace hotline
