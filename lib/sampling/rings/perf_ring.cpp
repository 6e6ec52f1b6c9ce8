#include "sampling/rings/perf_ring.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <utility>
#include <vector>

namespace hotline {

void visit_ring_record(Bytes ring, uint64_t position, size_t size, const RecordVisitor& visit) {
  const Bytes rest = ring.subspan(position % ring.size());
  if (size <= rest.size()) {
    visit(rest.first(size));
    return;
  }
  std::vector<std::byte> joined(size);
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

bool PerfRing::drain(const RecordVisitor& visit) {
  constexpr size_t longest_mapping_record = PATH_MAX + 256;
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(map_.bytes().data());
  // Acquire: the records up to the head are complete. Release: we have finished reading them.
  const uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  if (head == control.data_tail) return true;
  read_ring(map_.bytes().subspan(page_size()), control.data_tail, head, visit);
  // The kernel has gone on writing meanwhile.
  const uint64_t used = std::atomic_ref(control.data_head).load() - control.data_tail;
  std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
  return used + longest_mapping_record <= size();
}

void PerfRing::read(const std::function<void(Bytes record, size_t room)>& visit) {
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(map_.bytes().data());
  const uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  uint64_t position = std::exchange(read_until_, head);
  read_ring(map_.bytes().subspan(page_size()), position, head, [&](Bytes record) {
    position += record.size();
    visit(record, size() - std::min<size_t>(position - control.data_tail, size()));
  });
}

bool PerfRing::release(size_t bytes) {
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(map_.bytes().data());
  const uint64_t tail = std::min<uint64_t>(control.data_tail + bytes, read_until_);
  std::atomic_ref(control.data_tail).store(tail, std::memory_order_release);
  return tail == read_until_;
}

}  // namespace hotline
