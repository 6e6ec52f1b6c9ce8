#include "runtimes/cpython/threads/awaiting.h"

#include <algorithm>
#include <ranges>
#include <span>

namespace hotline {

void add_awaiting_tasks(const Event& event, PythonSites& sites, InternalCopies& internal,
                        CallStack& stack) {
  const auto& sample = std::get<Sample>(event.what);
  const InterpreterStack& read = sample.interpreter;
  // A sample of sleep has the time up to which that sleep is known to have lasted.
  if (read.tasks.empty() || event.time < read.tasks_read_at) return;

  // A loop that has been woken may sleep once more, under [gil], before it leaves select().
  const auto select =
      std::ranges::find_if(stack.frames | std::views::reverse, [](const auto& frame) {
        return frame.call->language == Language::Python || frame.call->language == Language::Marker;
      });
  if (select == stack.frames.rend() || select->call->language != Language::Python) return;

  for (const std::vector<InterpreterFrame>& frames : read.tasks) {
    std::vector<SharedCall> calls;
    calls.reserve(frames.size());
    for (const InterpreterFrame& frame : frames) calls.push_back(sites.call_of(frame));
    if (std::ranges::count(calls, nullptr) == 0) stack.awaiting_tasks.push_back(std::move(calls));
  }
  if (stack.awaiting_tasks.empty()) return;

  static const SharedCall marker = marker_call(markers::awaiting);
  for (StackFrame& frame : std::span(select.base(), stack.frames.end())) internal.hide(frame);
  stack.frames.push_back({marker});
}

}  // namespace hotline
