#include "sampling/cpu_time/cpu_time_tracker.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "access/task_stat.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

constexpr Duration poll_interval = 25ms;
// With very many threads, polls are spaced out to take at most 2% of a CPU.
constexpr int interval_per_time_spent_in_a_poll = 50;
// The rings are not emptied meanwhile.
constexpr Duration longest_read_of_threads = 500us;
constexpr Duration cpu_time_interval = 100ms;

// A thread with less of its time in the kernel is not worth disturbing.
constexpr double least_share_to_probe = 0.025;
// A look holds a thread up several times as long as a sample does. So they grow rarer once a
// recording has had this many, which are enough for a smooth timeline.
constexpr int enough_looks = 1000;
constexpr int most_periods_per_look = 4;
// So that a new target is noticed in good time even at a low rate. It is a prime, so that the looks
// do not keep step with a program's timer.
constexpr Duration longest_look_period = 19ms;
// Sampled faults hold a thread up enough. A call that fills memory still gets a look at once.
constexpr Duration look_period_beside_faults = 53ms;
constexpr Duration fault_count_interval = 2ms;
// Between the sampled ones of a thread that keeps faulting.
constexpr Duration longest_gap_between_faults = 3ms;
// A thread with this share has been in the kernel within the last second or so.
constexpr double least_noticeable_share = 0.005;

// How long time in the kernel waits for a stack, for each thread that takes turns with the probe.
// After the longest, attribution still knows at which line another thread was waiting for it.
constexpr Duration patience_per_thread = 500ms;
constexpr Duration longest_patience = 1500ms;
// Older time goes to the next find all at once, but keeps its own moment on the timeline.
constexpr Duration longest_catch_up = 100ms;
constexpr Duration longest_reach_of_a_hit = 200ms;

Duration kernel_time_in(const std::optional<TaskStat>& stat) {
  return stat ? stat->kernel_time : Duration();
}

}  // namespace

bool CpuTimeTracker::is_needed(const SamplerSetup& setup) {
  return setup.infers_kernel_time() || !setup.samples_time();
}

CpuTimeTracker::CpuTimeTracker(Access& access, const SamplerSetup& setup,
                               std::function<bool(pid_t)> is_followed,
                               std::function<void(Event)> deliver)
    : access_(access),
      period_(setup.period()),
      reports_kernel_time_(setup.infers_kernel_time()),
      reports_cpu_time_(!setup.samples_time()),
      is_followed_(std::move(is_followed)),
      deliver_(std::move(deliver)) {}

void CpuTimeTracker::attach(ThreadId id) { add(id, Clock::now(), /*is_new=*/false); }

CpuTimeTracker::Thread& CpuTimeTracker::add(ThreadId id, Timestamp now, bool is_new) {
  auto found = processes_.find(id.pid);
  if (found == processes_.end()) {
    Process process{.ended_threads = {period_, {}, now}, .reported = now};
    if (!is_new) {
      process.kernel_time_of_threads = kernel_time_in(read_task_stat(id.pid));
      process.reported_ticks = ticked_time_of(id.pid).value_or(TickedTime());
      process.reported_cpu_time = exact_cpu_time_of(id.pid).value_or(Duration());
    }
    found = processes_.emplace(id.pid, std::move(process)).first;
  }
  auto& threads = found->second.threads;
  if (const auto known = threads.find(id.tid); known != threads.end()) return known->second;
  const TaskStat stat = is_new ? TaskStat() : read_thread_stat(id.pid, id.tid).value_or(TaskStat());
  Thread thread{.account = {period_, stat.kernel_time, now},
                .kernel_time = stat.kernel_time,
                .sampled = stat.user_time};
  return threads.emplace(id.tid, std::move(thread)).first->second;
}

void CpuTimeTracker::set_interpreter(pid_t pid, std::shared_ptr<const InterpreterWatch> watch) {
  const auto process = processes_.find(pid);
  if (process != processes_.end()) process->second.interpreter = std::move(watch);
}

bool CpuTimeTracker::accept(Event& event) {
  const ThreadId id{event.pid, event.tid};
  if (auto* const hit = std::get_if<KernelTime>(&event.what)) return accept_hit(event, *hit);
  if (const auto* const sample = std::get_if<Sample>(&event.what)) note_sample(event, *sample);
  if (std::holds_alternative<ThreadStarted>(event.what)) add(id, event.time, /*is_new=*/true);
  has_lost_samples_ |= std::holds_alternative<RecordsLost>(event.what);
  if (std::holds_alternative<ThreadExited>(event.what)) end_thread(id, event.time);
  if (std::holds_alternative<Executed>(event.what)) {
    // The new program's stacks must not get the old one's time.
    Thread& thread = add(id, event.time, /*is_new=*/false);
    report_past(id, thread.account.take_rest(), event.time);
    thread.stack_pointer = {};
    thread.native_sample.reset();
    set_interpreter(id.pid, nullptr);
  }
  return true;
}

void CpuTimeTracker::note_sample(const Event& event, const Sample& sample) {
  if (time_on_cpus_ && !sample.off_cpu) shown_ += Duration(sample.weight);
  const auto process = processes_.find(event.pid);
  if (!reports_kernel_time_ || process == processes_.end()) return;
  const auto found = process->second.threads.find(event.tid);
  if (found == process->second.threads.end()) return;
  Thread& thread = found->second;
  if (time_on_cpus_ && !sample.off_cpu) thread.sampled += Duration(sample.weight);
  if (sample.registers.empty()) return;
  thread.stack_pointer = sample.registers.sp();
  if (!sample.interpreter.frames.empty()) return;
  // A thread that goes into the kernel for good gives no more samples, so one is always kept.
  if (!thread.native_sample || thread.account.recent_share(event.time) > least_noticeable_share) {
    thread.native_sample =
        std::make_shared<Sample>(Sample{.registers = sample.registers, .stack = sample.stack});
  }
}

bool CpuTimeTracker::accept_hit(const Event& event, KernelTime& hit) {
  const auto found = processes_.find(event.pid);
  if (found == processes_.end() || !found->second.threads.contains(event.tid)) return false;
  Process& process = found->second;
  Thread& thread = process.threads.at(event.tid);
  const Duration spent = note_kernel_time(process, thread, hit.time, event.time);
  // Attribution finds the line that waited for another thread from the time alone, so old time of
  // such a thread gets no stack. With this one it could land in the program's next phase.
  const ThreadId id{event.pid, event.tid};
  if (id.tid != id.pid) {
    report_past(id, thread.account.take_spent_until(event.time - longest_reach_of_a_hit),
                event.time);
  }
  const auto overdue = thread.account.take_spent_until(event.time - longest_catch_up);
  hit.time = within_limit(thread.account.take_for_find(hit.evidence->interval, spent));
  const bool is_wanted = hit.time > Duration() || watches_for_filling_;
  if (!is_wanted && overdue.empty()) return false;
  const auto capture = [&](const InterpreterStack& stack) {
    if (!process.interpreter || stack.frames.empty()) return;
    Sample sample{.interpreter = stack};
    sample.registers.set(arch::stack_pointer, thread.stack_pointer.value());
    process.interpreter->capture({event.time, event.pid, event.tid, std::move(sample)});
  };
  capture(hit.evidence->interpreter);
  if (hit.evidence->fault) capture(hit.evidence->fault->interpreter);
  report_past(id, overdue, event.time, hit.evidence);
  return is_wanted;
}

// Ticks miss much of the kernel's time in a thread that often sleeps, and call it user time. Timed
// samples show how much: the user time that they lack was spent in the kernel too. It is that of
// the reading before, whose samples have arrived by now. Throttling also costs samples, so the
// ticks must have found at least as much.
void CpuTimeTracker::note_unsampled_time(Thread& thread, const TaskStat& stat) const {
  const Duration lacking = std::exchange(thread.user_time, stat.user_time) - thread.sampled;
  if (!time_on_cpus_ || has_lost_samples_) return;
  thread.unsampled = std::clamp(lacking - period_, Duration(), stat.kernel_time);
}

// Takes the scheduler's total for the thread, and returns ours.
Duration CpuTimeTracker::note_kernel_time(Process& process, Thread& thread, Duration total,
                                          Timestamp now) {
  const Duration growth = std::max(total - thread.kernel_time, Duration());
  thread.kernel_time += growth;
  process.kernel_time_of_threads += growth;
  thread.account.update(total + thread.unsampled, now);
  return total + thread.unsampled;
}

void CpuTimeTracker::end_thread(ThreadId id, Timestamp now) {
  const auto found = processes_.find(id.pid);
  if (found == processes_.end() || !found->second.threads.contains(id.tid)) return;
  Process& process = found->second;
  if (process.threads.size() == 1) {
    report_rest(id.pid, process, now);
    processes_.erase(found);
    return;
  }
  report_past(id, process.threads.at(id.tid).account.take_rest(), now);
  process.threads.erase(id.tid);
  process.last_ended = id.tid;
}

void CpuTimeTracker::note_own_fault(const Event& event, bool is_one_of_many) {
  if (!watched_ || watched_->stat.tid() != event.tid) return;
  watched_->explained_faults.reset();
  watched_->next_count = event.time + (is_one_of_many ? longest_gap_between_faults : Duration());
}

void CpuTimeTracker::count_faults(Watched& watched, Timestamp now) {
  const uint64_t faults = watched.stat.read().value_or(TaskStat()).faults;
  // A fault is sampled when it begins, and counted when it ends.
  const uint64_t explained = watched.explained_faults.value_or(faults + 1);
  if (faults > explained) probe_->hurry();
  watched.explained_faults = std::max(faults, explained);
  watched.next_count = now + fault_count_interval;
}

void CpuTimeTracker::poll(Timestamp now) {
  if (now >= next_watch()) count_faults(*watched_, now);
  if (now < next_poll_) return;
  const Timestamp start = Clock::now();
  for (auto& [pid, process] : processes_) {
    std::erase_if(process.threads, [&](const auto& entry) { return !is_followed_(entry.first); });
    if (process.threads.empty()) continue;
    if (now - process.reported >= cpu_time_interval) report_cpu_time(pid, process, now);
    read_threads(pid, process, now, Clock::now() + longest_read_of_threads);
    report_overdue(pid, process, now);
  }
  std::erase_if(processes_, [](const auto& entry) { return entry.second.threads.empty(); });
  // If it has taken longer than this, we have lost the CPU meanwhile.
  const Duration cost =
      std::min(Clock::now() - start, std::ssize(processes_) * longest_read_of_threads);
  next_poll_ = now + std::max(poll_interval, interval_per_time_spent_in_a_poll * cost);
  choose_probe_target(now);
}

// A stay in the kernel that ends within a pause gets no stack. So the pauses grow only with the
// time that has passed without any, of which they are a small share.
Duration CpuTimeTracker::longest_pause(Timestamp now) const {
  constexpr int time_waited_per_pause = 64;
  return std::max<Duration>(30ms, (now - last_probed_) / time_waited_per_pause);
}

void CpuTimeTracker::finish(Timestamp now) {
  probe_.reset();
  watched_.reset();
  for (auto& [pid, process] : processes_) report_rest(pid, process, now);
  processes_.clear();
}

// Only if a tick has found the process in the kernel since the last time. What is left at the
// deadline is read by the next call.
void CpuTimeTracker::read_threads(pid_t pid, Process& process, Timestamp now, Timestamp deadline) {
  if (!process.next_to_read) {
    const auto ticked = reports_kernel_time_ ? ticked_time_of(pid) : std::nullopt;
    if (!ticked || ticked->kernel <= process.kernel_time_when_read) return;
    process.kernel_time_when_read = ticked->kernel;
    // The process first, so that what its threads spend meanwhile does not pass for an ended one's.
    process.kernel_time_before_pass =
        process.last_ended != 0 ? kernel_time_in(read_task_stat(pid)) : Duration();
  }

  auto next = process.threads.lower_bound(process.next_to_read.value_or(0));
  while (next != process.threads.end()) {
    auto& [tid, thread] = *next++;
    if (const std::optional<TaskStat> stat = read_thread_stat(pid, tid)) {
      note_unsampled_time(thread, *stat);
      note_kernel_time(process, thread, stat->kernel_time, now);
    }
    if (next != process.threads.end() && Clock::now() > deadline) {
      process.next_to_read = next->first;
      return;
    }
  }
  process.next_to_read.reset();
  process.ended_threads.update(process.kernel_time_before_pass - process.kernel_time_of_threads,
                               now);
}

void CpuTimeTracker::report_cpu_time(pid_t pid, Process& process, Timestamp now) {
  if (!reports_cpu_time_) return;
  const auto ticked = ticked_time_of(pid);
  const auto exact = exact_cpu_time_of(pid);
  if (!ticked || !exact || *exact <= process.reported_cpu_time) return;

  process.reported = now;
  Duration used = *exact - std::exchange(process.reported_cpu_time, *exact);
  const auto [user, kernel] = *ticked - std::exchange(process.reported_ticks, *ticked);
  if (reports_kernel_time_ && kernel > Duration()) {
    const double in_user_space = seconds_in(user) / seconds_in(user + kernel);
    used = std::chrono::duration_cast<Duration>(used * in_user_space);
  }
  deliver_({now, pid, pid, CpuTimeUsed{used}});
}

Duration CpuTimeTracker::within_limit(Duration time) {
  if (!time_on_cpus_ || time == Duration()) return time;
  // Reading the counters interrupts every running thread.
  if (const Timestamp now = Clock::now(); now >= next_limit_check_) {
    excess_ = std::max(shown_ + time - time_on_cpus_(), Duration()) / period_ * period_;
    next_limit_check_ = now + cpu_time_interval;
  }
  const Duration withheld = std::min(time, excess_);
  excess_ -= withheld;
  shown_ += time - withheld;
  return time - withheld;
}

void CpuTimeTracker::report_past(ThreadId id, std::span<const KernelTimeAccount::Entry> entries,
                                 Timestamp now, const std::shared_ptr<KernelEvidence>& evidence) {
  for (const auto& [when, spent] : entries) {
    const Duration time = within_limit(spent);
    if (time == Duration()) continue;
    deliver_({now, id.pid, id.tid, KernelTime{time, evidence, std::max(now - when, Duration())}});
  }
}

void CpuTimeTracker::report_overdue(pid_t pid, Process& process, Timestamp now) {
  const auto turns = static_cast<int64_t>(std::max<size_t>(probed_threads_, 1));
  const Duration patience = std::min(turns * patience_per_thread, longest_patience);
  for (auto& [tid, thread] : process.threads) {
    report_past({pid, tid}, thread.account.take_spent_until(now - patience), now);
  }
  report_past({pid, process.last_ended}, process.ended_threads.take_spent_until(now), now);
}

void CpuTimeTracker::report_rest(pid_t pid, Process& process, Timestamp now) {
  report_cpu_time(pid, process, now);
  if (process.next_to_read) read_threads(pid, process, now, Timestamp::max());
  read_threads(pid, process, now, Timestamp::max());
  for (auto& [tid, thread] : process.threads) {
    report_past({pid, tid}, thread.account.take_rest(), now);
  }
  report_past({pid, process.last_ended}, process.ended_threads.take_rest(), now);
}

Duration CpuTimeTracker::look_period(Timestamp now) const {
  if (watches_for_filling_) return look_period_beside_faults;
  const Duration wanted =
      std::clamp((now - started_) / enough_looks, period_, most_periods_per_look * period_);
  return std::min(wanted, longest_look_period);
}

// Each thread gets turns in proportion to its time in the kernel.
void CpuTimeTracker::choose_probe_target(Timestamp now) {
  std::optional<ThreadId> chosen;
  double best_claim = 0;
  probed_threads_ = 0;
  for (const auto& [pid, process] : processes_) {
    for (const auto& [tid, thread] : process.threads) {
      const double share = thread.account.recent_share(now);
      if (share < least_share_to_probe) continue;
      ++probed_threads_;
      const double claim = share * seconds_in(now - thread.last_turn);
      if (claim <= best_claim) continue;
      best_claim = claim;
      chosen = {pid, tid};
    }
  }
  if (!chosen) {
    if (probe_) probe_->set_target(std::nullopt);
    watched_.reset();
    return;
  }

  Process& process = processes_.at(chosen->pid);
  Thread& thread = process.threads.at(chosen->tid);
  last_probed_ = thread.last_turn = now;
  // The others may have a twentieth of the ticks that are taken for this thread's.
  double others = process.ended_threads.recent_share(now);
  for (const Thread& each : process.threads | std::views::values) {
    if (&each != &thread) others += each.account.recent_share(now);
  }
  if (!probe_) probe_.emplace(access_);
  if (watches_for_filling_ && (!watched_ || watched_->stat.tid() != chosen->tid)) {
    watched_ = {.stat = {chosen->pid, chosen->tid}};
  }
  probe_->set_target(
      ProbeTarget{*chosen, process.interpreter, thread.stack_pointer, thread.native_sample,
                  20 * others <= thread.account.recent_share(now), look_period(now)});
}

}  // namespace hotline
