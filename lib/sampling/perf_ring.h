#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "access/access.h"
#include "base/byte_reader.h"
#include "base/memory_map.h"
#include "base/result.h"
#include "sampling/counter.h"

namespace hotline {

// Takes one record, header included. The bytes are valid during the call only.
using RecordVisitor = std::function<void(Bytes record)>;

// Visits `size` bytes from `position` on, joined in a copy if they wrap around the ring's end.
void visit_ring_record(Bytes ring, uint64_t position, size_t size, const RecordVisitor& visit);

// Visits the perf records from position `tail` to `head`.
void read_ring(Bytes ring, uint64_t tail, uint64_t head, const RecordVisitor& visit);

// The buffer that the kernel writes counters' records to. An event that counts nothing owns it, so
// that counters can come and go.
class PerfRing {
 public:
  // For the counters of one CPU, or (-1) for those of the one thread `tid`. `bytes` is a power of
  // two. Fails with EPERM when that much memory may not be locked.
  static Result<PerfRing> open(Access& access, pid_t tid, int cpu, size_t bytes);

  int fd() const { return owner_.get(); }
  size_t size() const { return map_.bytes().size() - page_size(); }

  // Visits the new records, and gives their room back to the kernel.
  void drain(const RecordVisitor& visit);

 private:
  PerfRing(UniqueFd owner, MemoryMap map) : owner_(std::move(owner)), map_(std::move(map)) {}

  UniqueFd owner_;
  MemoryMap map_;
};

}  // namespace hotline
