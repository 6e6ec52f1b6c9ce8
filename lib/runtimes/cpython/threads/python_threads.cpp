#include "runtimes/cpython/threads/python_threads.h"

#include <algorithm>
#include <chrono>

#include "runtimes/cpython/objects/containers.h"
#include "runtimes/cpython/objects/frames.h"

namespace hotline {
namespace {

constexpr Duration name_lifetime = std::chrono::seconds(1);  // A program can rename its threads.
constexpr size_t longest_thread_name = 200;

// Spends at most a tenth of the time on one kind of read, after an allowance for bursts.
void charge(Timestamp& next_read, Timestamp start, Timestamp end) {
  constexpr int pause_per_read = 10;
  constexpr Duration allowance = std::chrono::milliseconds(200);
  next_read = std::max(next_read, start - allowance) + pause_per_read * (end - start);
}

}  // namespace

std::optional<std::string> PythonThreads::name_of(pid_t tid) {
  const MutexLock lock(mutex_);
  return named(tid).name;
}

PythonThreads::NamedThread& PythonThreads::named(pid_t tid) {
  return names_.get(tid, [] { return NamedThread(); });
}

bool PythonThreads::is_call_of(const InterpreterFrame& frame, std::string_view module,
                               std::string_view function) const {
  const SharedCall call = sites_->call_of(frame);
  return call && call->module == module && call->name.ends_with(function);
}

std::optional<PythonThreads::LiveThread> PythonThreads::find_thread(ObjectReader& reader,
                                                                    const Event& event) {
  const auto& sample = std::get<Sample>(event.what);
  const Address outermost(sample.interpreter.frames.back().code);
  threads_ = list_interpreter_threads(reader.memory(), walk_, threads_);
  for (const InterpreterThread& thread : threads_) {
    const bool is_main = event.tid == event.pid && thread.stack.empty();
    if (!is_main && !thread.stack.contains(sample.registers.sp())) continue;
    std::vector<Address> frames = frames_of_thread(reader, thread.state);
    if (!frames.empty() && code_of_frame(reader, frames.back()) == outermost) {
      return LiveThread{thread.state, std::move(frames)};
    }
  }
  return std::nullopt;
}

// Each threading.Thread starts in its method _bootstrap().
void PythonThreads::read_name(const Event& event) {
  if (event.tid == event.pid) return;
  const Timestamp now = current_time();
  const MutexLock lock(mutex_);
  NamedThread& thread = named(event.tid);
  if (now < thread.next_read || (!thread.object && now < next_name_search_)) return;

  ObjectReader reader(sites_->heap());
  const InterpreterFrame& outermost = std::get<Sample>(event.what).interpreter.frames.back();
  if (!thread.object && is_call_of(outermost, "threading", "_bootstrap")) {
    const auto live = find_thread(reader, event);
    if (live) thread.object = first_argument_of_frame(reader, live->frames.back());
    charge(next_name_search_, now, current_time());
  }
  if (!thread.object) return;
  thread.next_read = now + name_lifetime;
  const Address name = attribute_of(reader, thread.object, "_name");
  if (reader.type_name_of(name) != "str") return;
  thread.name = reader.string(name).value_or("").substr(0, longest_thread_name);
}

void PythonThreads::read_tasks(Event& event) {
  InterpreterStack& stack = std::get<Sample>(event.what).interpreter;
  const Timestamp now = current_time();
  if (now < next_task_read_ || stack.frames.size() < 2 ||
      !is_call_of(stack.frames[0], "selectors", "select") ||
      !is_call_of(stack.frames[1], "asyncio.base_events", "_run_once")) {
    return;
  }

  ObjectReader reader(sites_->heap());
  const auto live = find_thread(reader, event);
  if (live && live->frames.size() >= 2 &&
      code_of_frame(reader, live->frames[1]) == Address(stack.frames[1].code)) {
    const std::vector<Address> tasks = tasks_.list(reader, live->state, live->frames[1]);
    const size_t count = std::min(tasks.size(), max_tasks_read);
    ++first_task_;
    for (size_t index = 0; index < count; ++index) {
      const Address task = tasks[(first_task_ + index * tasks.size() / count) % tasks.size()];
      auto frames = awaiting_frames_of(reader, AsyncioTasks::coroutine_of(reader, task));
      for (const InterpreterFrame& frame : frames) sites_->call_of(frame);  // While it exists.
      if (!frames.empty()) stack.tasks.push_back(std::move(frames));
    }
  }
  stack.tasks_read_at = current_time();
  charge(next_task_read_, now, stack.tasks_read_at);
}

}  // namespace hotline
