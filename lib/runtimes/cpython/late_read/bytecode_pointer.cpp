#include "runtimes/cpython/late_read/bytecode_pointer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <ranges>
#include <utility>

#include "base/hash_map.h"
#include "base/registers.h"
#include "unwind/instruction.h"

namespace hotline {
namespace {

using arch::Instruction;
using Traced = std::optional<MachineValue>;  // Empty once it is computed in some other way.

// In machine instructions. The longest path to a dispatch, after a call that fails, has about 200.
constexpr int dispatch_search_budget = 1000;
// From the end of a jump's work to the fetch: a check for signals, and noting the new position.
constexpr int dispatch_prologue = 8;
// From the fetch to the jump through the table, with room to spare.
constexpr int dispatch_length = 24;

Traced plus(Traced value, int32_t amount) {
  if (value && __builtin_add_overflow(value->addend, amount, &value->addend)) return std::nullopt;
  return value;
}

// A load of one or two bytes.
struct Fetch {
  MachineValue address;
  int step = 0;
};

// One path through the machine code, with each register in terms of the state at its start.
class TracedPath {
 public:
  TracedPath(Address start, bool after_call) : pc(start) {
    for (uint8_t number = 0; number < arch::register_count; ++number) {
      registers_[number] = MachineValue{.base = number};
    }
    if (after_call) lose_scratch_registers();
  }

  void execute(const Instruction& instruction) {
    pc += instruction.length;
    ++steps;
    std::erase_if(fetches,
                  [&](const Fetch& fetch) { return steps - fetch.step > dispatch_length; });
    if (const auto& narrow = instruction.narrow_load;
        narrow && narrow->base != arch::stack_pointer) {
      if (const Traced from = plus(get(narrow->base), narrow->offset)) {
        fetches.insert(fetches.begin(), {*from, steps});
      } else if (narrow->base == adjusted_) {
        jumped_from = before_adjustment_;
      }
    }
    const Traced before = get(instruction.adjusted);
    const Traced address = plus(get(instruction.base), instruction.offset);
    const Traced stepped = plus(get(instruction.stepped), instruction.step);
    move(instruction.effect, instruction.data, address);
    if (instruction.second) {
      move(instruction.effect, *instruction.second, plus(address, sizeof(uint64_t)));
    }
    set(instruction.stepped, stepped);
    for (uint32_t left = instruction.clobbered; left != 0; left &= left - 1) {
      set(static_cast<uint8_t>(std::countr_zero(left)), std::nullopt);
    }
    if (before) {
      adjusted_ = instruction.adjusted;
      before_adjustment_ = before;
    }
    if (instruction.flow != Instruction::Flow::Call) return;
    lose_scratch_registers();
    ++calls;
  }

  Address pc;
  int steps = 0;
  int calls = 0;
  std::vector<Fetch> fetches;  // The recent ones, the latest first.
  Traced jumped_from;  // If it fetched after a jump in the bytecode: the pointer before the jump.

 private:
  Traced get(uint8_t number) const {
    return number < registers_.size() ? registers_[number] : std::nullopt;
  }
  void set(uint8_t number, Traced value) {
    if (number < registers_.size()) registers_[number] = value;
    if (number == adjusted_) before_adjustment_.reset();
  }
  void lose_scratch_registers() {
    for (const uint8_t number : arch::scratch) set(number, std::nullopt);
  }

  void move(Instruction::Effect effect, uint8_t data, Traced address) {
    using enum Instruction::Effect;
    if (effect == Copy) set(data, address);
    if (effect == Load) set(data, load(address));
    if (effect == Store && address) stores_.emplace_back(*address, get(data));
    if (effect == MoveStack) set(arch::stack_pointer, std::nullopt);
  }

  Traced load(Traced address) const {
    if (!address) return std::nullopt;
    for (const auto& [where, value] : stores_ | std::views::reverse) {
      if (where == *address) return value;
    }
    // A sample holds no memory but the stack.
    const bool is_on_stack = !address->slot && (address->base == arch::stack_pointer ||
                                                address->base == arch::frame_pointer);
    return is_on_stack ? Traced({.base = address->base, .slot = address->addend}) : std::nullopt;
  }

  std::array<Traced, arch::register_count> registers_;
  std::vector<std::pair<MachineValue, Traced>> stores_;
  uint8_t adjusted_ = Instruction::no_register;  // The last to have an unknown amount added.
  Traced before_adjustment_;
};

// Yields the dispatches that can follow an instruction, those behind the fewest branches first.
class DispatchSearch {
 public:
  // `keeps_going` is asked before each instruction of a path.
  using Filter = std::function<bool(const TracedPath&, const Instruction&)>;

  DispatchSearch(const MachineCode& code, TracedPath start, Filter keeps_going)
      : code_(code), keeps_going_(std::move(keeps_going)), waiting_{std::move(start)} {}

  std::optional<TracedPath> next() {
    while (!waiting_.empty()) {
      TracedPath path = std::move(waiting_.front());
      waiting_.pop_front();
      if (reaches_dispatch(path)) return path;
    }
    return std::nullopt;
  }

 private:
  bool reaches_dispatch(TracedPath& path) {
    using enum Instruction::Flow;
    while (budget_-- > 0) {
      const auto instruction = arch::decode_instruction(code_(path.pc));
      if (!instruction || instruction->flow == Return) return false;
      if (instruction->flow == Unknown) return true;
      if (!keeps_going_(path, *instruction)) return false;
      path.execute(*instruction);
      const auto distance = static_cast<uint64_t>(int64_t{instruction->distance});
      if (instruction->flow == Branch) waiting_.emplace_back(path).pc += distance;
      if (instruction->flow == Jump) path.pc += distance;
    }
    return false;
  }

  const MachineCode& code_;
  Filter keeps_going_;
  std::deque<TracedPath> waiting_;
  int budget_ = dispatch_search_budget;
};

// Whether the pointer has its final value, and every short way from here fetches from it.
bool is_between_instructions(const MachineCode& code, Address pc, const Fetch& fetch) {
  if (fetch.step > dispatch_prologue || fetch.address.addend > 1) return false;
  DispatchSearch nearby(code, {pc, false}, [](const TracedPath& path, const Instruction& next) {
    return path.steps < 2 * dispatch_length && next.flow != Instruction::Flow::Call;
  });
  bool has_any = false;
  while (const auto path = nearby.next()) {
    if (std::ranges::count(path->fetches, fetch.address, &Fetch::address) == 0) return false;
    has_any = true;
  }
  return has_any;
}

// By the x86-64 instruction that `code` ends with, at the address `end`.
std::optional<Address> constant_put_in_rax(const TargetMemory& memory, Bytes code, Address end) {
  constexpr std::string_view movabs = "\x48\xb8";
  constexpr std::string_view lea_relative = "\x48\x8d\x05";
  constexpr std::string_view load_relative = "\x48\x8b\x05";
  if (text_of(code.last(10)).starts_with(movabs)) return load<Address>(code.last(8), 0);
  const Address target = end + static_cast<uint64_t>(int64_t{*load<int32_t>(code.last(4), 0)});
  if (text_of(code.last(7)).starts_with(lea_relative)) return target;
  if (text_of(code.last(7)).starts_with(load_relative)) return memory.read<Address>(target);
  return std::nullopt;
}

}  // namespace

std::vector<BytecodePointer> find_bytecode_pointers(const MachineCode& code, Address pc,
                                                    bool after_call) {
  // After a jump in the bytecode, the fetched address no longer tells where the loop was, so
  // several paths are tried. None may make more calls than the first: an extra one could be a call
  // that never returns, with unrelated code behind it.
  constexpr int most_dispatches = 4;
  std::optional<int> most_calls;
  HashSet<Address> visited;  // Paths that meet go on as one, except to finish a dispatch.
  DispatchSearch search(code, {pc, after_call}, [&](const TracedPath& path, const Instruction&) {
    return path.calls <= most_calls.value_or(path.calls) &&
           (!path.fetches.empty() || visited.insert(path.pc).second);
  });

  std::vector<BytecodePointer> pointers;
  Traced jumped_from;
  for (int dispatches = 0; dispatches < most_dispatches; ++dispatches) {
    const auto path = search.next();
    if (!path) break;
    most_calls = most_calls.value_or(path->calls);
    if (!jumped_from) jumped_from = path->jumped_from;
    for (const Fetch& fetch : path->fetches) {
      if (std::ranges::count(pointers, fetch.address, &BytecodePointer::next) > 0) continue;
      pointers.push_back({fetch.address, !after_call && is_between_instructions(code, pc, fetch)});
    }
  }
  // A loop's jump back may first call the collector or wait for the GIL, and then always jumps.
  if (pointers.empty() && after_call && jumped_from) pointers.push_back({*jumped_from});
  return pointers;
}

std::optional<Address> find_stored_bytecode_pointer(const TargetMemory& memory, Address pc,
                                                    int32_t instruction_field) {
  // The code of one bytecode instruction is far shorter. A page is mapped whole.
  constexpr uint64_t page_size = 4096;
  auto code = memory.read_bytes(pc - page_size, page_size);
  if (!code) code = memory.read_bytes(pc - pc.value() % page_size, pc.value() % page_size);
  if (!code) return std::nullopt;

  for (Bytes before = *code; before.size() >= 16; before = before.first(before.size() - 1)) {
    const auto constant = constant_put_in_rax(memory, before, pc - (code->size() - before.size()));
    if (!constant) continue;
    const auto store = arch::decode_instruction(Bytes(*code).subspan(before.size()));
    if (store && store->effect == Instruction::Effect::Store &&
        store->offset == instruction_field && store->base != arch::stack_pointer) {
      return constant;
    }
  }
  return Address();
}

}  // namespace hotline
