#include "tools/hotline/launch/signal_witness.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <span>

#include <fmt/format.h>

#include "base/file.h"

namespace hotline {
namespace {

void rename_as_witness(const std::vector<std::string>& command) {
  constexpr const char* name = "signal-witness";
  ::prctl(PR_SET_NAME, name);
  // `ps` shows the memory that held our arguments, which starts at argv[0], so we overwrite it.
  const std::span shown(program_invocation_name,
                        read_file("/proc/self/cmdline").value_or("").size());
  if (shown.empty()) return;
  std::ranges::fill(shown, '\0');
  fmt::format_to_n(shown.data(), shown.size() - 1, "{} {}", name, fmt::join(command, " "));
}

// The child's loop: answers the parent until the channel closes, as it does when the parent dies.
[[noreturn]] void answer_parent(int inherited_channel, const sigset_t& blocked) {
  const int channel = ::dup2(inherited_channel, 0);
  ::closefrom(1);  // Or a reader of the job's output would wait for us to close it.
  const int signals = ::signalfd(-1, &blocked, SFD_NONBLOCK);

  std::array<Timestamp, NSIG> arrivals{};
  std::array<pollfd, 2> sources{{{channel, POLLIN, 0}, {signals, POLLIN, 0}}};
  while (true) {
    if (::poll(sources.data(), sources.size(), -1) < 0) continue;
    for (signalfd_siginfo signal{}; ::read(signals, &signal, sizeof signal) > 0;) {
      arrivals.at(signal.ssi_signo) = Clock::now();
    }
    if (sources.front().revents == 0) continue;
    int number = 0;
    if (::recv(channel, &number, sizeof number, 0) != sizeof number) ::_exit(0);
    const Timestamp arrival = std::exchange(arrivals.at(number), {});
    ::send(channel, &arrival, sizeof arrival, MSG_NOSIGNAL);
  }
}

}  // namespace

Result<SignalWitness> SignalWitness::start(Group group, const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return system_failure("cannot start a process to watch for signals");
  }
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);

  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, &before);
  const pid_t pid = ::fork();
  if (pid == 0) {
    rename_as_witness(command);
    answer_parent(theirs.get(), all);
  }
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
  if (pid < 0) return system_failure("cannot start a process to watch for signals");
  if (group == Group::ItsOwn) ::setpgid(pid, pid);
  return SignalWitness(pid, std::move(ours));
}

SignalWitness::~SignalWitness() {
  if (!channel_) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

bool SignalWitness::take_signal(int number, Timestamp time) const {
  ::kill(pid_, SIGCONT);  // In case it was stopped along with us, and only we were continued.
  ::send(channel_.get(), &number, sizeof number, MSG_NOSIGNAL);
  Timestamp arrival;
  return ::recv(channel_.get(), &arrival, sizeof arrival, 0) == sizeof arrival && arrival >= time;
}

}  // namespace hotline
