#include "runtimes/julia/root_task.h"

#include <array>
#include <chrono>
#include <vector>

#include "runtimes/julia/names.h"

namespace hotline::julia {
namespace {

constexpr uint64_t word_bytes = sizeof(Address);

Address pointer_at(const TargetMemory& memory, Address address) {
  return memory.read<Address>(address).value_or(Address());
}

// A task that waits is in one of two functions of Base: try_yieldto() if its thread runs another
// task, and poptask() if that has none to run.
bool is_in_scheduler(const Process& process, Address pc) {
  const CodeRegion* const region = process.code.find(pc);
  if (region == nullptr || !region->image) return false;
  const auto function = region->image->function_at(region->to_image(pc));
  const auto symbol = function ? decode_symbol(function->symbol) : std::nullopt;
  return symbol && (symbol->name == "try_yieldto" || symbol->name == "poptask");
}

// The context that Julia saves has a private layout, and the C library scrambles it. But both
// functions keep GC roots in their frames, so the task's innermost roots lead to that frame. Just
// below that, the function that it has called has saved its frame pointer and return address.
std::optional<Registers> registers_in_scheduler(const Process& process, Address gc_roots) {
  constexpr uint64_t largest_frame = 512;  // That of try_yieldto() has an exception handler.
  const auto below = process.memory.read_bytes(gc_roots - largest_frame, largest_frame);
  if (!below) return std::nullopt;
  for (uint64_t end = largest_frame; end >= 2 * word_bytes; end -= word_bytes) {
    const Address frame_pointer = *load<Address>(*below, end - 2 * word_bytes);
    const Address return_address = *load<Address>(*below, end - word_bytes);
    if (frame_pointer - gc_roots > largest_frame || !is_in_scheduler(process, return_address)) {
      continue;
    }
    Registers registers;
    registers.set(arch::program_counter, return_address.value());
    registers.set(arch::frame_pointer, frame_pointer.value());
    registers.set(arch::stack_pointer, (gc_roots - largest_frame + end).value());
    return registers;
  }
  return std::nullopt;
}

std::vector<std::byte> copy_task_stack(const TargetMemory& memory, Address sp, size_t most) {
  std::vector<std::byte> bytes(most);
  bytes.resize(memory.read_some(sp, bytes));
  bytes.shrink_to_fit();
  return bytes;
}

}  // namespace

void RootTask::find_variables_in(const CodeRegion& library) {
  const auto find = [&](std::string_view name, Address& variable) {
    if (variable) return;
    if (const auto symbol = library.image->find_symbol(name)) {
      variable = library.from_image(symbol->range.start);
    }
  };
  find("jl_all_tls_states", variables_.thread_states);
  find("jl_task_ptls_offset", variables_.state_offset);
  find("jl_task_gcstack_offset", variables_.gc_root_offset);
}

// A thread's state has its current, next, previous and root task in a row, at a place that varies
// with the version. The current task points back to that state, and the two in the middle are null
// except during a switch.
Address RootTask::find_task(const TargetMemory& memory) const {
  constexpr uint64_t largest_state = 8192;
  const Address state = pointer_at(memory, pointer_at(memory, variables_.thread_states));
  const auto state_offset = memory.read<uint32_t>(variables_.state_offset).value_or(0);
  if (!state || state_offset == 0) return {};

  // An object's type is in the word before it, above four bits of the collector's.
  const auto type_of = [&](Address object) {
    return pointer_at(memory, object - word_bytes).value() >> 4;
  };
  for (uint64_t offset = 0; offset < largest_state; offset += word_bytes) {
    const auto [current, next, previous, root] =
        memory.read<std::array<Address, 4>>(state + offset).value_or(std::array<Address, 4>());
    if (current && !next && !previous && root && type_of(root) == type_of(current) &&
        pointer_at(memory, current + state_offset) == state) {
      return root;
    }
  }
  return {};
}

std::optional<Sample> RootTask::read(const Process& process) {
  const TargetMemory& memory = process.memory;
  if (!gc_roots_ && process.host->now() >= next_search_) {
    next_search_ = process.host->now() + std::chrono::milliseconds(200);
    const auto offset = memory.read<uint32_t>(variables_.gc_root_offset).value_or(0);
    if (const Address task = offset != 0 ? find_task(memory) : Address()) gc_roots_ = task + offset;
  }
  if (!gc_roots_) return std::nullopt;

  const Address roots = pointer_at(memory, gc_roots_);
  const auto registers = registers_in_scheduler(process, roots);
  if (!registers) return std::nullopt;
  Sample sample{.registers = *registers,
                .stack = copy_task_stack(memory, registers->sp(), max_stack),
                .off_cpu = true};
  // The task may have been resumed while we read.
  const bool stood_still =
      pointer_at(memory, gc_roots_) == roots &&
      std::ranges::equal(copy_task_stack(memory, registers->sp(), sample.stack.size()),
                         sample.stack);
  return stood_still ? std::optional(std::move(sample)) : std::nullopt;
}

}  // namespace hotline::julia
