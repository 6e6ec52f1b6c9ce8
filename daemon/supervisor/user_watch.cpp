#include "daemon/supervisor/user_watch.h"

#include <algorithm>
#include <ranges>

#include "daemon/log.h"
#include "daemon/storage/names.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_back_off = 500ms;
constexpr Duration longest_back_off = 60s;

// A user can cause any number of errors, but not fill the journal with them.
constexpr int complaints_at_once = 10;
constexpr Duration complaint_interval = 30s;
constexpr size_t longest_complaint = 500;

Error no_worker() {
  return failure("your worker is being replaced").with_fix("Try again in a moment.");
}

}  // namespace

UserWatch::UserWatch(Node& node, Account account)
    : node_(node),
      account_(std::move(account)),
      rate_(node.config.recording.frequency),
      complaints_(complaints_at_once, complaint_interval) {}

void UserWatch::add(const ProcessFacts& process, Origin origin, const OnReply& done) {
  if (!worker_ && !shutting_down_ && Clock::now() >= next_start_) start_worker();
  targets_[process.pid] = {process, origin};
  if (takes_orders()) return follow(process, done);
  done(control::Done{});  // The next worker will follow it.
}

void UserWatch::follow(const ProcessFacts& process, const OnReply& done) {
  const auto note_outcome = [this, process, done](const control::Reply& reply) {
    const Error* error = std::get_if<Error>(&reply);
    const auto found = targets_.find(process.pid);
    if (found != targets_.end() && found->second.state == State::Waiting) {
      if (error == nullptr) {
        found->second.state = State::Followed;
      } else if (error->system_code == ESRCH || found->second.origin == Origin::Request) {
        targets_.erase(found);
      } else if (error->system_code != ECHILD) {
        found->second.state = State::Refused;
        found->second.refusal = error->cause.substr(0, longest_complaint);
        complain(*error);
      }
    }
    done(reply);
  };
  worker_->ask(orders::Follow{process.pid, process.start_ticks, process.name}, note_outcome);
}

void UserWatch::detach(pid_t pid, const OnReply& done) {
  targets_.at(pid).state = State::Detached;
  if (takes_orders()) return worker_->ask(control::Detach{pid}, done);
  done(control::Done{});
}

void UserWatch::locate(pid_t pid, const OnReply& done) {
  if (!takes_orders()) return done(no_worker());
  worker_->ask(control::Locate{pid}, [this, done](control::Reply reply) {
    if (auto* location = std::get_if<control::Location>(&reply)) {
      // Root may be the one who asks, and reads what this names.
      if (!is_profile_folder(location->folder)) return done(failure("a worker named a bad folder"));
      location->folder =
          fmt::format("{}/{}/{}", node_.store->path(), account_.uid, location->folder);
    }
    done(reply);
  });
}

void UserWatch::close_window(const OnReply& done) {
  // Whatever made the worker refuse them may have passed, so the selectors get another turn.
  std::erase_if(targets_, [](const auto& entry) { return entry.second.state == State::Refused; });
  if (takes_orders()) return order_close(false, done);
  done(control::Done{});
}

void UserWatch::order_close(bool last, const OnReply& done) {
  const Store::Time start = std::exchange(window_start_, std::chrono::system_clock::now());
  const auto outcome = std::make_shared<control::Reply>();
  const auto store = [this, start, outcome](const orders::WindowFiles& files) {
    const auto written =
        node_.store->write({account_.uid, files.folder, start, files.pprof, files.folded});
    ++(written ? node_.metrics.windows : node_.metrics.write_errors);
    if (!written) *outcome = written.error();
    node_.store->enforce(node_.config.retention, std::chrono::system_clock::now());
  };
  const auto conclude = [this, done, outcome](const control::Reply& reply) {
    complain_of_refusal(reply);
    const auto* state = std::get_if<control::RecorderState>(&reply);
    if (state == nullptr) return done(reply);
    if (const Error* error = std::get_if<Error>(outcome.get())) complain(*error);
    take_state(*state);
    back_off_ = {};
    if (takes_orders()) follow_again_all_but(state->processes);
    if (state->processes.empty() && !needs_worker()) retire_worker();
    done(*outcome);
  };
  worker_->ask(orders::CloseWindow{last}, conclude, store);
}

// A worker lets go of a process that runs a setuid program, though it be too briefly for us to see.
void UserWatch::follow_again_all_but(std::span<const pid_t> sorted_pids) {
  forget_ended_processes();
  for (auto& [pid, target] : targets_) {
    if (target.state != State::Followed || std::ranges::binary_search(sorted_pids, pid)) continue;
    target.state = State::Waiting;
    follow(target.process, ignore_reply);
  }
}

void UserWatch::take_state(const control::RecorderState& state) {
  node_.metrics.samples += state.samples - std::min(state_.samples, state.samples);
  node_.metrics.lost_records += state.lost - std::min(state_.lost, state.lost);
  // It is kept, and sent on to root, so an endless one is cut down to its figures.
  constexpr size_t longest_state = size_t{64} << 10;
  state_ = {
      .setup = state.setup, .samples = state.samples, .lost = state.lost, .advice = state.advice};
  if (encode(state_).size() > longest_state)
    state_ = {.samples = state.samples, .lost = state.lost};
}

void UserWatch::shut_down() {
  shutting_down_ = true;
  retire_worker();
}

void UserWatch::forget_ended_processes() {
  for (auto entry = targets_.begin(); entry != targets_.end();) {
    auto& [pid, target] = *entry;
    const auto cpu_time = cpu_time_of(pid);
    const auto now = cpu_time == target.cpu_time ? target.process : facts_about(pid);
    // The worker notices each of these changes by itself.
    if (!now || now->start_ticks != target.process.start_ticks || now->uid != account_.uid ||
        now->guarded) {
      entry = targets_.erase(entry);
      continue;
    }
    target.process = *now;
    target.cpu_time = cpu_time.value_or(Duration{});
    ++entry;
  }
}

void UserWatch::reconfigure(const Selection& selection) {
  const size_t dropped = std::erase_if(targets_, [&](const auto& entry) {
    const Target& target = entry.second;
    return target.origin == Origin::Selector && !selection.still_selects(target.process);
  });
  rate_ = BudgetedRate(node_.config.recording.frequency);
  // Only a new worker is sure to be rid of the descendants of what is no longer selected.
  if (dropped > 0 || wanted_recording() != recording_) retire_worker();
}

std::optional<double> UserWatch::take_cpu_use() {
  if (!takes_orders()) return std::nullopt;
  const auto before = std::exchange(worker_cpu_time_, cpu_time_of(worker_->pid()));
  if (!before || !worker_cpu_time_) return std::nullopt;
  return seconds_in(*worker_cpu_time_ - *before);
}

void UserWatch::review_rate(double own_use, const CpuUse& use) {
  const uint32_t before = rate_.hertz();
  if (!rate_.review(own_use, use, Clock::now())) return;
  log_warning(fmt::format("user {}: sampling at {} Hz instead of {} Hz, {} the CPU budget of {}%",
                          account_.uid, rate_.hertz(), before,
                          rate_.hertz() < before ? "to stay within" : "as there is room in",
                          node_.config.cpu_budget));
  retire_worker();
}

control::Recording UserWatch::wanted_recording() const {
  control::Recording recording = node_.config.recording;
  recording.frequency = rate_.hertz();
  return recording;
}

bool UserWatch::needs_worker() const {
  return !shutting_down_ &&
         std::ranges::any_of(targets_ | std::views::values, [](const Target& each) {
           return each.state == State::Waiting || each.state == State::Followed;
         });
}

void UserWatch::watch(Poller& poller) {
  if (worker_ && worker_->has_ended()) bury_worker();
  if (!worker_ && Clock::now() >= next_start_ && needs_worker()) start_worker();
  if (worker_) worker_->watch(poller);
}

void UserWatch::start_worker() {
  recording_ = wanted_recording();
  auto worker = WorkerProcess::start({account_, recording_}, [this](const control::Reply& reply) {
    if (const auto* state = std::get_if<control::RecorderState>(&reply)) take_state(*state);
    complain_of_refusal(reply);
  });
  if (!worker) {
    complain(worker.error());
    return back_off();
  }
  worker_ = std::move(*worker);
  window_start_ = std::chrono::system_clock::now();
  for (const auto& [pid, target] : targets_) {
    if (target.state == State::Waiting) follow(target.process, ignore_reply);
  }
}

void UserWatch::retire_worker() {
  if (!takes_orders()) return;
  retiring_ = true;
  order_close(true, ignore_reply);
}

void UserWatch::bury_worker() {
  if (!worker_->fault().empty() || !retiring_) {
    ++node_.metrics.worker_failures;
    back_off();
    complain(failure("worker {} {}; its open window is lost, and the next starts in {} s",
                     worker_->pid(), worker_->fault().empty() ? "ended" : worker_->fault(),
                     seconds_in(back_off_)));
  }
  worker_.reset();
  retiring_ = false;
  state_ = {};
  worker_cpu_time_.reset();
  for (Target& target : targets_ | std::views::values) {
    if (target.state == State::Followed) target.state = State::Waiting;
  }
}

void UserWatch::back_off() {
  back_off_ = std::clamp(2 * back_off_, first_back_off, longest_back_off);
  next_start_ = Clock::now() + back_off_;
}

// A worker's end is logged when it is buried.
void UserWatch::complain_of_refusal(const control::Reply& reply) {
  const auto* error = std::get_if<Error>(&reply);
  if (error != nullptr && error->system_code != ECHILD) complain(*error);
}

void UserWatch::complain(const Error& error) {
  if (!complaints_.allows(Clock::now())) return;
  log_warning(fmt::format("user {}: {:.{}}", account_.uid, one_line(error), longest_complaint));
}

std::vector<pid_t> UserWatch::pids() const {
  const auto all = targets_ | std::views::keys;
  return {all.begin(), all.end()};
}

control::UserStatus UserWatch::status() const {
  control::UserStatus status{account_.uid, worker_pid(), state_.setup, state_.advice};
  if (rate_.is_lowered()) {
    status.advice.push_back(
        {fmt::format("the rate is lowered to {} Hz, to stay within the CPU budget", rate_.hertz()),
         "An administrator can raise cpu-budget."});
  }
  for (const auto& [pid, target] : targets_) {
    if (target.state == State::Detached) continue;
    const std::string state = target.state == State::Followed  ? "profiled"
                              : target.state == State::Waiting ? "waiting for the worker"
                                                               : "refused: " + target.refusal;
    status.processes.push_back({pid, target.process.name, state});
  }
  return status;
}

void UserWatch::add_gauges(Metrics& metrics) const {
  metrics.processes +=
      std::ranges::count(targets_ | std::views::values, State::Followed, &Target::state);
  metrics.slowed_users += rate_.is_lowered() ? 1 : 0;
  if (!worker_) return;
  ++metrics.workers;
  metrics.cpu_seconds += seconds_in(cpu_time_of(worker_->pid()).value_or(Duration{}));
}

}  // namespace hotline
