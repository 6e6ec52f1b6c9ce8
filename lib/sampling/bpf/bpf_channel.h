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
  // False if the thread has an entry already, or the map is full.
  bool add_sleeper(pid_t tid, const BpfSleeper& entry) const;
  void remove_sleeper(pid_t tid) const;
  // Tells the program how to find this process's interpreter frames. Null if there are none.
  void set_interpreter(pid_t pid, const InterpreterLayout* layout) const;

  // The text of BpfKernelName, or nothing if the program cannot be called. Any thread may call.
  std::optional<std::string> kernel_symbol_at(Address address) const;

 private:
  BpfChannel(BpfFiles files, MemoryMap consumer, MemoryMap producer)
      : files_(std::move(files)), consumer_(std::move(consumer)), producer_(std::move(producer)) {}

  BpfFiles files_;
  MemoryMap consumer_;  // A page with the position that we have read to.
  MemoryMap producer_;  // A page with the position that the program has reserved to, then the data.
};

// A record in the ring is one of these two.
std::optional<Record> decode_bpf_sample(Bytes bytes);
std::vector<Switch> decode_bpf_wake_up(Bytes bytes);

std::optional<Switch> start_of_sleep(pid_t tid, const BpfSleeper& sleeper);

}  // namespace hotline
