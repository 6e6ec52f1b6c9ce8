// What the kernel and the BPF program write to their rings.

#include <linux/perf_event.h>

#include <algorithm>

#include "sampling/bpf/bpf_channel.h"
#include "sampling/bpf/program/sample_header.h"
#include "sampling/rings/perf_records.h"
#include "tests/fuzz/target.h"

namespace hotline::fuzz {
namespace {

// The input is a full ring, which is laid out so that it wraps half way.
bool run_perf_ring(Bytes input) {
  if (input.empty()) return false;
  const size_t tail = input.size() / 16 * 8;
  std::vector<std::byte> ring(input.size());
  std::ranges::rotate_copy(input, input.last(tail).begin(), ring.begin());

  bool any = false;
  size_t offset = 0;
  read_ring(ring, tail, tail + ring.size(), [&](Bytes record) {
    require(text_of(record) == text_of(slice(input, offset, record.size())));
    offset += record.size();
    any |= !std::holds_alternative<std::monostate>(decode_perf_record(record));
    Address address;
    any |= !std::holds_alternative<std::monostate>(decode_fault_record(record, address));
  });
  return any;
}

std::string perf_record(uint32_t type, const std::string& body) {
  const auto size = static_cast<uint16_t>(sizeof(perf_event_header) + body.size());
  return packed(perf_event_header{.type = type, .size = size}) + body;
}

Seeds perf_ring_seeds() {
  const std::string ids = packed(7, 8);
  const std::string origin = ids + packed(1000UL, 3UL);
  const std::string name("/lib/a\0\0", 8);
  const std::string registers(arch::register_count * sizeof(uint64_t), '\1');
  return {perf_record(PERF_RECORD_SAMPLE, origin +
                                              packed(250UL, 2UL, PERF_CONTEXT_KERNEL, 0xf1UL, 2UL) +
                                              registers + packed(16UL, 0xaUL, 0xbUL, 8UL)),
          perf_record(PERF_RECORD_MMAP2, ids + std::string(56, '\1') + name + origin),
          perf_record(PERF_RECORD_FORK, ids + ids + origin) +
              perf_record(PERF_RECORD_COMM, ids + name + origin),
          perf_record(PERF_RECORD_SWITCH, origin) +
              perf_record(PERF_RECORD_LOST, packed(3UL, 41UL) + origin)};
}

bool run_bpf_record(Bytes input) {
  const auto record = decode_bpf_sample(input);
  if (record) require(std::get<Sample>(record->event.what).stack.size() < input.size());
  return record || !decode_bpf_wake_up(input).empty();
}

Seeds bpf_record_seeds() {
  const BpfSampleHeader whole{.counter = 3,
                              .stack_bytes = stack_piece_bytes,
                              .kernel_frame_count = 2,
                              .interpreter_frame_count = 1};
  return {packed(BpfSampleHeader{}), packed(BpfWakeUp{.sleeper = {.asleep_since = 1}}),
          packed(whole) + std::string(stack_piece_bytes, '\1') + packed(InterpreterFrame{})};
}

}  // namespace

std::vector<Target> ring_targets() {
  return {{"perf_ring", run_perf_ring, perf_ring_seeds},
          {"bpf_record", run_bpf_record, bpf_record_seeds}};
}

}  // namespace hotline::fuzz
