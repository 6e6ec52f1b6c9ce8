#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

#include <gmock/gmock.h>

#include "access/sampled_registers.h"
#include "sampling/backend/kernel_symbols.h"
#include "sampling/bpf/bpf_channel.h"
#include "sampling/bpf/program/sample_header.h"
#include "sampling/drain/event_queue.h"
#include "sampling/drain/record_sorter.h"
#include "sampling/rings/perf_records.h"
#include "sampling/rings/perf_ring.h"
#include "sampling/sleep/sleep_reader.h"

namespace hotline {
namespace {

using Words = std::vector<uint64_t>;

constexpr uint64_t pid_7_tid_8 = uint64_t{8} << 32 | 7;

Bytes bytes_in(const Words& words) { return std::as_bytes(std::span(words)); }

Words perf_record(uint32_t type, Words body) {
  body.insert(body.begin(), type | (body.size() + 1) * sizeof(uint64_t) << 48);
  return body;
}

// Two kernel frames, registers that all hold 5, and room for three words of stack, of which two
// count.
Words perf_sample() {
  Words body = {
      pid_7_tid_8, 1000, 3, 250, 3, PERF_CONTEXT_KERNEL, 0xf1, 0xf2, PERF_SAMPLE_REGS_ABI_64};
  body.insert(body.end(), arch::register_count, 5);
  body.insert(body.end(), {24, 0xa, 0xb, 0xc, 16});
  return perf_record(PERF_RECORD_SAMPLE, body);
}

void expect_the_sample(Bytes bytes) {
  const Record record = std::get<Record>(decode_perf_record(bytes));
  EXPECT_EQ(record.event.time, Timestamp(Duration(1000)));
  EXPECT_EQ(record.event.pid, 7);
  EXPECT_EQ(record.event.tid, 8);
  EXPECT_EQ(record.counter, 3);
  const auto& sample = std::get<Sample>(record.event.what);
  EXPECT_EQ(sample.weight, 250);
  EXPECT_EQ(sample.registers.sp(), Address(5));
  EXPECT_THAT(sample.kernel_frames, testing::ElementsAre(Address(0xf1), Address(0xf2)));
  EXPECT_TRUE(std::ranges::equal(sample.stack, bytes_in({0xa, 0xb})));
}

TEST(PerfRecords, DecodeTheSameWhereverTheyWrapTheRing) {
  const Words sample = perf_sample();
  for (size_t start = 0; start < 256; ++start) {
    Words ring(128);
    for (size_t i = 0; i < 2 * sample.size(); ++i)
      ring[(start + i) % ring.size()] = sample[i % sample.size()];
    int visited = 0;
    read_ring(bytes_in(ring), 8 * start, 8 * (start + 2 * sample.size()), [&](Bytes bytes) {
      expect_the_sample(bytes);
      ++visited;
    });
    EXPECT_EQ(visited, 2) << start;
  }
}

// A ring in plain memory, with the test in the kernel's place.
class FakeRing : public testing::Test {
 protected:
  static constexpr size_t ring_bytes = 256 << 10;
  static constexpr size_t record_bytes = ring_bytes / 16;

  static UniqueFd make_file() {
    UniqueFd file(::memfd_create("ring", 0));
    EXPECT_EQ(::ftruncate(file.get(), static_cast<off_t>(page_size() + ring_bytes)), 0);
    return file;
  }

  bool write_record() {
    if (control.data_head + record_bytes > control.data_tail + ring_bytes) return false;
    const perf_event_header header{.size = record_bytes};
    std::memcpy(&map.bytes()[page_size() + control.data_head % ring_bytes], &header, sizeof header);
    control.data_head += record_bytes;
    return true;
  }

  UniqueFd file = make_file();
  PerfRing ring = PerfRing::map(file.get(), ring_bytes).value();
  MemoryMap map =
      MemoryMap::create(file.get(), page_size() + ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED)
          .value();
  perf_event_mmap_page& control = *reinterpret_cast<perf_event_mmap_page*>(map.bytes().data());
};

TEST_F(FakeRing, GetsItsRoomBackWhileItIsRead) {
  for (int i = 0; i < 12; ++i) ASSERT_TRUE(write_record());
  int written_meanwhile = 0;
  EXPECT_TRUE(ring.drain([&](Bytes) { written_meanwhile += write_record() ? 1 : 0; }));
  EXPECT_EQ(written_meanwhile, 12);
  EXPECT_EQ(control.data_tail, 12 * record_bytes);
}

TEST_F(FakeRing, SaysIfItWasFullAtAnyMomentOfARead) {
  for (int i = 0; i < 12; ++i) ASSERT_TRUE(write_record());
  int visited = 0;
  EXPECT_FALSE(ring.drain([&](Bytes) {
    for (bool has_room = ++visited == 5; has_room;) has_room = write_record();
  }));
  EXPECT_TRUE(ring.drain([](Bytes) {}));
  EXPECT_EQ(control.data_tail, control.data_head);
}

#ifdef __x86_64__
TEST(PerfRecords, LeaveOutTheRegistersThatTheKernelDidNotHave) {
  const auto registers_with_minus_one_in = [](std::initializer_list<unsigned> numbers) {
    constexpr size_t first_register = 10;
    Words words = perf_sample();
    for (const unsigned number : numbers) {
      const auto* const place = std::ranges::find(arch::sampled_registers, number);
      words[first_register + (place - arch::sampled_registers.begin())] = ~uint64_t{0};
    }
    const Record record = std::get<Record>(decode_perf_record(bytes_in(words)));
    return std::get<Sample>(record.event.what).registers;
  };
  using namespace arch;
  const Registers in_kernel = registers_with_minus_one_in({rbx, r12, r13, r14, r15});
  EXPECT_EQ(in_kernel.get(rbx), std::nullopt);
  EXPECT_EQ(in_kernel.get(r15), std::nullopt);
  EXPECT_EQ(in_kernel.get(rbp), 5);
  EXPECT_EQ(registers_with_minus_one_in({rbx, r12}).get(rbx), ~uint64_t{0});
}
#endif

TEST(PerfRecords, ReportLossAndThrottling) {
  const PerfRecord lost =
      decode_perf_record(bytes_in(perf_record(PERF_RECORD_LOST, {3, 41, pid_7_tid_8, 1000, 3})));
  EXPECT_EQ(std::get<RecordsLost>(std::get<Record>(lost).event.what).count, 41);
  EXPECT_TRUE(std::holds_alternative<Throttled>(decode_perf_record(
      bytes_in(perf_record(PERF_RECORD_THROTTLE, {1000, 3, 3, pid_7_tid_8, 1000, 3})))));
}

TEST(PerfRecords, DamageYieldsNoMoreThanTheBytesHold) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 5000; ++i) {
    Words words = perf_sample();
    words[0] = random() % 16;
    words[random() % words.size()] = random() >> random() % 64;
    const Bytes bytes = bytes_in(words).first(random() % (8 * words.size() + 1));
    const PerfRecord decoded = decode_perf_record(bytes);
    const auto* record = std::get_if<Record>(&decoded);
    if (const auto* sample = record ? std::get_if<Sample>(&record->event.what) : nullptr) {
      EXPECT_LT(sample->stack.size() + 8 * sample->kernel_frames.size(), bytes.size());
    }
  }
}

TEST(BpfRecords, TheStackStartsAtTheStackPointer) {
  BpfSampleHeader header{.counter = 3, .stack_bytes = stack_piece_bytes};
  header.registers[arch::stack_pointer] = 0x7000 + stack_piece_bytes - 16;
  Words words((sizeof header + stack_piece_bytes) / 8);
  std::memcpy(words.data(), &header, sizeof header);
  words.back() = 0xb;
  const Record record = decode_bpf_sample(bytes_in(words)).value();
  EXPECT_TRUE(std::ranges::equal(std::get<Sample>(record.event.what).stack, bytes_in({0, 0xb})));
  words.pop_back();
  EXPECT_FALSE(decode_bpf_sample(bytes_in(words)));
}

TEST(BpfRecords, AWakeUpTellsOfItsSleepIfThatWasSeenToBegin) {
  BpfWakeUp record{
      .time = 900, .tid = 8, .sleeper = {.asleep_since = 500, .gap = 70, .unreported = 3}};
  const auto decode = [&] { return decode_bpf_wake_up(std::as_bytes(std::span(&record, 1))); };
  const auto end =
      testing::FieldsAre(Timestamp(Duration(900)), 8, false, false, Duration(), Duration(3));
  EXPECT_THAT(decode(), testing::ElementsAre(testing::FieldsAre(Timestamp(Duration(500)), 8, true,
                                                                false, Duration(70), Duration()),
                                             end));
  record.sleeper.asleep_since = 0;
  EXPECT_THAT(decode(), testing::ElementsAre(end));
}

TEST(RecordSorter, HoldsBackForOneRoundWhatCameDuringIt) {
  RecordSorter order;
  const auto round = [&](int start, const std::vector<int>& times) {
    for (const int time : times)
      order.add({.event = {.time = Timestamp(Duration(time)), .tid = time}});
    std::vector<int> released;
    for (const Record& record : order.end_round(Timestamp(Duration(start))))
      released.push_back(record.event.tid);
    return released;
  };
  EXPECT_THAT(round(10, {5, 12, 3}), testing::ElementsAre(3, 5));
  EXPECT_THAT(round(20, {11, 900}), testing::ElementsAre(11, 12));
  EXPECT_THAT(round(30, {}), testing::ElementsAre(900));
}

TEST(EventQueue, StandsInForTheChangesThatItCannotHold) {
  EventQueue queue(8 * sizeof(Event));
  for (int i = 0; i < 25; ++i) queue.push({.what = ThreadExited{}});
  const std::vector<Event> events = queue.take({}, {}).events;
  ASSERT_EQ(events.size(), 11);
  EXPECT_EQ(std::get<RecordsLost>(events.back().what).count, 15);
  EXPECT_EQ(queue.dropped(), 15);
}

TEST(KernelSymbols, NameCodeAndNothingElse) {
  const KernelSymbols symbols = KernelSymbols::parse(
      "ffffffffc0002000 t fill\t[module]\nffffffff81000100 T vfs_read\nnonsense\n"
      "ffffffff81000200 t copy.isra.0\nffffffff81000280 d a_table\n");
  EXPECT_EQ(symbols.name_at(Address(0xffffffff810001ff)), "vfs_read");
  EXPECT_EQ(symbols.name_at(Address(0xffffffff81000290)), "copy");
  EXPECT_EQ(symbols.name_at(Address(0xffffffffc0002000)), "fill");
  EXPECT_EQ(symbols.name_at(Address(0xffffffff81000000)), std::nullopt);
  EXPECT_EQ(symbols.name_at(Address(0xffffffffa0000000)), std::nullopt);
  EXPECT_TRUE(KernelSymbols::parse("0000000000000000 T hidden\n").empty());
}

TEST(BlockedRegisters, ComeFromASystemCallOrAFault) {
  EXPECT_EQ(parse_blocked_registers("0 0x3 0x1 0x1 0x0 0x0 0x0 0x7ff0 0x4010\n").pc(),
            Address(0x4010));
  EXPECT_EQ(parse_blocked_registers("-1 0x7ff0 0x4010\n").sp(), Address(0x7ff0));
  for (const char* text : {"running\n", "", "-1 0x0 0x0\n", "-1 0x7ff0 0xzz"}) {
    EXPECT_TRUE(parse_blocked_registers(text).empty()) << text;
  }
}

}  // namespace
}  // namespace hotline
