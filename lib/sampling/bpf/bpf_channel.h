#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "access/access.h"
#include "base/byte_reader.h"
#include "base/memory_map.h"
#include "sampling/bpf/program/sleeper.h"
#include "sampling/rings/perf_ring.h"
#include "sampling/rings/record.h"

namespace hotline {

// Our end of a loaded BPF sampler: its ring and its maps.
class BpfChannel {
 public:
  static Result<BpfChannel> open(Access& access, const BpfRequest& request);

  int fd(BpfFiles::Index index) const { return files_.fds[index].get(); }

  // Visits the new records, and gives their room back to the program.
  void drain(const RecordVisitor& visit);
  uint64_t dropped() const;

  // The program watches the sleep of the threads that have an entry.
  std::optional<BpfSleeper> sleeper(pid_t tid) const;
  bool add_sleeper(pid_t tid,
                   const BpfSleeper& entry) const;  // False if it has one, or the map is full.
  void remove_sleeper(pid_t tid) const;
  // How it finds this process's interpreter frames; null if there are none.
  void set_interpreter(pid_t pid, const InterpreterLayout* layout) const;

  // As BpfKernelName::text; nothing if the program cannot be called. Any thread may call.
  std::optional<std::string> kernel_symbol_at(Address address) const;

 private:
  BpfChannel(BpfFiles files, MemoryMap ours, MemoryMap theirs)
      : files_(std::move(files)), ours_(std::move(ours)), theirs_(std::move(theirs)) {}

  BpfFiles files_;
  MemoryMap ours_;    // A page with the position that we have read to.
  MemoryMap theirs_;  // A page with the position that the program has reserved to, then the data.
};

// A record in the ring is one of these two.
std::optional<Record> decode_bpf_sample(Bytes bytes);
std::vector<Switch> decode_bpf_wake_up(Bytes bytes);

std::optional<Switch> start_of_sleep(pid_t tid, const BpfSleeper& sleeper);

}  // namespace hotline
