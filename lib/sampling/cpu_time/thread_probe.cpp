#include "sampling/cpu_time/thread_probe.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>

#include "sampling/rings/stack_keeper.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

// If a look begins this soon after a tick, that tick's interrupt has led straight to it.
constexpr Duration longest_wake_up = 150us;
// Two looks that come on time are at most this far apart.
constexpr Duration short_time = 500us;
// With so many faults in that time, the thread has had little time for anything else.
constexpr uint64_t many_faults = 8;
constexpr size_t most_places = 4096;
// How much deeper than at its last sample a thread may be.
constexpr size_t stack_margin = 16 << 10;

rusage own_usage() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage;
}

// Whether the thread whose CPU we took at `start` has run none of its own code since. If it was in
// mmap() or munmap(), our read of its memory has waited for its lock, and it got its CPU back. It
// woke us from within that call, and gave way either at once or only at the end of its time slice.
bool has_held_thread(Timestamp start, const rusage& at_start, bool is_alone) {
  constexpr Duration shortest_time_slice = 1ms;
  const rusage now = own_usage();
  if (now.ru_nivcsw != at_start.ru_nivcsw) return false;
  return now.ru_nvcsw == at_start.ru_nvcsw ||
         (is_alone && Clock::now() - start < shortest_time_slice);
}

// For a thread that has had no sample.
Address some_address_in_stack_of(pid_t tid) {
  constexpr size_t below_descriptor = 4096;
  const Address descriptor = address_in_descriptor_of(tid);
  return descriptor ? descriptor - below_descriptor : Address();
}

size_t hash_of_place(const InterpreterStack& stack) {
  size_t hash = 0;
  for (const InterpreterFrame& frame : stack.frames) {
    hash = absl::HashOf(hash, frame.code, frame.instruction);
  }
  return hash;
}

// Keeps only the words that are the same in both copies. The others become zero.
void clear_changed_words(const StackBytes& before, StackBytes& after) {
  for (size_t at = 0; at + sizeof(uint64_t) <= after.bytes.size(); at += sizeof(uint64_t)) {
    if (load<uint64_t>(before.bytes, after.start + at - before.start) !=
        load<uint64_t>(after.bytes, at)) {
      std::fill_n(&after.bytes[at], sizeof(uint64_t), std::byte());
    }
  }
}

}  // namespace

ThreadProbe::ThreadProbe(Access& access, ProbeTarget target, TickSchedule ticks)
    : target_(std::move(target)),
      ticks_(ticks),
      stat_(target_.id.pid, target_.id.tid),
      faults_(FaultSampler::open(access, target_.id.tid)) {
  if (target_.interpreter) {
    interpreter_.emplace(target_.id.pid, *target_.interpreter);
    memory_ = target_.interpreter->memory;
  } else if (auto files = access.open_process(target_.id.pid)) {
    memory_ = TargetMemory(std::move(files->memory));
  }
}

bool ThreadProbe::serves(const ProbeTarget& target) const {
  return target.id.tid == target_.id.tid && target.interpreter == target_.interpreter &&
         !memory_.is_gone(target.stack_pointer);
}

std::optional<int> ThreadProbe::cpu() const {
  return last_ ? std::optional(last_->thread.cpu) : std::nullopt;
}

std::optional<Event> ThreadProbe::look() {
  const Timestamp now = Clock::now();
  const rusage usage = own_usage();
  const std::optional<TickedTime> process = ticked_time_of(target_.id.pid);
  std::optional<TaskStat> thread = stat_.read();
  const std::optional<Look> before = std::exchange(last_, std::nullopt);
  if (!process || !thread || !thread->is_runnable) return std::nullopt;

  Look& after = last_.emplace(Look{now, *process, std::move(*thread)});
  const bool is_hit = before && was_in_kernel(*before, after);
  if (is_hit || !is_prompt(after)) read_stack(after);
  const bool is_exact =
      has_interrupted_thread(after) && has_held_thread(now, usage, target_.is_alone);

  std::optional<KernelEvidence> evidence =
      is_hit ? evidence_of(*before, after, is_exact) : std::nullopt;
  if (faults_) {
    faults_->take();
    faults_->arm();
  }
  if (!evidence) return std::nullopt;
  return Event{
      now, target_.id.pid, target_.id.tid,
      KernelTime{after.thread.kernel_time, std::make_shared<KernelEvidence>(std::move(*evidence))}};
}

bool ThreadProbe::is_prompt(const Look& look) const {
  return look.time - ticks_.last_at(look.time) < longest_wake_up;
}

bool ThreadProbe::has_interrupted_thread(const Look& look) const {
  return is_prompt(look) && look.thread.cpu == ::sched_getcpu();
}

void ThreadProbe::read_stack(Look& look) {
  if (interpreter_) {
    Sample still{.off_cpu = true};  // One read will do, as for a sleeping thread.
    const auto [pid, tid] = target_.id;
    if (!target_.stack_pointer && tid != pid) target_.stack_pointer = some_address_in_stack_of(tid);
    still.registers.set(arch::stack_pointer, target_.stack_pointer.value());
    interpreter_->read(tid, look.time, still);
    look.interpreter = std::move(still.interpreter);
  }
  if (!look.interpreter.frames.empty() || !target_.native_sample) return;

  // The margin may reach beyond the stack's mapping.
  for (const size_t margin : {stack_margin, size_t{0}}) {
    auto& [start, bytes] = look.stack;
    start = target_.native_sample->registers.sp() - margin;
    bytes.resize(margin + target_.native_sample->stack.size());
    bytes.resize(memory_.read_some(start, bytes));
    if (bytes.size() > margin) break;
  }
}

// The process's time shows every tick, but not whose it was. The thread's own time moves in steps
// of 10 ms, so it shows only some.
bool ThreadProbe::was_in_kernel(const Look& before, const Look& after) const {
  const auto [user, kernel] = after.process - before.process;
  const auto ticks = (ticks_.last_at(after.time) - ticks_.last_at(before.time)) / ticks_.interval;
  // A CPU without ticks (nohz_full) times each stay in the kernel instead.
  if (ticks == 0 || 2 * kernel < std::min(after.time - before.time, ticks_.interval)) return false;
  // Of several ticks, the last must have found the thread in the kernel. Only all of them show
  // that.
  if (ticks > 1 && (user > Duration() || kernel < ticks * ticks_.interval)) return false;
  // If no tick found any thread in user space, none did one that we have just taken the CPU from.
  const bool was_running = ticks == 1 && has_interrupted_thread(after);
  return target_.is_alone || (was_running && user == Duration()) ||
         after.thread.kernel_time > before.thread.kernel_time;
}

// Whether a second look that is not exact shows where the thread was at the tick. In a fast loop,
// two looks that are far apart can find the same instruction by chance. So that must be one at
// which an exact look has found the thread in the kernel.
bool ThreadProbe::stood_still(const Look& before, const Look& after) const {
  const size_t place = hash_of_place(after.interpreter);
  return place == hash_of_place(before.interpreter) &&
         before.stack.bytes.empty() == after.stack.bytes.empty() &&
         (after.time - before.time <= short_time || places_in_kernel_.contains(place));
}

std::optional<KernelEvidence> ThreadProbe::evidence_of(const Look& before, const Look& after,
                                                       bool is_exact) {
  if (!is_exact && !stood_still(before, after)) return std::nullopt;
  if (is_exact && places_in_kernel_.size() < most_places) {
    places_in_kernel_.insert(hash_of_place(after.interpreter));
  }

  KernelEvidence evidence{.interpreter = after.interpreter};
  std::optional<Event> fault = faults_ ? faults_->take() : std::nullopt;
  const bool only_faults = fault && after.time - before.time <= short_time &&
                           after.thread.faults - before.thread.faults >= many_faults;
  // Any other fault counts only if the stack bears it out.
  if (fault && (only_faults || !after.stack.bytes.empty() || !after.interpreter.frames.empty())) {
    evidence.fault = std::get<Sample>(std::move(fault->what));
    if (interpreter_) interpreter_->read(fault->tid, fault->time, *evidence.fault);
  }
  if (!after.stack.bytes.empty() && !only_faults) {
    evidence.stack = after.stack;
    if (!is_exact) clear_changed_words(before.stack, evidence.stack);
    evidence.earlier = *target_.native_sample;
  }
  if (!evidence.fault && !evidence.earlier && evidence.interpreter.frames.empty()) return {};
  return evidence;
}

}  // namespace hotline
