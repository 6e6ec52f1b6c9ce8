#include <algorithm>
#include <filesystem>
#include <map>

#include <gmock/gmock.h>

#include "base/file.h"
#include "daemon/storage/names.h"
#include "daemon/storage/store.h"
#include "tests/unit/support/scratch_directory.h"

namespace hotline {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::UnorderedElementsAre;

const Store::Time christmas = std::chrono::sys_days(2026y / 12 / 25) + 5h + 30min;

class StoreTest : public testing::Test {
 protected:
  // A window of 8 KiB on disk.
  void plant(uid_t user, int minutes_ago, std::string_view folder = "job-1") {
    const std::string stem = window_stem(christmas - minutes_ago * 1min);
    for (const std::string_view extension : {pprof_extension, folded_extension}) {
      age(scratch.write(fmt::format("{}/{}/{}{}", user, folder, stem, extension), "x"),
          minutes_ago);
    }
  }

  static void age(const std::string& path, int minutes) {
    fs::last_write_time(path, fs::file_time_type::clock::now() - minutes * 1min);
  }

  std::vector<std::string> names_under(std::string_view folder) const {
    return list_directory_at(AT_FDCWD, scratch / folder).value();
  }

  void enforce(Retention retention) {
    store.enforce(retention, std::chrono::system_clock::now(), 60s);
  }

  ScratchDirectory scratch;
  Store store = Store::open(scratch.path()).value();
};

TEST(Names, AreSafeWhateverAProcessCallsItself) {
  EXPECT_EQ(process_folder("python3.11", 7), "python3.11-7");
  EXPECT_EQ(process_folder("../a b\n", 7), "_.._a_b_-7");
  EXPECT_EQ(process_folder("job", 7), "_job-7");
  EXPECT_TRUE(is_profile_folder(process_folder("-rf", 7)));
  EXPECT_TRUE(is_profile_folder(job_folder(std::string(64, '.'))));
  for (const char* bad : {"", "..", ".a-1", "job-../x", "a/b-1", "notes", "a-", "a-b"}) {
    EXPECT_FALSE(is_profile_folder(bad)) << bad;
  }
}

TEST_F(StoreTest, NeverReplacesAWindowNorLeavesItsFolder) {
  ASSERT_TRUE(store.write({1000, "job-7", christmas, "first", "1"}));
  ASSERT_TRUE(store.write({1000, "job-7", christmas, "second", "2"}));
  EXPECT_THAT(names_under("1000/job-7"),
              UnorderedElementsAre("20261225T053000Z.pb.gz", "20261225T053000Z.folded",
                                   "20261225T053000Z_2.pb.gz", "20261225T053000Z_2.folded"));
  EXPECT_EQ(read_file(scratch / "1000/job-7/20261225T053000Z.pb.gz").value(), "first");

  EXPECT_FALSE(store.write({1000, "../1001/job-7", christmas}));
  const ScratchDirectory elsewhere;
  fs::create_directory_symlink(elsewhere.path(), scratch / "1000/job-8");
  EXPECT_FALSE(store.write({1000, "job-8", christmas}));
  EXPECT_TRUE(fs::is_empty(elsewhere.path()));
}

TEST_F(StoreTest, DeletesWhatIsOldButOnlyItsOwn) {
  constexpr int two_days = 2 * 24 * 60;
  plant(1000, 0);
  plant(1000, two_days);
  plant(1000, two_days, "gone-5");
  plant(1000, two_days, "saved");
  scratch.write("1000/job-1/.20261225T053000Z.pb.gz.0123abcd.tmp", "half");
  age(scratch.write("1000/job-1/notes.folded", "x"), two_days);
  age(scratch.write("backup/job-1/20200101T000000Z.folded", "x"), two_days);
  fs::create_directory_symlink(scratch / "backup", scratch / "1001");

  enforce({.days = 1});
  EXPECT_THAT(names_under("1000"), UnorderedElementsAre("job-1", "saved"));
  EXPECT_THAT(
      names_under("1000/job-1"),
      UnorderedElementsAre("20261225T053000Z.pb.gz", "20261225T053000Z.folded", "notes.folded"));
  EXPECT_EQ(names_under("backup/job-1").size(), 1);
  EXPECT_EQ(store.bytes(), 8192);
}

TEST_F(StoreTest, OneUserCannotPushOutTheOthers) {
  for (int minutes = 1000; minutes < 1010; ++minutes) plant(1000, minutes);
  for (int minutes = 0; minutes < 200; ++minutes) plant(1001, minutes);
  enforce({.megabytes = 0.5});
  EXPECT_THAT(store.bytes(), testing::AllOf(testing::Gt(400 << 10), testing::Le(512 << 10)));
  EXPECT_EQ(names_under("1000/job-1").size(), 20) << "though they are the oldest";
  EXPECT_THAT(names_under("1001/job-1"), testing::Contains("20261225T053000Z.pb.gz"));

  ASSERT_TRUE(store.write({1001, "job-2", christmas, std::string(200 << 10, 'x')}));
  enforce({.megabytes = 0.5});
  EXPECT_LE(store.bytes(), 512 << 10);
  EXPECT_EQ(names_under("1000/job-1").size(), 20);
}

TEST_F(StoreTest, GivesUpFoldedTextBeforeAnySample) {
  for (int minutes = 0; minutes < 100; ++minutes) plant(1000, minutes);
  enforce({.megabytes = 0.75});
  const auto names = names_under("1000/job-1");
  EXPECT_EQ(std::ranges::count_if(names, [](auto& name) { return name.ends_with(".pb.gz"); }), 100);
  EXPECT_LT(store.bytes(), 0.71 * 0.75 * (1 << 20));
  EXPECT_THAT(names, testing::Contains("20261225T053000Z.folded")) << "the oldest go first";
  EXPECT_FALSE(store.take_merge());
}

TEST_F(StoreTest, MergesTheOldestHourFirstButNoneThatIsStillOpen) {
  for (int minutes = 0; minutes <= 150; ++minutes) plant(1000, minutes);
  const Retention tight{.days = 36500, .megabytes = 0.6};
  store.enforce(tight, christmas - 26min, 60s);
  const Merge merge = store.take_merge().value();
  EXPECT_EQ(merge.path(), "1000/job-1/20261225T030000Z_1h");
  EXPECT_EQ(merge.sources.size(), 60);
  EXPECT_FALSE(store.take_merge()) << "a window of 04:59 may be still to come";

  EXPECT_FALSE(store.finish(merge, std::string(1 << 20, 'x'))) << "it is larger";
  ASSERT_TRUE(store.finish(merge, "merged"));
  EXPECT_EQ(names_under("1000/job-1").size(), 151 - 60 + 1);
  EXPECT_EQ(store.bytes(), 92 * 4096);

  // As if the daemon had been killed before it deleted the sources.
  plant(1000, 100);
  EXPECT_EQ(enforce_retention(open_at(AT_FDCWD, scratch.path()).value().get(), tight, christmas, {})
                .bytes,
            92 * 4096);
  EXPECT_EQ(names_under("1000/job-1").size(), 92);
}

// The sizes are those that `synthetic_week 128 10000` prints. To save time, they and the limit are
// a 500th of that, and one window stands for ten.
TEST(Retention, KeepsAWeekOfABusyNode) {
  // In memory, as a disk takes seconds to sync this many files.
  const ScratchDirectory scratch("/dev/shm");
  Store store = Store::open(scratch.path()).value();
  constexpr int scale = 500;
  const std::string folded(10 * 16'500'000 / scale, 'x');
  const std::string window(10 * 905'000 / scale, 'x');
  const std::string hour(6'340'000 / scale, 'x');
  const std::string day(9'120'000 / scale, 'x');
  const Retention retention{.days = 36500, .megabytes = Retention().megabytes / scale};

  std::map<std::string, int> windows_in;  // By stem.
  for (Store::Time now = christmas; now < christmas + 7 * 24h; now += 10min) {
    ASSERT_TRUE(store.write({1000, "job-1", now - 10min, window, folded}));
    windows_in[window_stem(now - 10min)] = 1;
    store.enforce(retention, now, 10min);
    while (const auto merge = store.take_merge()) {
      ASSERT_TRUE(store.finish(*merge, merge->time.span == 1h ? hour : day));
      for (const std::string& stem : merge->sources) windows_in[merge->stem] += windows_in.at(stem);
    }
    ASSERT_LE(store.bytes(), size_limit(retention));
  }

  int kept = 0;
  const auto names = list_directory_at(AT_FDCWD, scratch / "1000/job-1");
  for (const std::string& name : names.value()) {
    if (name.ends_with(".pb.gz")) kept += windows_in.at(name.substr(0, name.find('.')));
  }
  EXPECT_EQ(kept, 7 * 24 * 6);
}

}  // namespace
}  // namespace hotline
