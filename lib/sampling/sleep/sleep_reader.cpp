#include "sampling/sleep/sleep_reader.h"

#include <unistd.h>

#include <array>
#include <utility>

#include "access/process_status.h"
#include "access/refusals.h"
#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

// After this, `complete` may know more, such as the top of a deep stack.
constexpr Duration repeat_time = std::chrono::milliseconds(250);
// A thread whose read has failed is taken to make short sleeps for so long.
constexpr Duration warm_up_time = std::chrono::milliseconds(50);

// In one system call, as /proc makes the text anew for each read from the start.
Result<std::string> read_line(const UniqueFd& file) {
  std::array<char, 256> text{};
  const ssize_t size = ::pread(file.get(), text.data(), text.size(), 0);
  if (size < 0) return system_failure("cannot read a thread's state");
  return std::string(text.data(), size);
}

// "schedstat" is the quickest to tell, if the kernel keeps it.
std::optional<uint64_t> read_times_run(pid_t tid, const UniqueFd& schedstat) {
  const std::string text = read_line(schedstat).value_or("");
  const auto count = parse_integer<uint64_t>(split(trim(text), ' ').back());
  if (count.value_or(0) > 0) return count;
  const auto status = read_process_status(tid);
  if (!status) return std::nullopt;
  return status->switches + (status->is_asleep ? 0 : 1);
}

}  // namespace

// "NUMBER ARGUMENT... SP PC" in a system call, "-1 SP PC" in a page fault, or "running".
Registers parse_blocked_registers(std::string_view text) {
  const std::vector<std::string_view> words = split(trim(text), ' ');
  const auto from_end = [&](size_t place) -> std::optional<uint64_t> {
    std::string_view word = words[words.size() - place];
    return consume_prefix(word, "0x") ? parse_integer<uint64_t>(word, 16) : std::nullopt;
  };
  Registers registers;
  if (words.size() < 3 || !from_end(1) || from_end(2).value_or(0) == 0) return registers;
  registers.set(arch::program_counter, *from_end(1));
  registers.set(arch::stack_pointer, *from_end(2));
  return registers;
}

bool is_asleep(pid_t tid) {
  const auto status = read_process_status(tid);
  return status && status->is_asleep;
}

TargetMemory SleepReader::memory_of(pid_t pid) {
  return memories_.get(pid, [&] {
    auto files = access_.open_process(pid);
    if (!files) return TargetMemory();
    const int code = files->memory_refusal.system_code;
    if (code == EACCES || code == EPERM) refusal_ = files->memory_refusal;
    return TargetMemory(std::move(files->memory));
  });
}

SleepReader::ThreadFiles& SleepReader::files_of(ThreadId id) {
  return threads_.get(id.tid, [&] {
    const auto open = [&](std::string_view name) {
      return open_at(AT_FDCWD, fmt::format("/proc/{}/task/{}/{}", id.pid, id.tid, name))
          .value_or(UniqueFd());
    };
    return ThreadFiles{open("syscall"), open("schedstat")};
  });
}

void SleepReader::forget(pid_t tid) {
  memories_.erase(tid);
  threads_.erase(tid);
  if (last_missed_ && last_missed_->id.tid == tid) last_missed_.reset();
}

void SleepReader::note(const Event& event) {
  // An exec() may be among the lost records.
  if (std::holds_alternative<RecordsLost>(event.what)) memories_.clear();
  // After an exec() or a fork(), this process id stands for another address space.
  const bool is_new_program =
      event.tid == event.pid && (std::holds_alternative<Executed>(event.what) ||
                                 std::holds_alternative<ThreadStarted>(event.what));
  if (is_new_program || std::holds_alternative<ThreadExited>(event.what)) forget(event.tid);
}

std::optional<uint64_t> SleepReader::times_run(ThreadId id) {
  return read_times_run(id.tid, files_of(id).schedstat);
}

Registers SleepReader::registers_of(ThreadId id, const ThreadFiles& files) {
  const auto text = read_line(files.syscall);
  if (text) return parse_blocked_registers(*text);
  if (text.error().system_code == EPERM && !refusal_) {
    refusal_ = explain_memory_refusal(EPERM, id.pid, Permissions::current());
  }
  threads_.erase(id.tid);  // Another thread may have its id by now.
  return {};
}

Event SleepReader::copy_stack(ThreadId id, const TargetMemory& memory, const Registers& registers) {
  stack_buffer_.resize(max_stack_copy);
  const size_t size = memory.read_some(registers.sp(), stack_buffer_);
  Sample sample{.registers = registers, .off_cpu = true};
  sample.stack = SharedArray(Bytes(stack_buffer_).first(size));
  return {Clock::now(), id.pid, id.tid, std::move(sample)};
}

void SleepReader::warm_up(const std::function<void(Event&)>& complete) {
  if (!last_missed_ || Clock::now() - last_missed_->time > warm_up_time) return;
  const ThreadId id = last_missed_->id;
  const ThreadFiles& files = files_of(id);
  read_times_run(id.tid, files.schedstat);
  registers_of(id, files);
  Event event = copy_stack(id, memory_of(id.pid), last_missed_->registers);
  complete(event);
}

// Each step here is a chance for a short sleep to end, so there are as few as possible.
std::optional<Event> SleepReader::read(ThreadId id, const std::function<void(Event&)>& complete) {
  const TargetMemory memory = memory_of(id.pid);
  if (!memory) return std::nullopt;
  ThreadFiles& files = files_of(id);

  const std::optional<uint64_t> runs_before = read_times_run(id.tid, files.schedstat);
  const Registers registers = registers_of(id, files);
  if (!runs_before || registers.empty()) return std::nullopt;
  Event event = copy_stack(id, memory, registers);
  complete(event);
  if (read_times_run(id.tid, files.schedstat) != runs_before) {
    last_missed_ = {event.time, id, registers};
    return std::nullopt;
  }
  if (std::exchange(files.times_run, *runs_before) != *runs_before) files.last_read.reset();
  return event;
}

std::optional<Event> SleepReader::read_or_repeat(ThreadId id,
                                                 const std::function<void(Event&)>& complete) {
  const Timestamp now = Clock::now();
  if (const std::optional<Event>& last = files_of(id).last_read;
      last && now - last->time < repeat_time && sleeps_on(id)) {
    return Event{now, id.pid, id.tid, last->what};
  }
  std::optional<Event> event = read(id, complete);
  files_of(id).last_read = event;
  return event;
}

}  // namespace hotline
