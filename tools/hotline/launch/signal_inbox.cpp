#include "tools/hotline/launch/signal_inbox.h"

#include <initializer_list>

namespace hotline {
namespace {

bool is_ignored(int number) {
  // A shell starts its background jobs with SIGINT ignored, and scripts stop us with it even so.
  if (number == SIGINT || number == SIGTERM) return false;
  struct sigaction action{};
  return ::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

SignalInbox::SignalInbox() {
  // A closed pipe or `ulimit -f` then fails the one write, with an error that can be reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  // Left out are the signals that report a fault of ours, and SIGVTALRM, which the demangler uses.
  ::sigemptyset(&numbers_);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM,
                           SIGSTKFLT, SIGXCPU, SIGPROF, SIGIO, SIGPWR}) {
    ::sigaddset(&numbers_, number);
  }
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) ::sigaddset(&numbers_, number);
  ::pthread_sigmask(SIG_BLOCK, &numbers_, nullptr);
}

std::optional<SignalInbox::Signal> SignalInbox::receive(Duration timeout) const {
  const timespec wait{timeout.count() / std::nano::den, timeout.count() % std::nano::den};
  siginfo_t info{};
  if (::sigtimedwait(&numbers_, &info, &wait) < 0) return std::nullopt;
  return Signal{.number = info.si_signo,
                .sender = info.si_pid,
                .is_ignored = is_ignored(info.si_signo),
                .is_own_cpu_limit = info.si_signo == SIGXCPU && info.si_code == SI_KERNEL};
}

bool SignalInbox::receive_stop_request() const {
  while (const auto signal = receive()) {
    if (!signal->is_ignored) return true;
  }
  return false;
}

void SignalInbox::discard(int number) {
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, number);
  const timespec no_wait{};
  while (::sigtimedwait(&only, nullptr, &no_wait) == number) continue;
}

}  // namespace hotline
