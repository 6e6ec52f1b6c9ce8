#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <functional>

#include <absl/functional/function_ref.h>

#include "base/byte_reader.h"
#include "base/memory_map.h"
#include "base/result.h"

namespace hotline {

// Takes one record, header included. The bytes are valid during the call only.
using RecordVisitor = std::function<void(Bytes record)>;

// Visits `size` bytes from `position` on, joined in a copy if they wrap around the ring's end.
void visit_ring_record(Bytes ring, uint64_t position, size_t size, const RecordVisitor& visit);

// Visits the perf records from position `tail` to `head`.
void read_ring(Bytes ring, uint64_t tail, uint64_t head, const RecordVisitor& visit);

// The buffer that the kernel writes counters' records to.
class PerfRing {
 public:
  // Gives the event `owner` a ring of `bytes`, a power of two. Fails with EPERM when that much
  // memory may not be locked.
  static Result<PerfRing> map(int owner, size_t bytes);

  size_t size() const { return map_.bytes().size() - page_size(); }
  bool has_news() const { return head() != read_until_; }

  // Visits the new records, and gives their room back to the kernel. Returns false if the ring was
  // so full that it may have dropped a side-band record (a mapping, fork, exec or exit).
  bool drain(const RecordVisitor& visit);

  // The two halves of that, for a reader that limits the kernel's rate by keeping the ring full.
  // `room` is what the ring has left after the record, for as long as nothing is released.
  void read(absl::FunctionRef<void(Bytes record, size_t room)> visit);
  // Gives back up to this much of what was read, and says whether that was all of it.
  bool release(size_t bytes);

 private:
  explicit PerfRing(MemoryMap map) : map_(std::move(map)) {}

  perf_event_mmap_page& control() const;
  uint64_t head() const;

  MemoryMap map_;
  uint64_t read_until_ = 0;
};

}  // namespace hotline
