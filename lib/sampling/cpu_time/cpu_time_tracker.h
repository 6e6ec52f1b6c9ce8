#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sampling/cpu_time/cpu_clocks.h"
#include "sampling/cpu_time/kernel_time_account.h"
#include "sampling/cpu_time/probe_thread.h"
#include "sampling/sampler.h"

namespace hotline {

// Reports the CPU time that samples do not show, from the scheduler's own accounts:
//
// - KernelTime, where samples leave the kernel out. Threads that spend much time there take turns
//   with the ProbeThread, and each time that it finds one in the kernel, that stack gets a share of
//   the thread's time there.
// - CpuTimeUsed, where the sampled event is not time.
//
// Its only cost for a process that stays out of the kernel is to read two clocks now and then.
class CpuTimeTracker {
 public:
  static bool is_needed(const SamplerSetup& setup);

  CpuTimeTracker(Access& access, const SamplerSetup& setup, std::function<bool(pid_t)> is_followed,
                 std::function<void(Event)> deliver);

  // Holds samples and KernelTime to what `time_on_cpus` gives for all threads together, so that no
  // moment counts twice. Ticks can overrate the kernel's share on a crowded CPU. And the scheduler
  // starts a thread's clock when it wakes the thread, whose sleep lasts until it is on a CPU.
  void limit_to(std::function<Duration()> time_on_cpus) { time_on_cpus_ = std::move(time_on_cpus); }

  // Has the probe look at once when a thread seems to fill memory within a system call, as it has
  // faults that are not its own code's. Each find is reported, even if it gets no time.
  void watch_for_filling() { watches_for_filling_ = true; }
  // A sample has just shown that the thread's own code takes faults.
  void note_own_fault(const Event& event, bool is_one_of_many);
  // When poll() must be called again for that.
  Timestamp next_watch() const { return watched_ ? watched_->next_count : Timestamp::max(); }

  // For a thread that was running before it was followed.
  void attach(ThreadId id);
  // `watch` is null once the process has no interpreter.
  void set_interpreter(pid_t pid, std::shared_ptr<const InterpreterWatch> watch);

  // What the probe has found. Sort these among the other events.
  std::vector<Event> take_hits() { return probe_ ? probe_->take_hits() : std::vector<Event>(); }
  // Must see each event in time order, just before it is delivered. It turns a hit into the time
  // that it stands for, and returns false if that is none.
  bool accept(Event& event);
  // Reads the accounts if that is due.
  void poll(Timestamp now);
  // Between two calls of poll().
  Duration longest_pause(Timestamp now) const;
  // Reports all that is left.
  void finish(Timestamp now);

 private:
  struct Thread {
    KernelTimeAccount account;
    Duration kernel_time{};  // By the scheduler's account, like the next.
    Duration user_time{};    // At the last reading.
    Duration sampled{};      // With the user time from before the recording.
    Duration unsampled{};    // See note_unsampled_time().
    Address stack_pointer;
    std::shared_ptr<const Sample> native_sample;
    Timestamp last_turn;  // With the probe.
  };
  struct Process {
    KernelTimeAccount ended_threads;  // What they have spent since they were last read.
    std::map<pid_t, Thread> threads;
    std::shared_ptr<const InterpreterWatch> interpreter;
    pid_t last_ended = 0;
    Duration kernel_time_of_threads{};  // The sum of their `kernel_time`, with ended ones.
    Duration kernel_time_when_read{};   // By its ticks, when the threads were last read.
    // While a pass over its threads is unfinished: the next one, and the process's time before it.
    std::optional<pid_t> next_to_read;
    Duration kernel_time_before_pass{};

    // When CpuTimeUsed was last reported.
    Timestamp reported;
    TickedTime reported_ticks;
    Duration reported_cpu_time{};
  };
  struct Watched {
    TaskStatFile stat;
    std::optional<uint64_t> explained_faults;  // Nothing if a sample has come since the last count.
    Timestamp next_count;
  };

  Thread& add(ThreadId id, Timestamp now, bool is_new);
  void note_sample(const Event& event, const Sample& sample);
  bool accept_hit(const Event& event, KernelTime& hit);
  void note_unsampled_time(Thread& thread, const TaskStat& stat) const;
  static Duration note_kernel_time(Process& process, Thread& thread, Duration total, Timestamp now);
  void end_thread(ThreadId id, Timestamp now);
  void read_threads(pid_t pid, Process& process, Timestamp now, Timestamp deadline);
  void report_cpu_time(pid_t pid, Process& process, Timestamp now);
  Duration within_limit(Duration time);
  void report_past(ThreadId id, std::span<const KernelTimeAccount::Entry> entries, Timestamp now,
                   const std::shared_ptr<KernelEvidence>& evidence = nullptr);
  void report_overdue(pid_t pid, Process& process, Timestamp now);
  void report_rest(pid_t pid, Process& process, Timestamp now);
  Duration look_period(Timestamp now) const;
  void choose_probe_target(Timestamp now);
  void count_faults(Watched& watched, Timestamp now);

  Access& access_;
  const Duration period_;
  const Timestamp started_ = Clock::now();
  const bool reports_kernel_time_;
  const bool reports_cpu_time_;
  const std::function<bool(pid_t)> is_followed_;
  const std::function<void(Event)> deliver_;

  std::map<pid_t, Process> processes_;
  Timestamp next_poll_;
  std::optional<ProbeThread> probe_;  // Started when it is first needed.
  size_t probed_threads_ = 0;         // How many take turns.
  Timestamp last_probed_ = started_;
  bool watches_for_filling_ = false;
  std::optional<Watched> watched_;  // The probe's target.

  std::function<Duration()> time_on_cpus_;  // Empty without a limit.
  bool has_lost_samples_ = false;
  Timestamp next_limit_check_;
  Duration shown_{};   // By samples and KernelTime together.
  Duration excess_{};  // Over the limit. It is withheld from the next KernelTime.
};

}  // namespace hotline
