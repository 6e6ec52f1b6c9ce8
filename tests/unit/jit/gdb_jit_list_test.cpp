#include "jit/gdb_jit_list.h"

#include <deque>
#include <map>
#include <random>

#include <gmock/gmock.h>

#include "../../workloads/jit/fake_jit_object.h"
#include "../support/own_process.h"

namespace hotline {
namespace {

using testing::HasSubstr;
using Entry = GdbJitList::Entry;

// Keeps a list as LLVM does. A slot is an entry with its object; using one again is what malloc()
// does with freed memory.
class GdbJitListTest : public testing::Test, public OwnProcess {
 protected:
  struct Slot {
    Entry entry;
    FakeJitObject object;
  };

  GdbJitListTest() { jit.add(std::make_unique<GdbJitList>(address_of(&descriptor))); }

  static Entry& entry_at(Address address) { return *reinterpret_cast<Entry*>(address.value()); }

  void link(Entry& entry) {
    entry.next = descriptor.first_entry;
    entry.previous = {};
    if (entry.next) entry_at(entry.next).previous = address_of(&entry);
    descriptor = {1, 1, address_of(&entry), address_of(&entry)};
  }

  void fill(Slot& slot, const std::string& name, uint64_t address) {
    make_fake_jit_object(&slot.object, name.c_str(), address);
    slot.entry = {.object = address_of(&slot.object), .object_size = sizeof slot.object};
    link(slot.entry);
  }

  Slot& add(const std::string& name, uint64_t address) {
    fill(slots.emplace_back(), name, address);
    return slots.back();
  }

  void remove(Slot& slot) {
    const Entry& entry = slot.entry;
    if (entry.next) entry_at(entry.next).previous = entry.previous;
    (entry.previous ? entry_at(entry.previous).next : descriptor.first_entry) = entry.next;
    descriptor.last_action = 2;
    descriptor.last_entry = address_of(&entry);
  }

  static uint64_t reads_so_far() {
    const std::string io = read_file("/proc/self/io").value_or("syscr: 0");
    return std::stoull(io.substr(io.find("syscr:") + 6));
  }

  GdbJitList::Descriptor descriptor{.version = 1};
  std::deque<Slot> slots;
};

TEST_F(GdbJitListTest, NamesObjectsAsTheyComeAndGo) {
  add("first", 0x1000);
  Slot& second = add("second", 0x2000);
  sample();
  add("third", 0x3000);
  remove(second);
  sample();
  EXPECT_EQ(name_at(0x103F), "first");
  EXPECT_EQ(name_at(0x1040), "");
  EXPECT_EQ(name_at(0x2000), "");
  EXPECT_EQ(name_at(0x3000), "third");
  EXPECT_EQ(advice(), "");
}

TEST_F(GdbJitListTest, NoticesANewObjectInTheMemoryOfAFreedOne) {
  Slot& slot = add("old", 0x1000);
  sample();
  remove(slot);
  fill(slot, "new", 0x1000);
  sample();
  EXPECT_EQ(name_at(0x1000), "new");
}

TEST_F(GdbJitListTest, FreedCodeKeepsItsNameForEarlierSamples) {
  Slot& slot = add("old", 0x1000);
  sample();
  const Timestamp before = Clock::now();
  remove(slot);
  jit.advance(process, before);
  EXPECT_EQ(name_at(0x1000), "old");
  sample();
  EXPECT_EQ(name_at(0x1000), "");
}

TEST_F(GdbJitListTest, AChildSharesItsParentsImages) {
  Slot& slot = add("inherited", 0x1000);
  sample();
  Process child = process;
  JitTracker child_jit = jit.fork();
  add("later", 0x2000);
  child_jit.catch_up(child);
  EXPECT_EQ(child.code.find(Address(0x1000))->image, process.code.find(Address(0x1000))->image);
  EXPECT_NE(child.code.find(Address(0x2000))->image, nullptr);

  remove(slot);
  child_jit.catch_up(child);
  child_jit.advance(child, Clock::now());
  EXPECT_EQ(child.code.find(Address(0x1000))->image, nullptr);
  EXPECT_EQ(name_at(0x1000), "inherited");
}

TEST_F(GdbJitListTest, AnObjectWinsOverAPerfMapLine) {
  add("object", 0x1000);
  sample();
  root.write("tmp/perf-7.map", "1000 80 line\n");
  jit.look_again(process, Clock::now());  // Only unclaimed code makes it seek a map.
  sample();
  EXPECT_EQ(name_at(0x1000), "object");
  EXPECT_EQ(name_at(0x1040), "line");
}

TEST_F(GdbJitListTest, SkipsAndCountsBadObjects) {
  add("first", 0x1000);
  add("huge", 0x2000).entry.object_size = ObjectLoader::max_object_size + 1;
  add("freed", 0x3000).entry.object = Address(8);
  add("damaged", 0x4000).object.header = {};
  add("last", 0x5000);
  sample();
  EXPECT_EQ(name_at(0x1000), "first");
  EXPECT_EQ(name_at(0x5000), "last");
  EXPECT_EQ(process.code.jit_region_count(), 2);
  EXPECT_THAT(advice(), HasSubstr("skipped 3 of the objects"));
  EXPECT_THAT(advice(), HasSubstr("limit of 64 MiB"));
}

TEST_F(GdbJitListTest, EndsItsWalkAtACycle) {
  Entry& oldest = add("first", 0x1000).entry;
  Entry& newest = add("second", 0x2000).entry;
  oldest.next = address_of(&newest);
  newest.previous = address_of(&oldest);
  sample();
  sample();
  EXPECT_EQ(name_at(0x1000), "first");
  EXPECT_EQ(name_at(0x2000), "second");
  EXPECT_THAT(advice(), HasSubstr("a cycle or a bad link after entry 2"));
}

TEST_F(GdbJitListTest, KeepsWhatLiesBeyondABadLink) {
  add("first", 0x1000);
  sample();
  add("second", 0x2000).entry.next = Address(8);
  sample();
  EXPECT_EQ(name_at(0x1000), "first");
  EXPECT_EQ(name_at(0x2000), "second");
}

TEST_F(GdbJitListTest, RefusesAListOverTheLimit) {
  std::vector<Entry> entries(GdbJitList::max_entries);
  for (Entry& entry : entries) link(entry);
  add("newest", 0x1000);
  for (int walk = 0; walk < 3; ++walk) jit.catch_up(process);
  EXPECT_EQ(name_at(0x1000), "newest");
  EXPECT_THAT(advice(), HasSubstr("limit of 250,000 entries"));
}

TEST_F(GdbJitListTest, APollCostsTheSameWithTenTimesTheFunctions) {
  const auto reads_with = [&](size_t functions, bool compiling) {
    while (slots.size() < functions) add("f", 0x1000 + 0x40 * slots.size());
    jit.catch_up(process);
    const uint64_t before = reads_so_far();
    for (int round = 0; round < 100; ++round) {
      if (compiling) add("g", 0x1000 + 0x40 * slots.size());
      sample();
    }
    return reads_so_far() - before;
  };
  const uint64_t idle = reads_with(500, false);
  if (idle == 0) GTEST_SKIP() << "needs a kernel that counts reads in /proc/self/io";
  const uint64_t busy = reads_with(500, true);
  EXPECT_LE(idle, 8 * 200);
  EXPECT_LE(reads_with(5000, false), idle);
  EXPECT_LE(reads_with(5000, true), busy * 3 / 2);
}

TEST_F(GdbJitListTest, FollowsAnyHistory) {
  std::mt19937 random(1);
  slots.resize(8);
  std::map<size_t, std::string> live;
  for (int step = 0; step < 2000; ++step) {
    const size_t index = random() % slots.size();
    if (live.erase(index) > 0) {
      remove(slots[index]);
    } else {
      fill(slots[index], live[index] = fmt::format("f{}", step), 0x1000 * (index + 1));
    }
    if (random() % 3 != 0) continue;
    sample();
    sample();
    for (size_t slot = 0; slot < slots.size(); ++slot) {
      ASSERT_EQ(name_at(0x1000 * (slot + 1)), live.contains(slot) ? live[slot] : "") << step;
    }
  }
}

TEST(ObjectLoader, BoundsTheObjectsTogether) {
  OwnProcess own;
  CodeTimeline timeline;
  const Poll poll{own.process, timeline};
  ObjectLoader loader("a test");
  std::vector<std::byte> bytes(ObjectLoader::max_object_size);
  make_fake_jit_object(reinterpret_cast<FakeJitObject*>(bytes.data()), "f", 0x1000);
  for (size_t total = 0; total < ObjectLoader::max_total_size; total += bytes.size()) {
    ASSERT_TRUE(loader.reserve(bytes.size()));
    loader.load(bytes, poll);
  }
  EXPECT_THAT(loader.reserve(1).error().cause, HasSubstr("together are over the limit of 1024"));
}

TEST(ObjectLoader, BoundsWhatItCopiesInVain) {
  const OwnProcess own;
  ObjectLoader loader("a test");
  constexpr size_t size = ObjectLoader::max_object_size;
  for (size_t total = size; total < ObjectLoader::max_wasted_size; total += size) {
    ASSERT_TRUE(loader.reserve(size));
  }
  const auto copy = [&] { return loader.copy(own.process.memory, Address(8), size); };
  EXPECT_THAT(copy().error().cause, HasSubstr("cannot be read"));
  EXPECT_THAT(copy().error().cause, HasSubstr("without code are over the limit of 1024 MiB"));
}

}  // namespace
}  // namespace hotline
