#include "tools/hotline/launch/signal_relay.h"

#include <pthread.h>
#include <unistd.h>

#include "base/thread_start.h"

namespace hotline {
namespace {

// Slurm and systemd signal a job's processes one after another. This is how long they may take.
constexpr Duration time_to_reach_all = std::chrono::milliseconds(250);

bool ends_recording(const SignalInbox::Signal& signal) {
  const bool asks_to_end =
      signal.number == SIGINT || signal.number == SIGTERM || signal.number == SIGHUP;
  return (asks_to_end || signal.is_own_cpu_limit) && !signal.is_ignored;
}

}  // namespace

Result<std::unique_ptr<SignalRelay>> SignalRelay::start(pid_t pid,
                                                        const std::vector<std::string>& command) {
  auto in_group = SignalWitness::start(SignalWitness::Group::Ours, command);
  if (!in_group) return in_group.error();
  auto outside_group = SignalWitness::start(SignalWitness::Group::ItsOwn, command);
  if (!outside_group) return outside_group.error();
  prepare_to_start_threads();
  return std::make_unique<SignalRelay>(pid, std::move(*in_group), std::move(*outside_group));
}

SignalRelay::SignalRelay(pid_t pid, SignalWitness in_group, SignalWitness outside_group)
    : pid_(pid),
      in_group_(std::move(in_group)),
      outside_group_(std::move(outside_group)),
      thread_([this] { relay_until_closed(); }) {}

SignalRelay::~SignalRelay() {
  is_closing_ = true;
  ::pthread_kill(thread_.native_handle(), SIGALRM);  // Any signal of the inbox wakes the thread.
  thread_.join();
}

void SignalRelay::relay_until_closed() {
  while (!is_closing_) {
    const Timestamp now = Clock::now();
    const auto signal = inbox_.receive(time_to_reach_all);
    if (is_closing_) return;
    if (signal) {
      handle(*signal);
    } else {
      inbox_was_empty_ = now;
    }
  }
}

void SignalRelay::handle(const SignalInbox::Signal& signal) {
  if (ends_recording(signal)) is_stop_requested_ = true;
  // Do not forward a signal about our own CPU limit, or one that the command sent to us.
  if (signal.is_own_cpu_limit || signal.sender == pid_) return;

  std::this_thread::sleep_for(time_to_reach_all);
  if (has_reached_command(signal.number, inbox_was_empty_ - time_to_reach_all)) {
    // A pending repeat of this signal is covered by what the witnesses just reported, so drop it.
    SignalInbox::discard(signal.number);
  } else {
    ::kill(pid_, signal.number);
  }
}

bool SignalRelay::has_reached_command(int number, Timestamp since) const {
  const bool reached_group = in_group_.take_signal(number, since);
  const bool reached_all = outside_group_.take_signal(number, since);
  // Some commands start a group of their own, as `timeout` does.
  return reached_all || (reached_group && ::getpgid(pid_) == ::getpgrp());
}

}  // namespace hotline
