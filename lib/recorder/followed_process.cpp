#include "recorder/followed_process.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace hotline {
namespace {

Process with_current_facts(Process process, const ProcDirectory& proc, ProcessFiles& files) {
  // An event's name is that of its own time; /proc may be one exec() further.
  const std::string name_from_event = process.name;
  proc.describe(process);
  if (!name_from_event.empty()) process.name = name_from_event;

  process.memory = TargetMemory(std::move(files.memory));
  if (files.root || !process.files) {
    process.files = std::make_shared<const TargetFiles>(std::move(files.root),
                                                        std::move(files.mount_namespace));
  }
  return process;
}

bool meets_unclaimed_code(const NativeStack& stack) {
  return std::ranges::any_of(stack.frames, [](const NativeFrame& frame) {
    return frame.region == nullptr || frame.region->origin == CodeRegion::Origin::Anonymous;
  });
}

}  // namespace

FollowedProcess::FollowedProcess(Pipeline& pipeline, Process known, ProcessFiles files,
                                 JitTracker jit)
    : pipeline_(pipeline),
      pidfd_(std::move(files.pidfd)),
      proc_(std::move(files.proc), pipeline.access, known.pid),
      process_(with_current_facts(std::move(known), proc_, files)),
      jit_(std::move(jit)),
      threads_{{process_.pid, process_.name}},
      pools_(pipeline.open.keeps_internals),
      stacks_(process_, pipeline.open) {}

bool FollowedProcess::has_exited() const { return hotline::has_exited(pidfd_); }

std::optional<std::string> FollowedProcess::next_program() const {
  if (!proc_.shows_another_program(process_)) return {};
  const auto threads = proc_.threads();
  const auto first = threads.find(process_.pid);
  return first != threads.end() ? first->second : process_.name;
}

void FollowedProcess::read_current_state() {
  state_read_ = pipeline_.host.now();
  if (auto threads = proc_.threads(); !threads.empty()) threads_ = std::move(threads);
  for (const Mapping& mapping : proc_.code_mappings()) map_code(mapping);
}

void FollowedProcess::map_code(const Mapping& mapping) {
  const auto [region, valid_from] = pipeline_.images.code_of(process_, proc_, mapping);
  const bool is_known = process_.code.has_mapping(region);
  // A known image may be valid from a later time now, if another build has had its turn.
  if (!is_known || valid_from != Timestamp()) {
    process_.code.add_from(valid_from, region, mapping.offset);
  }
  if (is_known) return;

  jit_.mapped(process_, region);
  if (!region.image) return;
  for (const auto& runtime : pipeline_.runtimes) {
    runtime->mapped(process_, region, jit_, *pipeline_.sampler);
  }
}

void FollowedProcess::rename_thread(pid_t tid, const std::string& name) {
  threads_[tid] = name;
  if (tid != process_.pid || name == process_.name) return;
  stacks_.settle(pipeline_.symbolizer);
  process_.name = name;
}

void FollowedProcess::end_thread(pid_t tid) {
  threads_.erase(tid);
  pools_.forget(tid);
}

CallStack FollowedProcess::user_stack(const Event& event) {
  const auto& sample = std::get<Sample>(event.what);
  if (sample.registers.empty()) {
    CallStack stack{.truncated = sample.off_cpu};
    pipeline_.markers.count(stack, NativeStack::End::NoRule, sample.weight);
    return stack;
  }

  advance_to(event.time);
  const NativeStack* native = &pipeline_.unwinder.walk(process_, sample.registers, sample.stack);
  if (meets_unclaimed_code(*native) && jit_.look_again(process_, event.time)) {
    native = &pipeline_.unwinder.walk(process_, sample.registers, sample.stack);
  }
  // Until exec() returns, the registers are the old program's. A PMU's first periods are so short
  // that about ten samples of every launch fall there.
  has_met_code_ |= native->frames.front().region != nullptr;
  if (!has_met_code_ && !sample.kernel_frames.empty()) return {};

  const NativeStack::End sampled_end = native->end;
  UnwoundSample unwound{event, *native, sample.stack};
  std::vector<std::byte> joined;
  const Bytes later = sample.interpreter.later_stack;
  if (sampled_end == NativeStack::End::StackCut && later.size() > sample.stack.size()) {
    joined.assign(later.begin(), later.end());
    std::ranges::copy(sample.stack, joined.begin());
    unwound.stack = joined;
    unwound.last_sampled_frame = native->frames.back().stack.start;
    pipeline_.unwinder.walk(process_, sample.registers, joined);  // This renews `native`.
  }

  CallStack stack = named_frames(*native, sample.kernel_frames.size());
  for (const auto& runtime : pipeline_.runtimes) runtime->weave(process_, unwound, stack);
  pipeline_.markers.count(stack, sampled_end, sample.weight);
  return stack;
}

CallStack FollowedProcess::named_frames(const NativeStack& native, size_t kernel_frames) {
  CallStack stack{.truncated = native.end != NativeStack::End::EntryPoint};
  stack.frames.reserve(2 * native.frames.size() + kernel_frames);
  for (const NativeFrame& frame : native.frames | std::views::reverse) {
    for (const SharedCall& call :
         pipeline_.symbolizer.user_calls(process_, frame.region, frame.pc)) {
      stack.frames.push_back({call, frame.pc, frame.stack});
    }
  }
  return stack;
}

void FollowedProcess::add_sample(const Event& event, CallStack stack) {
  const auto& sample = std::get<Sample>(event.what);
  for (const Address pc : sample.kernel_frames | std::views::reverse) {
    stack.frames.push_back({pipeline_.symbolizer.kernel_call(pc)});
  }
  if (sample.off_cpu) {
    static const SharedCall off_cpu = marker_call(markers::off_cpu);
    stack.frames.push_back({off_cpu});
  }
  if (pools_.take(event, stack)) {
    pipeline_.last_news = event.time;  // Its launcher may have to be read.
    return;
  }
  // One event of sleep stands for many periods.
  const auto weight = static_cast<double>(sample.weight);
  const auto period = static_cast<double>(pipeline_.period.count());
  enter(stack, event.tid, {sample.off_cpu ? std::round(weight / period) : 1, weight});
}

void FollowedProcess::end_batch() {
  if (jit_version_ != jit_.version()) pipeline_.last_news = pipeline_.host.now();
  jit_version_ = jit_.version();
  for (const pid_t tid : pools_.take_silent_launchers(process_.pid)) {
    pipeline_.sampler->request_snapshot(process_.pid, tid);
  }
}

void FollowedProcess::enter(const CallStack& stack, pid_t tid, Cost cost) {
  const auto thread = threads_.find(tid);
  stacks_.add(stack, tid, thread != threads_.end() ? thread->second : process_.name, cost);
}

void FollowedProcess::settle() {
  for (const WorkerStack& work : pools_.release(pipeline_.host.now())) {
    enter(work.stack, work.tid,
          {static_cast<double>(work.samples), static_cast<double>(work.weight)});
  }
  jit_.catch_up(process_);
  stacks_.settle(pipeline_.symbolizer);
}

void FollowedProcess::end() {
  pools_.stop_waiting();
  settle();
  pipeline_.advice.add_all(jit_.advice());
  for (const auto& runtime : pipeline_.runtimes) runtime->ended(process_, *pipeline_.sampler);
}

}  // namespace hotline
