#include "daemon/supervisor/profilers.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "daemon/config/recording.h"
#include "daemon/log.h"

namespace hotline {
namespace {

// Each user or session has a worker process, whose resources are not charged to the user's job.
constexpr size_t most_users = 256;
constexpr size_t most_sessions = 128;
constexpr ptrdiff_t most_sessions_per_user = 16;

double cpu_seconds_of(int who) {
  rusage usage{};
  ::getrusage(who, &usage);
  const auto in_seconds = [](timeval time) {
    return seconds_in(std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec));
  };
  return in_seconds(usage.ru_utime) + in_seconds(usage.ru_stime);
}

bool can_serve(uid_t user) { return ::geteuid() == 0 || ::geteuid() == user; }

Error serves_another() { return failure("this hotlined serves only user {}", ::geteuid()); }

}  // namespace

void Profilers::reconfigure() {
  selection_.configure(node_.config.selectors);
  for (UserProfiler& user : users_ | std::views::values) user.reconfigure(selection_);
}

void Profilers::scan() {
  std::set<pid_t> known{::getpid()};
  for (UserProfiler& user : users_ | std::views::values) {
    user.forget_ended_processes();
    std::ranges::copy(user.pids(), std::inserter(known, known.end()));
    known.insert(user.worker_pid());
  }
  for (const auto& session : sessions_) known.insert(session->pid());
  for (const ProcessInfo& process : selection_.scan(known)) {
    if (can_serve(process.uid)) add(process, UserProfiler::Origin::Selector, ignore_reply);
  }
}

void Profilers::add(const ProcessInfo& process, UserProfiler::Origin origin, const OnReply& done) {
  if (!can_serve(process.uid)) return done(serves_another());
  if (!users_.contains(process.uid)) {
    if (users_.size() >= most_users) {
      const Error full = failure("hotlined is at its limit of {} users at once", most_users);
      if (warnings_.allows(Clock::now())) log_warning(full.cause);
      return done(full);
    }
    users_.try_emplace(process.uid, node_, account_of(process.uid, process.gid));
  }
  users_.at(process.uid).add(process, origin, done);
}

Result<void> Profilers::start_session(const ClientConnection& client,
                                      const control::Recording& recording) {
  if (!can_serve(client.uid())) return serves_another();
  if (auto checked = check_recording(recording); !checked) return checked;
  if (std::ranges::count(sessions_, client.uid(), &WorkerProcess::user) >= most_sessions_per_user) {
    return failure("you are at the limit of {} recordings through hotlined",
                   most_sessions_per_user);
  }
  if (sessions_.size() >= most_sessions) {
    return failure("hotlined is at its limit of {} recordings", most_sessions);
  }
  auto session = WorkerProcess::start({account_of(client.uid(), client.gid()), recording, true},
                                      ignore_reply, client.socket());
  if (!session) return session.error();
  sessions_.push_back(std::move(*session));
  return {};
}

void Profilers::close_windows() {
  for (UserProfiler& user : users_ | std::views::values) user.close_window();
}

// Sessions are never slowed down, because their users chose the rate and are waiting for the
// result.
void Profilers::review_cpu_use(Duration period) {
  const auto cpus = static_cast<double>(::sysconf(_SC_NPROCESSORS_ONLN));
  CpuUse use{.allowed = seconds_in(period) * cpus * node_.config.cpu_budget / 100};
  const double own = cpu_seconds_of(RUSAGE_SELF);
  use.total = own - std::exchange(own_cpu_seconds_, own);

  std::vector<std::pair<UserProfiler*, double>> measured;
  for (UserProfiler& user : users_ | std::views::values) {
    if (const auto cpu_seconds = user.take_cpu_use()) {
      measured.emplace_back(&user, *cpu_seconds);
      use.total += *cpu_seconds;
    }
  }
  use.users = measured.size();
  for (const auto& [user, cpu_seconds] : measured) user->review_rate(cpu_seconds, use);
}

void Profilers::shut_down() {
  sessions_.clear();
  for (UserProfiler& user : users_ | std::views::values) user.shut_down();
}

void Profilers::register_with(Poller& poller) {
  std::erase_if(sessions_, [](const auto& session) { return session->has_ended(); });
  for (const auto& session : sessions_) session->register_with(poller);
  for (UserProfiler& user : users_ | std::views::values) user.register_with(poller);
  std::erase_if(users_, [](const auto& entry) { return entry.second.is_idle(); });
}

void Profilers::reap_workers() {
  for (const auto& session : sessions_) session->reap();
  for (UserProfiler& user : users_ | std::views::values) user.reap_worker();
}

UserProfiler* Profilers::find(uid_t user) {
  const auto found = users_.find(user);
  return found == users_.end() ? nullptr : &found->second;
}

std::vector<UserProfiler*> Profilers::visible_to(uid_t viewer) {
  std::vector<UserProfiler*> visible;
  for (auto& [uid, user] : users_) {
    if (viewer == 0 || viewer == uid) visible.push_back(&user);
  }
  return visible;
}

bool Profilers::has_workers() const {
  return std::ranges::any_of(users_ | std::views::values, &UserProfiler::has_worker);
}

Metrics Profilers::metrics() const {
  Metrics metrics = node_.metrics;
  metrics.stored_bytes = node_.store->bytes();
  metrics.sessions = sessions_.size();
  metrics.cpu_seconds = cpu_seconds_of(RUSAGE_SELF) + cpu_seconds_of(RUSAGE_CHILDREN);
  for (const UserProfiler& user : users_ | std::views::values) user.add_gauges(metrics);
  return metrics;
}

}  // namespace hotline
