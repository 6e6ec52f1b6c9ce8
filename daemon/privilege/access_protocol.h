#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "access/access.h"
#include "base/result.h"
#include "base/unique_fd.h"

// The calls of Access as packets on a SOCK_SEQPACKET socket: one request, then one reply.
namespace hotline::access_protocol {

struct OpenProcess {
  pid_t pid = 0;
  static auto fields(auto& m) { return std::tie(m.pid); }
};

struct OpenProcessEntry {
  pid_t pid = 0;
  std::string name;
  static auto fields(auto& m) { return std::tie(m.pid, m.name); }
};

struct OpenMappedFile {
  pid_t pid = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  static auto fields(auto& m) { return std::tie(m.pid, m.start, m.end); }
};

struct OpenCounter {
  CounterRequest request;
  static auto fields(auto& m) {
    auto& [tid, cpu, flags, frequency, stack_bytes, pmu, type, config, clock_khz, fault_period] =
        m.request;
    return std::tie(tid, cpu, flags, frequency, stack_bytes, pmu, type, config, clock_khz,
                    fault_period);
  }
};

struct OpenBpf {
  BpfRequest request;
  static auto fields(auto& m) {
    auto& [user, ring_bytes, sleep_period, wakeup_interval] = m.request;
    return std::tie(user, ring_bytes, sleep_period, wakeup_interval);
  }
};

struct OpenKernelSymbols {};

// It names no BPF program: the supervisor attaches the one that it has loaded for this worker.
struct OpenCgroupCounter {
  OpenCounter counter;
  static auto fields(auto& m) { return std::tie(m.counter); }
};

using Request = std::variant<OpenProcess, OpenProcessEntry, OpenMappedFile, OpenCounter, OpenBpf,
                             OpenKernelSymbols, OpenCgroupCounter>;

struct Reply {
  std::optional<Error> error;
  // For a call that has several results, a bit for each whose descriptor comes with the packet.
  uint32_t present = 0;
  Error memory_refusal;
  static auto fields(auto& m) { return std::tie(m.error, m.present, m.memory_refusal); }
};

// The descriptors in the order in which they travel.
inline std::vector<UniqueFd*> descriptors_of(ProcessFiles& files) {
  return {&files.stat, &files.proc, &files.memory, &files.root, &files.mount_namespace};
}

inline std::vector<UniqueFd*> descriptors_of(BpfFiles& files) {
  std::vector<UniqueFd*> all;
  all.reserve(files.fds.size());
  for (UniqueFd& fd : files.fds) all.push_back(&fd);
  return all;
}

inline constexpr size_t longest_packet = 4096;
inline constexpr size_t most_descriptors = 16;
static_assert(BpfFiles::count <= most_descriptors);

}  // namespace hotline::access_protocol
