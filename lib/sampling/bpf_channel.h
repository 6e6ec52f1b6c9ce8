#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "access/access.h"
#include "base/byte_reader.h"
#include "base/memory_map.h"
#include "sampling/perf_ring.h"
#include "sampling/record.h"

namespace hotline {

// Our end of a loaded BPF sampler: its ring and its maps.
class BpfChannel {
 public:
  static Result<BpfChannel> open(Access& access, const BpfRequest& request);

  int fd(BpfFiles::Index index) const { return files_.fds[index].get(); }

  // Visits the new records, and gives their room back to the program.
  void drain(const RecordVisitor& visit);
  uint64_t dropped() const;

  // Whether the program takes stacks of this thread as it goes to sleep.
  void sample_sleep_of(pid_t tid, bool wanted) const;
  // How it finds this process's interpreter frames; null if there are none.
  void set_interpreter(pid_t pid, const InterpreterLayout* layout) const;

 private:
  BpfChannel(BpfFiles files, MemoryMap ours, MemoryMap theirs)
      : files_(std::move(files)), ours_(std::move(ours)), theirs_(std::move(theirs)) {}

  BpfFiles files_;
  MemoryMap ours_;    // A page with the position that we have read to.
  MemoryMap theirs_;  // A page with the position that the program has reserved to, then the data.
};

std::optional<Record> decode_bpf_record(Bytes bytes);

}  // namespace hotline
