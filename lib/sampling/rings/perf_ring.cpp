#include "sampling/rings/perf_ring.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <utility>

#include <absl/container/fixed_array.h>

namespace hotline {

void visit_ring_record(Bytes ring, uint64_t position, size_t size, const RecordVisitor& visit) {
  const Bytes rest = ring.subspan(position % ring.size());
  if (size <= rest.size()) {
    visit(rest.first(size));
    return;
  }
  absl::FixedArray<std::byte> joined(size);
  std::memcpy(joined.data(), rest.data(), rest.size());
  std::memcpy(joined.data() + rest.size(), ring.data(), size - rest.size());
  visit(joined);
}

void read_ring(Bytes ring, uint64_t tail, uint64_t head, const RecordVisitor& visit) {
  while (tail < head) {
    // Records are aligned to 8 bytes, so a header never wraps.
    const size_t size =
        load<perf_event_header>(ring, tail % ring.size()).value_or(perf_event_header{}).size;
    if (size < sizeof(perf_event_header) || size > head - tail || size > ring.size()) return;
    // Another CPU wrote the records, and their stack copies put them pages apart.
    constexpr size_t start_of_a_sample = 2048;
    if (tail + size < head)
      prefetch(slice(ring, (tail + size) % ring.size(), std::min(size, start_of_a_sample)));
    visit_ring_record(ring, tail, size, visit);
    tail += size;
  }
}

Result<PerfRing> PerfRing::map(int owner, size_t bytes) {
  // A page can be larger than the smallest ring: many Arm kernels have 64 KiB.
  const size_t size = page_size() + std::max(bytes, page_size());
  auto mapped = MemoryMap::create(owner, size, PROT_READ | PROT_WRITE, MAP_SHARED);
  if (!mapped) return mapped.error();
  return PerfRing(std::move(*mapped));
}

perf_event_mmap_page& PerfRing::control() const {
  return *reinterpret_cast<perf_event_mmap_page*>(map_.bytes().data());
}

// Acquire: the records up to the head are complete.
uint64_t PerfRing::head() const {
  return std::atomic_ref(control().data_head).load(std::memory_order_acquire);
}

bool PerfRing::drain(const RecordVisitor& visit) {
  constexpr size_t longest_mapping_record = PATH_MAX + 256;
  constexpr size_t releases_in_a_full_ring = 32;
  bool had_room = true;
  const auto give_back = [&](size_t bytes) {
    const uint64_t tail = control().data_tail;
    release(bytes);
    // The kernel has gone on writing meanwhile.
    had_room &= head() - tail + longest_mapping_record <= size();
  };
  // We can lose the CPU at any record, so the room of those before it is given back in good time.
  read([&](Bytes record, size_t room) {
    visit(record);
    if (size() - room >= size() / releases_in_a_full_ring) give_back(size() - room);
  });
  if (control().data_tail != read_until_) give_back(size());
  return had_room;
}

void PerfRing::read(absl::FunctionRef<void(Bytes record, size_t room)> visit) {
  uint64_t position = std::exchange(read_until_, head());
  if (position == read_until_) return;
  read_ring(map_.bytes().subspan(page_size()), position, read_until_, [&](Bytes record) {
    position += record.size();
    visit(record, size() - std::min<size_t>(position - control().data_tail, size()));
  });
}

// Release: we have finished reading the records up to the tail.
bool PerfRing::release(size_t bytes) {
  const uint64_t tail = std::min<uint64_t>(control().data_tail + bytes, read_until_);
  std::atomic_ref(control().data_tail).store(tail, std::memory_order_release);
  return tail == read_until_;
}

}  // namespace hotline
