#include "sampling/rings/perf_records.h"

#include <linux/perf_event.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "access/sampled_registers.h"

namespace hotline {
namespace {

// The kernel's sample_id. It comes first in a sample, and last in every other record.
struct RecordOrigin {
  pid_t pid;
  pid_t tid;
  int64_t time;
  uint64_t counter;
};
static_assert(sizeof(RecordOrigin) == 24);

struct MappingFields {
  pid_t pid, tid;
  uint64_t start, size, offset;
  uint32_t device_major, device_minor;
  uint64_t inode, inode_generation;
  uint32_t protection, flags;
};
static_assert(sizeof(MappingFields) == 64);

struct TaskFields {
  pid_t pid, parent_pid, tid, parent_tid;
};

void read_kernel_frames(ByteReader& reader, Sample& sample) {
  const auto count = reader.read<uint64_t>();
  for (uint64_t i = 0; i < count && reader.ok(); ++i) {
    const auto address = reader.read<uint64_t>();
    if (address < PERF_CONTEXT_MAX) sample.kernel_frames.emplace_back(address);
  }
}

void forget_made_up_values(Registers& registers) {
  const auto is_made_up = [&](unsigned number) { return registers.get(number) == ~uint64_t{0}; };
  if (!std::ranges::all_of(arch::registers_lost_in_the_kernel, is_made_up)) return;
  for (const unsigned number : arch::registers_lost_in_the_kernel) registers.forget(number);
}

void read_user_context(ByteReader& reader, pid_t tid, StackKeeper* keeper, Sample& sample) {
  if (reader.read<uint64_t>() == PERF_SAMPLE_REGS_ABI_NONE) return;
  for (const unsigned number : arch::sampled_registers) {
    sample.registers.set(number, reader.read<uint64_t>());
  }
  forget_made_up_values(sample.registers);
  if (reader.rest().empty()) return;
  const Bytes room = reader.take(reader.read<uint64_t>());
  if (room.empty()) return;
  const Bytes copy = room.first(std::min<uint64_t>(reader.read<uint64_t>(), room.size()));
  const Bytes stack = keeper != nullptr ? keeper->cut(tid, sample.registers.sp(), copy) : copy;
  sample.stack = keeper != nullptr ? keeper->keep(stack) : SharedArray(stack);
  sample.has_whole_stack = stack.size() < copy.size();
}

void read_sample(ByteReader& reader, pid_t tid, StackKeeper* keeper, Sample& sample) {
  sample.weight = reader.read<uint64_t>();
  read_kernel_frames(reader, sample);
  read_user_context(reader, tid, keeper, sample);
}

CodeMapped read_mapping(ByteReader& reader) {
  const auto fields = reader.read<MappingFields>();
  return {.range = {Address(fields.start), Address(fields.start + fields.size)},
          .offset = FileOffset(fields.offset),
          .device = makedev(fields.device_major, fields.device_minor),
          .inode = fields.inode,
          .path = std::string(reader.read_string())};
}

void read_name(ByteReader& reader, bool by_exec, Event& event) {
  event.pid = reader.read<pid_t>();
  event.tid = reader.read<pid_t>();
  std::string name(reader.read_string());
  if (by_exec) {
    event.what = Executed{std::move(name)};
  } else {
    event.what = ThreadRenamed{std::move(name)};
  }
}

void read_task(ByteReader& reader, bool starts, Event& event) {
  const auto fields = reader.read<TaskFields>();
  event.pid = fields.pid;
  event.tid = fields.tid;
  if (starts) {
    event.what = ThreadStarted{fields.parent_pid, fields.parent_tid};
  } else {
    event.what = ThreadExited{};
  }
}

}  // namespace

PerfRecord decode_perf_record(Bytes bytes, StackKeeper* keeper) {
  if (bytes.size() < sizeof(perf_event_header) + sizeof(RecordOrigin)) return {};
  ByteReader reader(bytes);
  const auto header = reader.read<perf_event_header>();
  const RecordOrigin origin = header.type == PERF_RECORD_SAMPLE
                                  ? reader.read<RecordOrigin>()
                                  : *load<RecordOrigin>(bytes.last(sizeof(RecordOrigin)));
  if (header.type == PERF_RECORD_SWITCH) {
    const bool leaves = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
    const bool is_preempted = (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
    return Switch{Timestamp(Duration(origin.time)), origin.tid, leaves && !is_preempted};
  }
  Record record{.event = {Timestamp(Duration(origin.time)), origin.pid, origin.tid},
                .writer = origin.tid,
                .counter = origin.counter};
  switch (header.type) {
    case PERF_RECORD_SAMPLE:
      read_sample(reader, origin.tid, keeper, record.event.what.emplace<Sample>());
      break;
    case PERF_RECORD_MMAP2:
      record.event.what = read_mapping(reader);
      break;
    case PERF_RECORD_COMM:
      read_name(reader, (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0, record.event);
      break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      read_task(reader, header.type == PERF_RECORD_FORK, record.event);
      break;
    case PERF_RECORD_LOST:
      reader.skip(sizeof origin.counter);
      record = {.event = {.time = record.event.time, .what = RecordsLost{reader.read<uint64_t>()}}};
      break;
    case PERF_RECORD_THROTTLE:
      return Throttled{};
    default:
      return {};
  }
  if (!reader.ok()) return {};
  return record;
}

PerfRecord decode_fault_record(Bytes bytes, Address& address, StackKeeper* keeper) {
  ByteReader reader(bytes);
  if (reader.read<perf_event_header>().type != PERF_RECORD_SAMPLE) return decode_perf_record(bytes);
  const auto pc = reader.read<uint64_t>();
  const auto [pid, tid] = reader.read<ThreadId>();
  const Timestamp time(Duration(reader.read<int64_t>()));
  address = Address(reader.read<uint64_t>());
  const auto counter = reader.read<uint64_t>();
  Sample sample;
  if (reader.rest().empty()) {
    sample.registers.set(arch::program_counter, pc);
  } else {
    read_user_context(reader, tid, keeper, sample);
  }
  if (!reader.ok()) return {};
  return Record{.event = {time, pid, tid, std::move(sample)}, .writer = tid, .counter = counter};
}

}  // namespace hotline
