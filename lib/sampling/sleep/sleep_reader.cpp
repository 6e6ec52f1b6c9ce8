#include "sampling/sleep/sleep_reader.h"

#include "access/process_status.h"
#include "access/refusals.h"
#include "base/file.h"
#include "base/text.h"

namespace hotline {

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

Registers SleepReader::registers_of(ThreadId id) {
  const auto text = read_file(fmt::format("/proc/{}/task/{}/syscall", id.pid, id.tid));
  if (text) return parse_blocked_registers(*text);
  if (text.error().system_code == EPERM && !refusal_) {
    refusal_ = explain_memory_refusal(EPERM, id.pid, Permissions::current());
  }
  return {};
}

std::optional<Event> SleepReader::read(ThreadId id, const std::function<void(Event&)>& complete) {
  const TargetMemory memory = memory_of(id.pid);
  if (!memory) return std::nullopt;
  const auto before = read_process_status(id.tid);
  if (!before || !before->is_asleep) return std::nullopt;
  Sample sample{.registers = registers_of(id), .off_cpu = true};
  if (sample.registers.empty()) return std::nullopt;
  sample.stack.resize(max_stack_copy);
  sample.stack.resize(memory.read_some(sample.registers.sp(), sample.stack));
  sample.stack.shrink_to_fit();
  Event event{Clock::now(), id.pid, id.tid, std::move(sample)};
  complete(event);

  // If the thread ran meanwhile, either it is still running or its count of context switches has
  // grown.
  if (registers_of(id).empty()) return std::nullopt;
  const auto after = read_process_status(id.tid);
  if (!after || after->switches != before->switches) return std::nullopt;
  return event;
}

}  // namespace hotline
