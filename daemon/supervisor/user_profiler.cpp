#include "daemon/supervisor/user_profiler.h"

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
constexpr int warnings_at_once = 10;
constexpr Duration warning_interval = 30s;
constexpr size_t longest_warning = 500;

Error no_worker() {
  return failure("your worker is being replaced").with_fix("Try again in a moment.");
}

}  // namespace

UserProfiler::UserProfiler(Node& node, Account account)
    : node_(node),
      account_(std::move(account)),
      rate_(node.config.recording.frequency),
      warnings_(warnings_at_once, warning_interval) {}

void UserProfiler::add(const ProcessInfo& process, Origin origin, const OnReply& done) {
  if (!worker_ && !shutting_down_ && Clock::now() >= next_start_) start_worker();
  targets_[process.pid] = {process, origin};
  if (takes_requests()) return follow(process, done);
  done(control::Done{});  // The next worker will follow it.
}

void UserProfiler::follow(const ProcessInfo& process, const OnReply& done) {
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
        found->second.refusal = error->cause.substr(0, longest_warning);
        warn(*error);
      }
    }
    done(reply);
  };
  // Only the first worker that follows it may count the time before.
  const auto before = std::exchange(targets_.at(process.pid).process.before_selection, {});
  worker_->send_request(
      worker_protocol::Follow{process.pid, process.start_ticks, process.name, before},
      note_outcome);
  // That follows its descendants too, and the user may have detached some of them.
  for (const auto& [pid, target] : targets_) {
    if (target.state == State::Detached) worker_->send_request(control::Detach{pid}, ignore_reply);
  }
}

void UserProfiler::detach(pid_t pid, const OnReply& done) {
  targets_.at(pid).state = State::Detached;
  if (takes_requests()) return worker_->send_request(control::Detach{pid}, done);
  done(control::Done{});
}

void UserProfiler::locate(pid_t pid, const OnReply& done) {
  if (!takes_requests()) return done(no_worker());
  worker_->send_request(control::Locate{pid}, [this, done](control::Reply reply) {
    if (auto* location = std::get_if<control::Location>(&reply)) {
      // The client, who may be root, will read this folder, so the worker's answer is checked.
      if (!is_profile_folder(location->folder)) return done(failure("a worker named a bad folder"));
      location->folder =
          fmt::format("{}/{}/{}", node_.store->path(), account_.uid, location->folder);
    }
    done(reply);
  });
}

void UserProfiler::close_window(const OnReply& done) {
  // The reason for a refusal may have passed. Forget those processes, so that they can be selected
  // again.
  std::erase_if(targets_, [](const auto& entry) { return entry.second.state == State::Refused; });
  if (takes_requests()) return request_close(false, done);
  done(control::Done{});
}

void UserProfiler::request_close(bool last, const OnReply& done) {
  const Store::Time start = std::exchange(window_start_, std::chrono::system_clock::now());
  const auto outcome = std::make_shared<control::Reply>();
  const auto store = [this, start, outcome](const worker_protocol::WindowFiles& files) {
    const auto written =
        node_.store->write({account_.uid, files.folder, start, files.pprof, files.folded});
    ++(written ? node_.metrics.windows : node_.metrics.write_errors);
    if (!written) *outcome = written.error();
    write_error_ = written ? std::nullopt : std::optional(written.error());
    node_.enforce_retention();
  };
  const auto conclude = [this, done, outcome](const control::Reply& reply) {
    warn_of_refusal(reply);
    const auto* state = std::get_if<control::RecorderState>(&reply);
    if (state == nullptr) return done(reply);
    if (const Error* error = std::get_if<Error>(outcome.get())) warn(*error);
    take_state(*state);
    back_off_ = {};
    if (takes_requests()) follow_again_all_but(state->processes);
    if (state->processes.empty() && !needs_worker()) stop_worker();
    done(*outcome);
  };
  worker_->send_request(worker_protocol::CloseWindow{last}, conclude, store);
}

// A worker drops a process that runs a setuid program, even if that is over before our next scan.
// This adds such processes again.
void UserProfiler::follow_again_all_but(std::span<const pid_t> sorted_pids) {
  forget_ended_processes();
  for (auto& [pid, target] : targets_) {
    if (target.state != State::Followed || std::ranges::binary_search(sorted_pids, pid)) continue;
    target.state = State::Waiting;
    follow(target.process, ignore_reply);
  }
}

void UserProfiler::take_state(const control::RecorderState& state) {
  node_.metrics.samples += state.samples - std::min(state_.samples, state.samples);
  node_.metrics.lost_records += state.lost - std::min(state_.lost, state.lost);
  // The state is stored and passed on to root, so an oversized one keeps only its numbers.
  constexpr size_t longest_state = size_t{64} << 10;
  state_ = {
      .setup = state.setup, .samples = state.samples, .lost = state.lost, .advice = state.advice};
  if (encode(state_).size() > longest_state)
    state_ = {.samples = state.samples, .lost = state.lost};
}

void UserProfiler::shut_down() {
  shutting_down_ = true;
  stop_worker();
}

void UserProfiler::forget_ended_processes() {
  for (auto entry = targets_.begin(); entry != targets_.end();) {
    auto& [pid, target] = *entry;
    const auto cpu_time = cpu_time_of(pid);
    const auto now = cpu_time == target.cpu_time ? target.process : read_process_info(pid);
    // The worker notices each of these changes by itself.
    if (!now || now->start_ticks != target.process.start_ticks || now->uid != account_.uid ||
        now->is_protected) {
      entry = targets_.erase(entry);
      continue;
    }
    target.process = *now;
    target.cpu_time = cpu_time.value_or(Duration{});
    ++entry;
  }
}

void UserProfiler::reconfigure(const Selection& selection) {
  const size_t dropped = std::erase_if(targets_, [&](const auto& entry) {
    const Target& target = entry.second;
    return target.origin == Origin::Selector && !selection.still_selects(target.process);
  });
  rate_ = BudgetedRate(node_.config.recording.frequency);
  // Restarting the worker is the only sure way to drop the descendants of a deselected process.
  if (dropped > 0 || wanted_recording() != recording_) stop_worker();
}

std::optional<double> UserProfiler::take_cpu_use() {
  if (!takes_requests()) return std::nullopt;
  const auto before = std::exchange(worker_cpu_time_, cpu_time_of(worker_->pid()));
  if (!before || !worker_cpu_time_) return std::nullopt;
  return seconds_in(*worker_cpu_time_ - *before);
}

void UserProfiler::review_rate(double own_use, const CpuUse& use) {
  const uint32_t before = rate_.hertz();
  if (!rate_.review(own_use, use, Clock::now())) return;
  log_warning(fmt::format("user {}: sampling at {} Hz instead of {} Hz, {} the CPU budget of {}%",
                          account_.uid, rate_.hertz(), before,
                          rate_.hertz() < before ? "to stay within" : "as there is room in",
                          node_.config.cpu_budget));
  stop_worker();
}

control::Recording UserProfiler::wanted_recording() const {
  control::Recording recording = node_.config.recording;
  recording.frequency = rate_.hertz();
  return recording;
}

bool UserProfiler::needs_worker() const {
  return !shutting_down_ &&
         std::ranges::any_of(targets_ | std::views::values, [](const Target& each) {
           return each.state == State::Waiting || each.state == State::Followed;
         });
}

void UserProfiler::reap_worker() {
  if (worker_) worker_->reap();
}

void UserProfiler::register_with(Poller& poller) {
  if (worker_ && worker_->has_ended()) handle_worker_exit();
  if (!worker_ && Clock::now() >= next_start_ && needs_worker()) start_worker();
  if (worker_) worker_->register_with(poller);
}

void UserProfiler::start_worker() {
  recording_ = wanted_recording();
  auto worker = WorkerProcess::start({account_, recording_}, [this](const control::Reply& reply) {
    if (const auto* state = std::get_if<control::RecorderState>(&reply)) take_state(*state);
    warn_of_refusal(reply);
  });
  if (!worker) {
    warn(worker.error());
    return back_off();
  }
  worker_ = std::move(*worker);
  window_start_ = std::chrono::system_clock::now();
  for (const auto& [pid, target] : targets_) {
    if (target.state == State::Waiting) follow(target.process, ignore_reply);
  }
}

void UserProfiler::stop_worker() {
  if (!takes_requests()) return;
  is_stopping_worker_ = true;
  request_close(true, ignore_reply);
}

void UserProfiler::handle_worker_exit() {
  if (!worker_->fault().empty() || !is_stopping_worker_) {
    ++node_.metrics.worker_failures;
    back_off();
    warn(failure("worker {} {}; its open window is lost, and the next starts in {} s",
                 worker_->pid(), worker_->fault().empty() ? "ended" : worker_->fault(),
                 seconds_in(back_off_)));
  }
  worker_.reset();
  is_stopping_worker_ = false;
  state_ = {};
  worker_cpu_time_.reset();
  for (Target& target : targets_ | std::views::values) {
    if (target.state == State::Followed) target.state = State::Waiting;
  }
}

void UserProfiler::back_off() {
  back_off_ = std::clamp(2 * back_off_, first_back_off, longest_back_off);
  next_start_ = Clock::now() + back_off_;
}

// ECHILD means that the worker has exited, which handle_worker_exit() logs.
void UserProfiler::warn_of_refusal(const control::Reply& reply) {
  const auto* error = std::get_if<Error>(&reply);
  if (error != nullptr && error->system_code != ECHILD) warn(*error);
}

void UserProfiler::warn(const Error& error) {
  if (!warnings_.allows(Clock::now())) return;
  log_warning(fmt::format("user {}: {:.{}}", account_.uid, one_line(error), longest_warning));
}

std::vector<pid_t> UserProfiler::pids() const {
  const auto all = targets_ | std::views::keys;
  return {all.begin(), all.end()};
}

control::UserStatus UserProfiler::status() const {
  control::UserStatus status{account_.uid, worker_pid(), state_.setup, state_.advice};
  if (write_error_) {
    status.advice.push_back(
        {"your last window is lost: " + write_error_->cause, write_error_->fix});
  }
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

void UserProfiler::add_gauges(Metrics& metrics) const {
  metrics.processes +=
      std::ranges::count(targets_ | std::views::values, State::Followed, &Target::state);
  metrics.slowed_users += rate_.is_lowered() ? 1 : 0;
  if (!worker_) return;
  ++metrics.workers;
  metrics.cpu_seconds += seconds_in(cpu_time_of(worker_->pid()).value_or(Duration{}));
}

}  // namespace hotline
