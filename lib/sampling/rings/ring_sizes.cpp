#include "sampling/rings/ring_sizes.h"

#include <algorithm>
#include <bit>

#include "access/bpf_request.h"
#include "access/counter_request.h"
#include "base/memory_map.h"

namespace hotline {
namespace {

// A ring should outlast the longest that a busy machine keeps the drain thread waiting.
constexpr Duration longest_stall = std::chrono::milliseconds(120);
// On crowded CPUs it waits one or two scheduler ticks many times a second.
constexpr Duration frequent_stall = std::chrono::milliseconds(8);

constexpr size_t max_ring_bytes = size_t{8} << 20;
constexpr size_t max_bytes_in_all_rings = size_t{128} << 20;
// Holds the mappings of several hundred libraries.
constexpr size_t ring_without_samples = size_t{128} << 10;
// Two threads that hand over through a pipe write about this much.
constexpr size_t switch_bytes_per_second = size_t{16} << 20;

// Native code uses 4 KiB of stack, Python 15 KiB and BLAS 60 KiB or more.
constexpr size_t typical_bpf_sample_bytes = size_t{48} << 10;
// Holds a few of the deepest stacks.
constexpr size_t min_bpf_ring_bytes = size_t{2} << 20;

size_t bytes_during(Duration span, size_t bytes_per_second) {
  return static_cast<size_t>(seconds_in(span) * static_cast<double>(bytes_per_second));
}

}  // namespace

size_t RingTraffic::bytes_in(Duration span, size_t copy_bytes) const {
  return bytes_during(
      span, stack_copies_per_second * copy_bytes + (has_switches ? switch_bytes_per_second : 0));
}

// A copy takes its full room in the ring, however little stack is in use. The rest of a deeper
// stack can be read later, whereas a sample without room is lost.
uint32_t RingTraffic::stack_copy_bytes(size_t ring_bytes) const {
  if (!copies_stacks()) return 0;
  const size_t longest = std::min<size_t>(max_stack_copy, ring_bytes / min_samples_in_ring);
  const bool would_overflow =
      is_crowded && bytes_during(frequent_stall, stack_copies_per_second * longest) > ring_bytes;
  return static_cast<uint32_t>(would_overflow ? std::min(longest, short_stack_copy) : longest);
}

Duration RingTraffic::time_until_full(size_t ring_bytes) const {
  // In whole milliseconds, as the drain thread cannot wait for less.
  const size_t bytes_per_millisecond =
      bytes_in(std::chrono::milliseconds(1), stack_copy_bytes(ring_bytes));
  if (bytes_per_millisecond == 0) return Duration::max();
  return std::chrono::milliseconds(ring_bytes / bytes_per_millisecond);
}

size_t RingTraffic::ring_bytes(size_t rings, CpuShare share, size_t lockable) const {
  const size_t least = copies_stacks() ? ring_for_whole_copies : ring_without_samples;
  const size_t wanted =
      std::min(std::bit_ceil(bytes_in(latency + longest_stall, max_stack_copy)), max_ring_bytes);
  const size_t modest = std::max(std::min(wanted, share.of(max_bytes_in_all_rings) / rings), least);
  // Each ring locks one more page, for its positions.
  const size_t allowed = std::max(lockable / rings, page_size()) - page_size();
  return std::bit_floor(std::min(modest, allowed));
}

uint32_t bpf_ring_bytes(uint32_t frequency, CpuShare share, Duration latency) {
  // The program wakes the reader as the ring fills, so a long latency needs no room.
  const size_t wanted = bytes_during(std::min(latency, longest_stall) + longest_stall,
                                     share.allowed * frequency * typical_bpf_sample_bytes);
  const size_t modest =
      std::min(std::bit_ceil(wanted), std::bit_floor(share.of(max_bytes_in_all_rings)));
  return static_cast<uint32_t>(std::clamp<size_t>(modest, min_bpf_ring_bytes, max_bpf_ring_bytes));
}

}  // namespace hotline
