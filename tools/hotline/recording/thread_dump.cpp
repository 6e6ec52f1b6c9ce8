#include "tools/hotline/recording/thread_dump.h"

#include <algorithm>
#include <map>

#include "access/process_status.h"
#include "access/task_stat.h"
#include "profile/operations/rewrite.h"
#include "profile/ownership/ownership.h"
#include "report/threads/dump.h"
#include "sampling/counters/machine.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/recording/recording_session.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

// A dump is a recording that ends as soon as every thread has a sample. The rate is high because a
// rank that polls on a crowded CPU is in the kernel, and so cannot be sampled, nearly all the time.
constexpr uint32_t dump_frequency = 3999;
constexpr Duration dump_tick = 2ms;
// After so many samples with the same gap, a thread is not going to give one without.
constexpr double samples_to_accept_a_gap = 200;
// A thread that gets no CPU gives no sample.
constexpr Duration longest_dump = 600ms;

enum class Completeness : uint8_t { None, Partial, Whole };

struct BestSample {
  Profile::Key key{};
  Completeness completeness = Completeness::None;
  double samples = 0;
};

// Time in the kernel is often placed by Python's frames alone, without the call that entered it.
bool lacks_native_call(const Profile& profile, StackId stack) {
  if (stack == StackId::Empty || profile.caller_of(stack) == StackId::Empty) return false;
  return is_marker(profile.frame(profile.leaf_of(stack)), markers::kernel) &&
         profile.frame(profile.leaf_of(profile.caller_of(stack))).kind == FrameKind::Interpreted;
}

// Of a thread's most complete stacks, the one in which it was found most often.
std::map<pid_t, BestSample> best_samples(const Profile& profile) {
  const std::vector<bool> has_code = stacks_through(profile, can_be_mine);
  const std::vector<bool> has_gap = stacks_through(profile, [](const Frame& frame) {
    return is_marker(frame, markers::truncated) || is_marker(frame, markers::unknown_python_caller);
  });
  std::map<pid_t, BestSample> threads;
  for (const auto& [stack, labels, cost] : profile.entries()) {
    using enum Completeness;
    const auto id = static_cast<size_t>(stack);
    const Completeness with_code =
        has_gap[id] || lacks_native_call(profile, stack) ? Partial : Whole;
    const BestSample next{{stack, labels}, has_code[id] ? with_code : None, cost.samples};
    BestSample& best = threads[static_cast<pid_t>(profile.labels(labels).tid)];
    if (std::pair(next.completeness, next.samples) > std::pair(best.completeness, best.samples)) {
      best = next;
    }
  }
  return threads;
}

// The live threads, each with its process.
std::map<pid_t, pid_t> threads_in(const Recorder& recorder) {
  std::map<pid_t, pid_t> threads;
  for (const pid_t pid : recorder.processes()) {
    for (const pid_t tid : threads_of(pid)) threads[tid] = pid;
  }
  return threads;
}

bool is_done(const Profile& profile, const std::map<pid_t, pid_t>& threads, Duration waited) {
  std::map<pid_t, BestSample> best = best_samples(profile);
  return waited > longest_dump || std::ranges::all_of(threads, [&](const auto& thread) {
           const BestSample& sample = best[thread.first];
           return sample.completeness == Completeness::Whole ||
                  (sample.completeness == Completeness::Partial &&
                   sample.samples >= samples_to_accept_a_gap) ||
                  is_exiting_or_gone(thread.second, thread.first);
         });
}

// For a thread that got no CPU all the while.
void add_without_stack(pid_t pid, pid_t tid, const Profile& recorded, Profile& dump) {
  const std::optional<TaskStat> stat = read_thread_stat(pid, tid);
  const auto process = std::ranges::find(recorded.processes, static_cast<uint32_t>(pid),
                                         [](const auto& each) { return each.first.pid; });
  if (!stat || stat->exited || process == recorded.processes.end()) return;
  Labels labels = process->first;
  labels.tid = tid;
  labels.thread = stat->name;
  StackId stack = StackId::Empty;
  const auto push = [&](const Frame& frame) { stack = dump.extend(stack, dump.intern(frame)); };
  push({.name = stat->name, .kind = FrameKind::Root});
  push(marker_frame(markers::truncated));
  if (!stat->is_runnable) push(marker_frame(markers::off_cpu));
  dump.add(stack, dump.intern(labels), {1, 1});
}

Profile one_sample_each(const Profile& recorded, const std::map<pid_t, pid_t>& threads) {
  Profile dump;
  dump.sources = recorded.sources;
  dump.metadata = {.event = std::string(dump_event),
                   .unit = "count",
                   .start = recorded.metadata.start + recorded.metadata.duration};
  StackCopier copier(recorded, dump);
  const std::map<pid_t, BestSample> best = best_samples(recorded);
  for (const auto& [tid, pid] : threads) {
    if (const auto found = best.find(tid); found != best.end()) {
      const auto [stack, labels] = found->second.key;
      dump.add(copier.copy(stack), copier.copy(labels), {1, 1});
    } else {
      add_without_stack(pid, tid, recorded, dump);
    }
  }
  return dump;
}

}  // namespace

Result<Profile> dump_threads(RecordOptions options) {
  // Loading BPF, or the names of the kernel's functions, would take longer than all the rest.
  options.recorder.sampler = {.event = "cpu-clock",
                              .frequency = std::min(dump_frequency, read_max_frequency()),
                              .kind = SamplerKind::Perf,
                              .wall = true,
                              .wants_kernel = false,
                              .latency = dump_tick};
  options.recorder.joins_stacks = false;
  options.recorder.explains_markers = false;  // Most are in samples that the dump leaves out.
  const auto attached = attach_recorder(options);
  if (!attached) return attached.error();
  Recorder& recorder = **attached;

  const std::map<pid_t, pid_t> threads = threads_in(recorder);
  const Timestamp start = Clock::now();
  Profile recorded;
  do {
    recorder.run_for(dump_tick);
    recorded = recorder.profile_so_far();
  } while (!is_done(recorded, threads, Clock::now() - start));
  recorder.finish();
  Profile dump = one_sample_each(recorder.take_profile(), threads);
  std::ranges::for_each(recorder.advice(), print_advice);
  return dump;
}

}  // namespace hotline
