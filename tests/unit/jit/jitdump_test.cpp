#include <random>

#include <gmock/gmock.h>

#include "../support/own_process.h"
#include "jit/jitdump_parser.h"

namespace hotline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <class T>
std::string packed(std::initializer_list<T> values) {
  return std::string(text_of(std::as_bytes(std::span(values))));
}
constexpr auto u32s = packed<uint32_t>;
constexpr auto u64s = packed<uint64_t>;

std::string dump_header() { return u32s({0x4A695444, 1, 40, 0, 0, 7}) + u64s({0, 0}); }

std::string dump_record(uint32_t id, const std::string& body, Timestamp time = {}) {
  return u32s({id, static_cast<uint32_t>(16 + body.size())}) +
         u64s({static_cast<uint64_t>(time.time_since_epoch().count())}) + body;
}

std::string load_record(uint64_t address, uint64_t size, const std::string& name,
                        Timestamp time = {}) {
  return dump_record(0, u64s({0, address, address, size, 0}) + name + '\0' + std::string(size, 'c'),
                     time);
}

std::string line_entry(uint64_t address, uint32_t line, const std::string& file) {
  return u64s({address}) + u32s({line, 0}) + file + '\0';
}

// "name start-end", then "address=file:line" for each line.
std::vector<std::string> loads_in(JitdumpParser& parser, std::string_view dump,
                                  size_t piece = 1000) {
  std::vector<std::string> seen;
  for (size_t start = 0; start < dump.size(); start += piece) {
    parser.feed(bytes_of(dump.substr(start, piece)), [&](const JitdumpParser::Record& record) {
      const auto* load = std::get_if<JitdumpParser::Load>(&record.what);
      if (load == nullptr) return;
      seen.push_back(fmt::format("{} {:x}-{:x}", load->name, load->range.start.value(),
                                 load->range.end.value()));
      for (const auto& line : load->details.lines) {
        seen.back() += fmt::format(" {:x}={}:{}", line.start.value(),
                                   load->details.files.at(line.file), line.line);
      }
    });
  }
  return seen;
}

std::string dump_with_lines() {
  return dump_header() +
         dump_record(
             2, u64s({0x1000, 2}) + line_entry(0x1040, 3, "a.c") + line_entry(0x1048, 4, "\xFF")) +
         dump_record(2, u64s({0x2000, 1}) + line_entry(0x2000, 9, "b.c")) +
         dump_record(2, u64s({0x3000, 1}) + line_entry(0x3040, 1, "\x01\x9C")) +
         dump_record(99, "of a later version") + load_record(0x2000, 8, "plain") +
         load_record(0x1000, 0x10, "shifted") + load_record(0x3000, 8, "garbled") +
         dump_record(3, "");
}

TEST(JitdumpParser, JoinsLinesWithTheirFunctionsInPiecesOfAnySize) {
  const std::string dump = dump_with_lines();
  for (size_t piece = 1; piece <= dump.size(); ++piece) {
    JitdumpParser parser;
    ASSERT_THAT(loads_in(parser, dump, piece),
                ElementsAre("plain 2000-2008 2000=b.c:9", "shifted 1000-1010 1000=a.c:3 1008=a.c:4",
                            "garbled 3000-3008"));
    ASSERT_EQ(parser.bad_records(), 0);
  }
}

TEST(JitdumpParser, GivesUnwindDataToTheNextFunctionOnly) {
  const std::string eh_frame = u32s({4, 0});
  const std::string dump = dump_header() + dump_record(4, u64s({12, 4, 0}) + eh_frame + "head") +
                           load_record(0x1000, 0x11, "with") + load_record(0x2000, 8, "without");
  std::vector<AnnouncedImage::Details> details;
  JitdumpParser().feed(bytes_of(dump), [&](const JitdumpParser::Record& record) {
    details.push_back(std::get<JitdumpParser::Load>(record.what).details);
  });
  EXPECT_EQ(text_of(details.at(0).eh_frame), eh_frame);
  EXPECT_EQ(details.at(0).eh_frame_address, ImageAddress(0x1018));
  EXPECT_TRUE(details.at(1).eh_frame.empty());
}

TEST(JitdumpParser, ReadsAnyDamageTheSameInAnyPieces) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string dump = dump_with_lines();
    for (int hit = 0; hit < 3; ++hit) dump[random() % dump.size()] = static_cast<char>(random());
    JitdumpParser whole;
    JitdumpParser pieces;
    ASSERT_EQ(loads_in(whole, dump), loads_in(pieces, dump, 1 + random() % 60));
    ASSERT_EQ(whole.error().has_value(), pieces.error().has_value());
  }
}

class JitdumpTest : public testing::Test, public OwnProcess {
 protected:
  void announce(const std::string& dump) {
    root.write("job/jit-7.dump", dump);
    map({.range = {Address(0x2'0000'0000), Address(0x2'0000'1000)},
         .origin = CodeRegion::Origin::File,
         .path = "/job/jit-7.dump"});
  }

  std::string name_then(Timestamp time, uint64_t address) {
    jit.advance(process, time);
    return name_at(address);
  }

  const Timestamp past = Clock::now() - std::chrono::seconds(1);
  const Timestamp change = past + std::chrono::milliseconds(1);
};

TEST_F(JitdumpTest, EachSampleHasTheNameOfItsTime) {
  announce(dump_header() + load_record(0x1000, 0x100, "old", past) +
           load_record(0x1040, 0x40, "new", change));
  EXPECT_EQ(name_then(change - Duration(1), 0x1040), "old");
  EXPECT_EQ(name_then(change, 0x1040), "new");
  EXPECT_EQ(name_at(0x1080), "old");
}

TEST_F(JitdumpTest, FollowsCodeThatMoves) {
  announce(dump_header() + load_record(0x1000, 0x10, "f", past) +
           dump_record(1, u64s({0, 0, 0x1000, 0x2000, 0x10, 0}), past) +
           dump_record(1, u64s({0, 0, 0x2000, 0x3000, 0x10, 0}), change));
  EXPECT_EQ(name_then(past, 0x2008), "f");
  EXPECT_EQ(name_then(change, 0x3008), "f");
  EXPECT_EQ(name_at(0x1008), "");
  EXPECT_EQ(name_at(0x2008), "");
}

TEST_F(JitdumpTest, TakesTheOrderOfRecordsWhenTheirTimesAreNotOurs) {
  const Timestamp future = Clock::now() + std::chrono::hours(1);
  announce(dump_header() + load_record(0x1000, 8, "old", future) +
           load_record(0x1000, 8, "new", future));
  sample();
  EXPECT_EQ(name_at(0x1000), "new");
}

TEST_F(JitdumpTest, WinsOverAPerfMap) {
  announce(dump_header() + load_record(0x1000, 8, "record"));
  sample();
  root.write("tmp/perf-7.map", "1000 8 line\n");
  sample();
  EXPECT_EQ(name_at(0x1000), "record");
}

TEST_F(JitdumpTest, SkipsABadRecordAndStopsAtOneOverTheLimit) {
  announce(dump_header() + dump_record(0, "short") + load_record(0x1000, 8, "f") +
           u32s({0, JitdumpParser::max_record_size + 1, 0, 0}));
  sample();
  EXPECT_EQ(name_at(0x1000), "f");
  EXPECT_THAT(advice(), HasSubstr("skipped 1 of the records"));
  EXPECT_THAT(advice(), HasSubstr("to 16 MiB are allowed"));
}

TEST_F(JitdumpTest, RefusesAnotherKindOfFile) {
  announce(std::string(100, 'x'));
  sample();
  EXPECT_THAT(advice(), HasSubstr("/job/jit-7.dump: it does not start like a jitdump file"));
}

}  // namespace
}  // namespace hotline
