#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "base/result.h"
#include "control/wire.h"

// What `hotline` and `hotlined` say to each other. A connection carries one Request and its Reply;
// after a Record it goes on with SessionSteps. These, and the Record, get a RecorderState.
namespace hotline::control {

inline constexpr std::string_view default_socket = "/run/hotline/control";

inline constexpr size_t longest_request = size_t{4} << 10;
inline constexpr size_t longest_reply = size_t{32} << 20;

// The options of `hotline record` that a recorder needs.
struct Recording {
  std::string event;
  uint32_t frequency = 0;
  std::string sampler = "auto";
  bool wall = false;
  bool internals = false;
  bool keep_source = true;
  enum Flag : uint32_t {
    NoMeanwhile = 1,
    NoJoins = 2,
    Memory = 4,
    AllFlags = NoMeanwhile | NoJoins | Memory
  };
  wire::LaterFlags flags;

  bool has(Flag flag) const { return (flags.bits & flag) != 0; }

  bool operator==(const Recording&) const = default;
  static auto fields(auto& m) {
    return std::tie(m.event, m.frequency, m.sampler, m.wall, m.internals, m.keep_source, m.flags);
  }
};

// How a recorder actually samples, after adapting to the kernel's permissions and limits.
struct Setup {
  std::string event;
  std::string unit;
  uint32_t frequency = 0;
  std::string sampler;
  bool sees_kernel = false;

  static auto fields(auto& m) {
    return std::tie(m.event, m.unit, m.frequency, m.sampler, m.sees_kernel);
  }
};

struct GetStatus {};

struct Attach {
  pid_t pid = 0;
  static auto fields(auto& m) { return std::tie(m.pid); }
};

struct Detach {
  pid_t pid = 0;
  static auto fields(auto& m) { return std::tie(m.pid); }
};

struct Flush {};

struct Locate {
  pid_t pid = 0;
  static auto fields(auto& m) { return std::tie(m.pid); }
};

// Begins a session: a recorder for this client alone, which ends with the connection.
struct Record {
  Recording recording;
  static auto fields(auto& m) { return std::tie(m.recording); }
};

using Request = std::variant<GetStatus, Attach, Detach, Flush, Locate, Record>;

struct AwaitExec {
  pid_t pid = 0;
  static auto fields(auto& m) { return std::tie(m.pid); }
};

struct Collect {
  bool finish = false;  // Stop sampling first.
  bool take_profile = false;
  static auto fields(auto& m) { return std::tie(m.finish, m.take_profile); }
};

using SessionStep = std::variant<Attach, AwaitExec, Detach, Collect>;

struct Done {};

struct ProcessStatus {
  pid_t pid = 0;
  std::string name;
  std::string state;
  static auto fields(auto& m) { return std::tie(m.pid, m.name, m.state); }
};

struct UserStatus {
  uid_t uid = 0;
  pid_t worker = 0;  // 0 while no worker is running.
  Setup setup;
  std::vector<Advice> advice;
  std::vector<ProcessStatus> processes;
  static auto fields(auto& m) { return std::tie(m.uid, m.worker, m.setup, m.advice, m.processes); }
};

struct Status {
  std::string output_dir;
  uint32_t frequency = 0;
  uint32_t window_seconds = 0;
  std::vector<UserStatus> users;  // Root sees all users; others see only themselves.
  static auto fields(auto& m) {
    return std::tie(m.output_dir, m.frequency, m.window_seconds, m.users);
  }
};

// Where a process's windows are.
struct Location {
  std::string folder;
  bool is_shared = false;      // It is the folder of a job, or of an ancestor.
  int64_t followed_since = 0;  // Unix time. Earlier samples are of another holder of the PID.
  static auto fields(auto& m) { return std::tie(m.folder, m.is_shared, m.followed_since); }
};

struct RecorderState {
  Setup setup;
  std::vector<pid_t> processes;
  uint64_t samples = 0;
  uint64_t lost = 0;
  std::vector<Advice> advice;
  std::string pprof;  // If it was asked for.
  static auto fields(auto& m) {
    return std::tie(m.setup, m.processes, m.samples, m.lost, m.advice, m.pprof);
  }
};

using Reply = std::variant<Done, Error, Status, Location, RecorderState>;

inline Error not_profiled(pid_t pid) {
  return failure("process {} is not being profiled", pid)
      .with_fix("`hotline ctl status` lists those that are.");
}

}  // namespace hotline::control
