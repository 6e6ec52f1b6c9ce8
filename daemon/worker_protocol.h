#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

#include "control/messages.h"
#include "daemon/cpu_time_reading.h"
#include "daemon/privilege/account.h"

// The messages between the supervisor and a worker. A worker answers each Request with one Reply,
// in order, and the supervisor trusts nothing that it sends. See access_protocol.h for the calls in
// the other direction.
namespace hotline::worker_protocol {

// A worker is this program again, started under this name with these descriptors.
inline constexpr std::string_view worker_name = "hotlined-worker";
inline constexpr int channel_fd = 3;
inline constexpr int access_fd = 4;
inline constexpr int client_fd = 5;  // A session's socket, or the folder of a merge.

inline constexpr int out_of_memory_status = 3;

// How long either side waits for the other. Indexing the largest libraries takes seconds, and a
// node may be overloaded.
inline constexpr std::chrono::seconds reply_timeout{60};
inline constexpr size_t longest_response = size_t{32} << 20;
// The most folders in one user's window. Each costs the supervisor two synchronous writes.
inline constexpr size_t most_folders = 256;

// The first request. A session's worker gets no other.
struct Start {
  Account account;
  control::Recording recording;
  bool is_session = false;  // It serves one client, and keeps no windows.
  bool is_merge = false;    // It samples nothing, and joins stored windows into one.
  static auto fields(auto& m) { return std::tie(m.account, m.is_session, m.is_merge, m.recording); }
};

struct Follow {
  pid_t pid = 0;
  uint64_t start_ticks = 0;
  std::string name;
  std::optional<CpuTimeReading> before_selection;
  static auto fields(auto& m) { return std::tie(m.pid, m.start_ticks, m.name, m.before_selection); }
};

// The worker of a merge gets one for each file, and then a CloseWindow.
struct AddToMerge {
  std::string file;
  uint32_t span_seconds = 0;  // What the merged file covers.
  static auto fields(auto& m) { return std::tie(m.file, m.span_seconds); }
};

// The worker sends the window's files, and then the reply.
struct CloseWindow {
  bool last = false;  // The worker exits after replying.
  static auto fields(auto& m) { return std::tie(m.last); }
};

using Request =
    std::variant<Start, Follow, control::Detach, CloseWindow, control::Locate, AddToMerge>;

struct WindowFiles {
  std::string folder;
  std::string pprof;
  std::string folded;
  static auto fields(auto& m) { return std::tie(m.folder, m.pprof, m.folded); }
};

// A control::RecorderState is the reply to Start and CloseWindow.
using Response = std::variant<control::Reply, WindowFiles>;

}  // namespace hotline::worker_protocol
