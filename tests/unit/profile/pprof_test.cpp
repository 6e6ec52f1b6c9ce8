#include <random>

#include <gmock/gmock.h>
#include <protozero/pbf_writer.hpp>

#include "base/file.h"
#include "profile/formats/folded/folded_writer.h"
#include "profile/formats/gzip.h"
#include "profile/formats/limits.h"
#include "profile/formats/pprof/pprof_reader.h"
#include "profile/formats/pprof/pprof_writer.h"
#include "profile/operations/gaps.h"
#include "tests/unit/support/profiles.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

const std::vector<Frame> every_kind_of_frame = {
    {.name = "python", .kind = FrameKind::Root},
    {"<module>", "fit.py", "__main__", 27, 1, FrameKind::Interpreted, true},
    marker_frame("[worker]"),
    {"score", "fit.py", "fit", 7, 5, FrameKind::Jit, true},
    {"array_sum", "site-packages/a.py", "a", 592, 580, FrameKind::Jit, false, false, true},
    {"exp", "e_exp.c", "libm.so.6", 90, 0, FrameKind::Native, false, true},
    {.name = "page_fault", .kind = FrameKind::Kernel},
};
const Labels every_label{"solver", 43, 42, "node7", "1234", "0"};
const SourceText fit_source = {{6, ""}, {7, "\treturn np.sum(x)  # π"}};

// What version1.pb.gz holds. That file must never change: it stands for what users have saved.
Profile version_one() {
  Profile profile;
  profile.metadata = {"cycles", "count", 199, false, {}, 1500ms, "python fit.py", {1, 2, 3, 4, 5}};
  profile.metadata.start += 1'798'176'600s;
  profile.sources["fit.py"] = fit_source;
  StackId stack = StackId::Empty;
  for (const Frame& frame : every_kind_of_frame)
    stack = profile.extend(stack, profile.intern(frame));
  profile.add(stack, profile.intern(every_label), {3, 3'000'000'007});
  profile.add(profile.caller_of(stack), LabelsId::None, {1, 999});
  return profile;
}

void expect_version_one(const Profile& profile) {
  const Metadata& metadata = profile.metadata;
  EXPECT_EQ(std::tie(metadata.event, metadata.unit, metadata.frequency, metadata.command),
            std::tuple("cycles", "count", 199U, "python fit.py"));
  EXPECT_EQ(metadata.start.time_since_epoch(), 1'798'176'600s);
  EXPECT_EQ(metadata.duration, 1500ms);
  EXPECT_FALSE(metadata.wall || metadata.owners_from_text);
  const auto& [lost, truncated, unnamed, throttles, counted] = metadata.quality;
  EXPECT_THAT((std::vector{lost, truncated, unnamed, throttles, counted}),
              testing::ElementsAre(1, 2, 3, 4, 5));
  EXPECT_EQ(profile.sources.at("fit.py"), fit_source);

  ASSERT_EQ(profile.entries().size(), 2);
  const auto& [stack, labels, cost] = profile.entries()[0];
  std::vector<Frame> frames;
  for (const FrameId frame : profile.frames_of(stack)) frames.push_back(profile.frame(frame));
  EXPECT_EQ(frames, every_kind_of_frame);
  EXPECT_EQ(profile.labels(labels), every_label);
  EXPECT_EQ(std::pair(cost.samples, cost.weight), std::pair(3.0, 3'000'000'007.0));
  EXPECT_EQ(profile.entries()[1].stack, profile.caller_of(stack));
}

// A message whose fields 1, 2, ... hold these numbers.
std::string numbers(std::initializer_list<uint64_t> values) {
  std::string bytes;
  uint32_t field = 0;
  for (const uint64_t value : values) protozero::pbf_writer(bytes).add_uint64(++field, value);
  return bytes;
}

std::string field_of(uint32_t field, const std::string& content) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_bytes(field, content);
  return bytes;
}

// As another tool might write it: one value, nothing packed, and one function in location 1.
std::string foreign_tables(const std::string& function = "main.work") {
  return field_of(1, numbers({1, 2})) + field_of(6, "") + field_of(6, "alloc_space") +
         field_of(6, "bytes") + field_of(6, function) + field_of(6, "/home/me/main.go") +
         field_of(5, numbers({1, 3, 3, 4})) +
         field_of(4, numbers({1}) + field_of(4, numbers({1, 12}))) + field_of(4, numbers({2}));
}

std::string cause_of(std::string_view bytes) {
  const auto loaded = parse_profile(bytes);
  return loaded ? "accepted" : loaded.error().cause;
}

TEST(Pprof, KeepsAllOfARecording) { expect_version_one(profile_of(to_pprof(version_one()))); }

TEST(Pprof, StillReadsVersionOne) {
  expect_version_one(profile_of(*read_file(PROFILE_FIXTURES "/version1.pb.gz")));
}

TEST(Pprof, TheGapsOfAFocusedProfileKeepTheirShares) {
  Profile profile = profile_of("main;work 100\n");
  profile.out_of_focus = {300, 300};
  profile.metadata.quality = {.truncated_samples = 200, .counted_weight = 500};
  const Gaps gaps = gaps_in(profile_of(to_pprof(profile)));
  EXPECT_DOUBLE_EQ(gaps.truncated, 0.5);
  EXPECT_DOUBLE_EQ(gaps.uncovered, 0.2);
}

TEST(Pprof, RefusesANewerVersion) {
  std::string bytes = inflated(to_pprof(version_one()));
  bytes.replace(bytes.find("hotline format 1"), 16, "hotline format 2");
  EXPECT_THAT(cause_of(bytes),
              HasSubstr("format version 2, and this hotline reads up to version 1"));
}

TEST(Pprof, KeepsTruePaths) {
  const Frame frame{.name = "f", .file = "x.c", .path = "/home/me/x.c", .binary = "/home/me/app"};
  Profile profile;
  profile.add(profile.extend(StackId::Empty, profile.intern(frame)), LabelsId::None, {1, 1});
  EXPECT_EQ(profile_of(to_pprof(profile)).frames()[0], frame);
}

TEST(Pprof, KeepsFractions) {
  const Profile profile = profile_of(to_pprof(profile_of("a 0.125\nb 31.5\n")));
  EXPECT_EQ(profile.count_of(profile.entries()[0].cost.weight), 0.125);
  EXPECT_EQ(profile.total().samples, 31.625);
}

TEST(Pprof, ReadsAnotherToolsFile) {
  const Profile profile =
      profile_of(field_of(2, numbers({1, 4096})) + field_of(2, numbers({2, 8})) + foreign_tables());
  EXPECT_EQ(to_folded(profile).value(), "[unknown] 8\nmain.work (/home/me/main.go:12) 4096\n");
  EXPECT_EQ(profile.metadata.event, "alloc_space");
  EXPECT_TRUE(profile.frames()[0].mine && profile.metadata.owners_from_text);
}

TEST(Pprof, NamesTheDamageAndItsPosition) {
  const std::string tables = foreign_tables();
  EXPECT_THAT(cause_of(tables + field_of(2, numbers({9, 1}))),
              HasSubstr(fmt::format("at byte {}: location 9 is missing", tables.size() + 2)));
  EXPECT_THAT(cause_of(tables + field_of(2, numbers({1}))), HasSubstr("too few values"));
  EXPECT_THAT(cause_of(tables + field_of(2, numbers({1, UINT64_MAX}))), HasSubstr("negative"));
  EXPECT_THAT(cause_of(tables + "\x12\x7f"),
              HasSubstr(fmt::format("at byte {}: a field is cut short", tables.size())));
}

TEST(Pprof, EveryCutOfAFileIsAnError) {
  const std::string bytes = to_pprof(version_one());
  for (size_t size = 1; size < bytes.size(); ++size) {
    EXPECT_FALSE(parse_profile(bytes.substr(0, size))) << size;
  }
}

TEST(Pprof, RandomDamageGivesAnErrorOrAProfileThatCanBeWritten) {
  const std::string sound = inflated(to_pprof(version_one()));
  std::mt19937 random(2);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = sound;
    for (int hits = 0; hits < 2; ++hits)
      bytes[random() % bytes.size()] = static_cast<char>(random());
    const auto profile = parse_pprof(bytes);
    refused += profile ? 0 : 1;
    ASSERT_TRUE(!profile || parse_profile(to_pprof(*profile))) << round;
  }
  EXPECT_GT(refused, 500);
}

TEST(Pprof, RefusesWhatIsPastALimit) {
  const std::string deep = field_of(1, std::string(profile_limits::stack_depth + 1, '\1'));
  EXPECT_THAT(cause_of(foreign_tables() + field_of(2, deep)),
              HasSubstr("more frames than the limit"));

  // Each sample names a string of 1 MiB as a label.
  std::string bomb = foreign_tables(std::string(1 << 20, 'x'));
  for (int i = 0; i < 1100; ++i) bomb += field_of(2, numbers({1, 1}) + field_of(3, numbers({3})));
  EXPECT_THAT(cause_of(bomb), HasSubstr("expand to more than the limit"));

  // One sample has that string as the name of each of its frames.
  const std::string recursion = field_of(1, std::string(1100, '\1')) + field_of(2, "\1");
  EXPECT_EQ(cause_of(foreign_tables() + field_of(2, recursion)), "accepted");
  EXPECT_THAT(cause_of(foreign_tables(std::string(1 << 20, 'x')) + field_of(2, recursion)),
              HasSubstr("expand to more than the limit"));

  std::string huge = gzip(foreign_tables());
  const std::string mebibyte = gzip(field_of(6, mebibyte_of_text()));
  for (size_t i = 0; i < profile_limits::pprof_bytes >> 20; ++i) huge += mebibyte;
  EXPECT_THAT(cause_of(huge), HasSubstr("pprof data is over the limit"));
}

}  // namespace
}  // namespace hotline
