#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

#include "control/messages.h"
#include "daemon/privilege/account.h"

// What the supervisor and a worker say to each other, besides the calls of Access. Every Order gets
// one Reply, in turn. All that a worker sends is untrusted.
namespace hotline::orders {

// A worker is this program again, started under this name with these descriptors.
inline constexpr std::string_view worker_name = "hotlined-worker";
inline constexpr int channel_fd = 3;
inline constexpr int access_fd = 4;
inline constexpr int client_fd = 5;  // For a session only.

inline constexpr int out_of_memory_status = 3;

// How long either side waits for the other. Indexing the largest libraries takes seconds, and a
// node may be overloaded.
inline constexpr std::chrono::seconds longest_silence{60};
inline constexpr size_t longest_report = size_t{32} << 20;
// In one window of one user. Each costs the supervisor two synchronous writes.
inline constexpr size_t most_folders = 256;

// The first order, and for a session the only one.
struct Begin {
  Account account;
  control::Recording recording;
  bool is_session = false;  // It serves one client, and keeps no windows.
  static auto fields(auto& m) { return std::tie(m.account, m.is_session, m.recording); }
};

struct Follow {
  pid_t pid = 0;
  uint64_t start_ticks = 0;
  std::string name;
  static auto fields(auto& m) { return std::tie(m.pid, m.start_ticks, m.name); }
};

// Its reply comes after the window's files.
struct CloseWindow {
  bool last = false;  // Then end.
  static auto fields(auto& m) { return std::tie(m.last); }
};

using Order = std::variant<Begin, Follow, control::Detach, CloseWindow, control::Locate>;

struct WindowFiles {
  std::string folder;
  std::string pprof;
  std::string folded;
  static auto fields(auto& m) { return std::tie(m.folder, m.pprof, m.folded); }
};

// A control::RecorderState is the reply to Begin and CloseWindow.
using Report = std::variant<control::Reply, WindowFiles>;

}  // namespace hotline::orders
