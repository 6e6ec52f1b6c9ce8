#pragma once

#include <map>
#include <string>
#include <string_view>

#include "attribution/attribution.h"
#include "base/text.h"
#include "runtimes/pools/pool_frames.h"

namespace hotline {

// Plays made-up observations to the attribution stage, and counts the stacks that come out.
class Scene {
 public:
  using Thread = std::shared_ptr<const ObservedThread>;
  using Counts = std::map<std::string, uint64_t>;
  static constexpr Duration period = std::chrono::milliseconds(5);

  explicit Scene(AttributionOptions options = {.period = period})
      : attribution(stacks_, options, [this](const Observation& each) { count(each); }) {}

  // Returns its main thread. Processes with one `command` are forks of one program.
  Thread start_process(pid_t pid, const Thread& parent = nullptr, size_t command = 0) {
    ObservedThread thread{.process = {++processes_, pid},
                          .command_hash = command,
                          .labels = {.tid = static_cast<uint32_t>(pid)}};
    if (parent) {
      thread.ancestors = parent->ancestors;
      thread.ancestors.insert(thread.ancestors.begin(), parent->process);
    }
    attribution.process_started(thread.process);
    return std::make_shared<const ObservedThread>(thread);
  }
  static Thread start_thread(const Thread& main, uint32_t tid) {
    ObservedThread thread = *main;
    thread.labels.tid = tid;
    return std::make_shared<const ObservedThread>(thread);
  }

  // A stack is written "app;main;GOMP_parallel@libgomp.so.1". A frame is a library's if it names a
  // module, a marker if it is in brackets, and else the user's. One that ends in ".py" is Python's.
  void runs(const Thread& thread, std::string_view stack, double weight = 1) {
    attribution.add({now, thread, parse(stack), {{1, weight}}});
  }
  void is_in_kernel(const Thread& thread, std::string_view stack, Duration time = period,
                    Duration age = {}) {
    const auto nanoseconds = static_cast<double>(time.count());
    attribution.add(
        {.time = now,
         .thread = thread,
         .stack = parse(stack),
         .values = {{seconds_in(time) / seconds_in(period), nanoseconds}, {nanoseconds}},
         .is_kernel_time = true,
         .age = age});
  }
  void is_asleep(const Thread& thread, std::string_view stack) {
    attribution.add({now, thread, parse(stack), {}, Observation::Kind::Snapshot});
  }
  void has_slept(const Thread& thread, std::string_view stack) {
    attribution.add({now, thread, parse(stack), {{1, 1}}, Observation::Kind::Slept});
  }

  // What has come out so far, without the modules.
  const Counts& released() const { return counts_; }
  const Counts& result() {
    attribution.advance_to(now + 2 * AttributionRule::longest_delay);
    return counts_;
  }

  Values values_of(const std::string& stack) {
    result();
    return values_[stack];
  }

  Timestamp now{std::chrono::hours(1)};

 private:
  Stack parse(std::string_view text) {
    Stack stack;
    for (const std::string_view frame : split(text, ';')) {
      SharedFrame& named = frames_[std::string(frame)];
      if (!named) named = make_frame(frame, stack == nullptr);
      stack = stacks_.extend(stack, named);
    }
    return stack;
  }

  static SharedFrame make_frame(std::string_view text, bool is_root) {
    if (is_root || text.starts_with('[')) return named_marker(text);
    const std::string name(take_until(text, '@'));
    Call call{.name = name, .module = std::string(text), .symbol = name};
    const FrameKind kind = name.ends_with(".py") ? FrameKind::Interpreted : FrameKind::Native;
    call.pool_role = pool_role_of(call);
    return std::make_shared<const NamedFrame>(NamedFrame{
        std::make_shared<const Call>(call), {.name = name, .kind = kind, .mine = text.empty()}});
  }

  void count(const Observation& observation) {
    std::string text;
    for (const Stack& frame : frames_of(observation.stack)) {
      text += (text.empty() ? "" : ";") + frame->call().name;
    }
    ++counts_[text];
    values_[text] += observation.values;
  }

  StackTable stacks_;
  std::map<std::string, SharedFrame> frames_;
  Counts counts_;
  std::map<std::string, Values> values_;
  uint64_t processes_ = 0;

 public:
  Attribution attribution;
};

}  // namespace hotline
