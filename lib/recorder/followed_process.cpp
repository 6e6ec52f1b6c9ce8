#include "recorder/followed_process.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "process/command_label.h"
#include "process/environment.h"
#include "process/job_labels.h"
#include "recorder/kernel_entry.h"

namespace hotline {
namespace {

// Enough for a script that runs a shell that runs a launcher, and so on. There must be a limit,
// since a program that keeps forking and exiting has ever more ancestors.
constexpr size_t most_ancestors = 8;

Process with_current_facts(Process process, const ProcDirectory& proc, ProcessFiles& files,
                           ImageStore& images) {
  // An event's name is that of its own time; /proc may be one exec() further.
  const std::string name_from_event = process.name;
  proc.describe(process);
  if (!name_from_event.empty()) process.name = name_from_event;

  process.memory = TargetMemory(std::move(files.memory));
  if (files.root || !process.files) {
    process.files = std::make_shared<const TargetFiles>(std::move(files.root),
                                                        std::move(files.mount_namespace));
  }
  recover_environment(process, proc, images);
  return process;
}

ObservedThread any_thread_of(const Process& process, uint64_t serial) {
  JobLabels place = job_labels_of(process);
  return {.process = {serial, process.pid},
          .command_hash = absl::HashOf(process.executable, process.arguments),
          .labels = {.pid = static_cast<uint32_t>(process.pid),
                     .host = process.host->name(),
                     .job = std::move(place.job),
                     .rank = std::move(place.rank),
                     .command = command_label_of(process.arguments),
                     .job_id = std::move(place.job_id)}};
}

Observation::Kind kind_of(const Sample& sample) {
  if (!sample.off_cpu) return Observation::Kind::Running;
  return sample.weight > 0 ? Observation::Kind::Slept : Observation::Kind::Snapshot;
}

// One event of sleep or of time in the kernel stands for many periods.
Values values_of(uint64_t amount, bool is_one_sample, bool is_on_cpu, const Pipeline& pipeline) {
  const auto weight = static_cast<double>(amount);
  const auto period = static_cast<double>(pipeline.period.count());
  Values values{{is_one_sample ? 1 : std::round(weight / period), weight}};
  // If the sampled event is not time, attribution corrects one of the two.
  if (is_on_cpu && pipeline.has_cpu_time_column) values.extra[Observation::cpu_time_index] = weight;
  return values;
}

Touch touch_of(const SideSample& fault) {
  Touch touch{Touch::Kind::AnyFault, fault.address, fault.dropped_before,
              fault.sample.registers.pc(), fault.run_bytes};
  if (fault.kind == SideSample::Kind::SpacedFault) touch.kind = Touch::Kind::SpacedFault;
  if (fault.kind == SideSample::Kind::BoundaryFault) touch.kind = Touch::Kind::BoundaryFault;
  if (fault.kind == SideSample::Kind::FaultRun) touch.kind = Touch::Kind::FaultRun;
  return touch;
}

// It is exiting, or it is a thread that the kernel runs for the process, as for io_uring.
bool has_no_user_stack(const Sample& sample, Pipeline& pipeline) {
  return std::ranges::any_of(sample.kernel_frames, [&](Address pc) {
    const SharedCall call = pipeline.symbolizer.kernel_call(pc);
    return call->name == "do_exit" || call->name.starts_with("ret_from_fork");
  });
}

}  // namespace

FollowedProcess::FollowedProcess(Pipeline& pipeline, Process known, ProcessFiles files,
                                 JitTracker jit)
    : pipeline_(pipeline),
      stat_(std::move(files.stat)),
      proc_(std::move(files.proc), pipeline.access, known.pid),
      process_(with_current_facts(std::move(known), proc_, files, pipeline.images)),
      jit_(std::move(jit)),
      threads_{{process_.pid, process_.name}},
      usage_(pipeline.host, proc_, allotted_cpus_of(process_)),
      interner_(process_, pipeline.style, pipeline.frames, pipeline.stacks),
      any_thread_(any_thread_of(process_, ++pipeline.processes_followed)) {
  pipeline_.attribution.process_started(any_thread_.process);
}

void FollowedProcess::set_parent(const FollowedProcess& parent) {
  std::vector<ProcessId>& ancestors = any_thread_.ancestors;
  ancestors = parent.any_thread_.ancestors;
  ancestors.insert(ancestors.begin(), parent.any_thread_.process);
  if (ancestors.size() > most_ancestors) ancestors.pop_back();
}

void FollowedProcess::set_previous_program(const FollowedProcess& previous) {
  any_thread_.ancestors = previous.any_thread_.ancestors;
}

bool FollowedProcess::has_exited() const { return hotline::has_exited(stat_); }

std::optional<std::string> FollowedProcess::next_program() const {
  if (!proc_.shows_another_program(process_)) return {};
  const auto threads = proc_.threads();
  const auto first = threads.find(process_.pid);
  return first != threads.end() ? first->second : process_.name;
}

void FollowedProcess::read_current_state() {
  state_read_ = pipeline_.host.now();
  if (auto threads = proc_.threads(); !threads.empty()) threads_ = std::move(threads);
  observed_threads_.clear();
  for (const Mapping& mapping : proc_.code_mappings()) map_code(mapping);
}

void FollowedProcess::map_code(const Mapping& mapping) {
  const auto [region, valid_from] = pipeline_.images.code_of(process_, proc_, mapping);
  const bool is_known = process_.code.has_mapping(region);
  // A file that has just changed may have been another build for a while, so even a mapping that we
  // know is added again, to get its names only from the time of that change.
  if (!is_known || valid_from != Timestamp()) {
    process_.code.add_from(valid_from, region, mapping.offset);
  }
  if (is_known) return;

  repeats_.clear();
  jit_.mapped(process_, region);
  if (!region.image) return;
  for (const auto& runtime : pipeline_.runtimes) {
    runtime->mapped(process_, region, jit_, *pipeline_.sampler);
  }
}

void FollowedProcess::rename_thread(pid_t tid, const std::string& name) {
  threads_[tid] = name;
  ++names_version_;
  if (tid != process_.pid) return;
  process_.name = name;
  repeats_.clear();
}

void FollowedProcess::end_thread(pid_t tid, Timestamp time) {
  if (threads_.contains(tid)) last_ended_thread_ = observed_thread(tid);
  threads_.erase(tid);
  observed_threads_.erase(tid);
  walker_.forget_thread(tid);
  repeats_.forget_thread(tid);
  pipeline_.attribution.thread_ended(any_thread_.process, tid, time);
}

// With observe(), this is a sample's whole journey.
void FollowedProcess::add_sample(const Event& event) {
  add_main_task_snapshots_before(event.time);
  has_new_samples_ = true;
  const auto& sample = std::get<Sample>(event.what);
  advance_to(event.time);
  if (const RepeatedSamples::Known* const known = find_repeated(event)) {
    pipeline_.markers.count({}, /*outran_copy=*/false, sample.weight);
    return observe(event, *known);
  }
  // A sample may lack registers. Its user stack is then unknown, unless there is none.
  CallStack calls{.truncated = sample.registers.empty() && !has_no_user_stack(sample, pipeline_)};

  // Registers and stack bytes become return addresses.
  std::optional<UnwoundSample> unwound = walker_.unwind(event);
  if (unwound) {
    unwound->stands_for_time = sample.off_cpu || pipeline_.event.tracks_time();
    // Addresses become functions and lines, which the runtimes may rename in describe().
    calls = name_frames(unwound->walk);
    // Each language runtime adds its own frames, such as Python's, and hides its machinery.
    for (const auto& runtime : pipeline_.runtimes) runtime->weave(process_, *unwound, calls);
  }
  pipeline_.markers.count(calls, unwound && unwound->outran_its_copy(), sample.weight);
  if (!calls.awaiting_tasks.empty()) {
    for (auto& [share, task] : task_shares_.divide(event, calls)) {
      observe(share, intern(share, std::move(task)));
    }
    return;
  }
  const Address suspended = calls.suspended_from;
  RepeatedSamples::Known known = intern(event, std::move(calls));
  observe(event, known);
  if (suspended) repeats_.add(event, unwound->walk, suspended, std::move(known));
}

const RepeatedSamples::Known* FollowedProcess::find_repeated(const Event& event) {
  const auto walk = [this](const Registers& registers, Bytes stack,
                           Unwinder::Rules rules) -> const NativeStack& {
    return pipeline_.unwinder.walk(process_, registers, stack, rules);
  };
  return repeats_.find(event, process_.code.version(), walk);
}

RepeatedSamples::Known FollowedProcess::intern(const Event& event, CallStack calls) {
  const auto& sample = std::get<Sample>(event.what);
  add_kernel_frames(sample, calls);
  RepeatedSamples::Known known{interner_.intern(calls)};
  if (!sample.off_cpu) known.loops = HotLoops::places_of(calls, known.stack);
  return known;
}

void FollowedProcess::observe(const Event& event, const RepeatedSamples::Known& known) {
  const auto& sample = std::get<Sample>(event.what);
  pipeline_.loops.count(process_, sample.registers, known.loops, pipeline_.profile.loops());
  // Attribution may put the stack under another thread's. Then it hands the observation to
  // `pipeline_.profile`, which counts it by stack, thread and time.
  pipeline_.attribution.add(
      {.time = event.time,
       .thread = observed_thread(event.tid),
       .stack = known.stack,
       .values = values_of(sample.weight, !sample.off_cpu, !sample.off_cpu, pipeline_),
       .kind = kind_of(sample)});
}

void FollowedProcess::add_side_sample(const Event& event, const SideSample& side) {
  if (!SideSample::has_stack(side.kind)) {
    static const SharedCall unplaced = marker_call(markers::unplaced);
    const bool is_run = side.kind == SideSample::Kind::FaultRun;
    return pipeline_.memory.add({.time = is_run ? side.run_began : event.time,
                                 .thread = observed_thread(event.tid),
                                 .stack = interner_.intern({.frames = {{unplaced}}}),
                                 .touch = touch_of(side)});
  }
  advance_to(event.time);
  const bool is_event = side.kind == SideSample::Kind::Event;
  CallStack calls = stack_of(event, side.sample,
                             is_event && pipeline_.further_events.at(side.index)->tracks_time());
  add_kernel_frames(side.sample, calls);
  Observation observation{.time = event.time,
                          .thread = observed_thread(event.tid),
                          .stack = interner_.intern(calls),
                          .is_side = true};
  if (is_event) {
    const size_t column = (pipeline_.has_cpu_time_column ? 1 : 0) + 2 * size_t{side.index};
    observation.values.extra.at(column) = static_cast<double>(side.sample.weight);
    observation.values.extra.at(column + 1) = 1;
  } else {
    observation.touch = touch_of(side);
    pipeline_.memory_scanner.note_fault(any_thread_.process, *observation.touch);
  }
  pipeline_.attribution.add(std::move(observation));
}

MemorySubject FollowedProcess::as_memory_subject() {
  return {&proc_, {observed_thread(process_.pid), interner_.intern({})}, predates_recording_};
}

void FollowedProcess::add_kernel_time(const Event& event, const KernelTime& kernel) {
  static const SharedCall marker = marker_call(markers::kernel);
  CallStack calls;
  if (kernel.evidence) {
    advance_to(event.time);
    calls = stack_that_entered_kernel(pipeline_, process_, *kernel.evidence, [&](Sample sample) {
      return whole_stack_of(event, std::move(sample));
    });
  }
  const bool is_in_system_call = !calls.frames.empty() && !kernel.evidence->fault;
  calls.frames.push_back({marker});
  // A stack must be joined with the line that waited when it was seen, however old its time is.
  const Duration age = kernel.evidence ? kernel.age : Duration();
  Observation observation{.time = event.time - kernel.age + age,
                          .thread = observed_thread(event.tid),
                          .stack = interner_.intern(calls),
                          .values = values_of(kernel.time.count(), false, true, pipeline_),
                          .is_kernel_time = true,
                          .age = age};
  if (pipeline_.options.sampler.memory && is_in_system_call && age == Duration()) {
    Observation sighting = observation;
    sighting.is_side = true;
    sighting.touch = {Touch::Kind::SystemCall};
    pipeline_.attribution.add(std::move(sighting));
  }
  if (kernel.time > Duration()) pipeline_.attribution.add(std::move(observation));
}

void FollowedProcess::add_cpu_time(Timestamp time, Duration used) {
  pipeline_.attribution.cpu_time_used(any_thread_.process, time, used);
}

CallStack FollowedProcess::stack_of(const Event& event, Sample sample, bool stands_for_time) {
  const Event sampled{event.time, event.pid, event.tid, std::move(sample)};
  std::optional<UnwoundSample> unwound = walker_.unwind(sampled);
  if (!unwound) return {.truncated = true};
  unwound->stands_for_time = stands_for_time;
  CallStack calls = name_frames(unwound->walk);
  for (const auto& runtime : pipeline_.runtimes) runtime->weave(process_, *unwound, calls);
  return calls;
}

// Empty if any part of it is in doubt.
CallStack FollowedProcess::whole_stack_of(const Event& event, Sample sample) {
  CallStack calls = stack_of(event, std::move(sample), /*stands_for_time=*/true);
  return calls.truncated || calls.marker_cause != nullptr ? CallStack() : std::move(calls);
}

CallStack FollowedProcess::name_frames(const NativeStack& native) {
  CallStack calls{.truncated = native.end != NativeStack::End::EntryPoint};
  calls.frames.reserve(2 * native.frames.size());
  for (const NativeFrame& frame : native.frames | std::views::reverse) {
    for (const SharedCall& call :
         pipeline_.symbolizer.user_calls(process_, frame.region, frame.pc)) {
      calls.frames.push_back({call, frame.pc, frame.stack});
    }
  }
  return calls;
}

void FollowedProcess::add_kernel_frames(const Sample& sample, CallStack& calls) {
  static const SharedCall off_cpu = marker_call(markers::off_cpu);
  for (const Address pc : sample.kernel_frames | std::views::reverse) {
    calls.frames.push_back({pipeline_.symbolizer.kernel_call(pc)});
  }
  if (sample.off_cpu) calls.frames.push_back({off_cpu});
}

// The kernel's name stands if the program has set it, unless that was only to the first 15 bytes of
// the runtime's.
std::string FollowedProcess::thread_name(pid_t tid, const std::string& in_kernel) const {
  if (tid == process_.pid) return in_kernel;
  for (const auto& runtime : pipeline_.runtimes) {
    const auto name = runtime->thread_name(process_, tid).value_or("");
    if (!name.empty() && (in_kernel == process_.name || name.starts_with(in_kernel))) return name;
  }
  return in_kernel;
}

std::shared_ptr<const ObservedThread> FollowedProcess::observed_thread(pid_t tid) {
  const auto known = observed_threads_.find(tid);
  if (known != observed_threads_.end() && known->second.names_version == names_version_) {
    return known->second.thread;
  }
  const auto live = threads_.find(tid);
  if (live == threads_.end() && last_ended_thread_ && last_ended_thread_->tid() == tid) {
    return last_ended_thread_;
  }
  const std::string name = thread_name(tid, live != threads_.end() ? live->second : process_.name);
  if (known != observed_threads_.end() && known->second.thread->labels.thread == name) {
    known->second.names_version = names_version_;
    return known->second.thread;
  }

  auto thread = std::make_shared<ObservedThread>(any_thread_);
  thread->labels.tid = tid;
  thread->labels.thread = name;
  if (live != threads_.end()) observed_threads_[tid] = {thread, names_version_};
  return thread;
}

void FollowedProcess::end_batch() {
  ++names_version_;
  if (jit_version_ != jit_.version()) pipeline_.last_change = pipeline_.host.now();
  jit_version_ = jit_.version();

  if (!std::exchange(has_new_samples_, false) || !pipeline_.options.meanwhile) return;
  for (const auto& runtime : pipeline_.runtimes) {
    if (auto sample = runtime->read_waiting_main_task(process_)) {
      pipeline_.last_fleeting_read = pipeline_.host.now();
      main_task_snapshots_.push_back(
          {pipeline_.last_fleeting_read, process_.pid, no_thread, std::move(*sample)});
    }
  }
}

// These were read ahead of the events, and have waited for their turn.
void FollowedProcess::add_main_task_snapshots_before(Timestamp time) {
  while (!main_task_snapshots_.empty() && main_task_snapshots_.front().time < time) {
    const Event snapshot = std::move(main_task_snapshots_.front());
    main_task_snapshots_.pop_front();
    add_sample(snapshot);
  }
}

void FollowedProcess::give_late_names() {
  jit_.catch_up(process_);
  interner_.give_late_names(pipeline_.symbolizer);
  repeats_.clear();
}

void FollowedProcess::end() {
  give_late_names();
  pipeline_.profile.add_usage(labels(), usage_.so_far());
  pipeline_.attribution.process_ended(any_thread_.process);
  pipeline_.advice.add_all(jit_.advice());
  for (const auto& runtime : pipeline_.runtimes) runtime->ended(process_, *pipeline_.sampler);
}

}  // namespace hotline
