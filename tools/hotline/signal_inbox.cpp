#include "tools/hotline/signal_inbox.h"

namespace hotline {
namespace {

bool is_ignored(int number) {
  struct sigaction action{};
  return ::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

SignalInbox::SignalInbox(std::initializer_list<int> numbers) {
  ::sigemptyset(&numbers_);
  for (const int number : numbers) {
    // A blocked signal arrives even if it is ignored, which would undo nohup.
    if (number != SIGHUP || !is_ignored(number)) ::sigaddset(&numbers_, number);
  }
  ::pthread_sigmask(SIG_BLOCK, &numbers_, nullptr);
}

std::optional<SignalInbox::Signal> SignalInbox::receive(Duration timeout) const {
  const timespec wait{timeout.count() / std::nano::den, timeout.count() % std::nano::den};
  siginfo_t info{};
  if (::sigtimedwait(&numbers_, &info, &wait) < 0) return std::nullopt;
  return Signal{info.si_signo, info.si_code == SI_KERNEL};
}

}  // namespace hotline
