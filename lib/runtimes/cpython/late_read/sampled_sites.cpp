#include "runtimes/cpython/late_read/sampled_sites.h"

#include <algorithm>
#include <chrono>
#include <ranges>

#include "unwind/rule_cache.h"

namespace hotline {
namespace {

constexpr size_t longest_machine_instruction = 16;
constexpr size_t most_owners_of_an_instruction = 64;
constexpr Duration pause_after_vain_search = std::chrono::milliseconds(100);

bool may_run(const PythonSites& sites, const NativeOutline::Loop& loop, CodeId code) {
  return !sites.heap().layout.has_one_frame_a_loop() || loop.holds(code.address);
}

Address value_in(const NativeOutline::Loop& loop, const MachineValue& value) {
  const auto offset = [](int32_t amount) { return static_cast<uint64_t>(int64_t{amount}); };
  uint64_t word = loop.registers[value.base];
  if (value.slot) {
    const Address slot = Address(word) + offset(*value.slot);
    word = load<uint64_t>(loop.slots, slot - loop.stack.start).value_or(0);
  }
  return word == 0 ? Address() : Address(word) + offset(value.addend);
}

// The code objects in the process's memory that may own the instruction.
std::vector<CodeId> search_owners(PythonSites& sites, Address instruction,
                                  const NativeOutline::Loop& loop) {
  const Address type = sites.code_type();
  if (!type) return {};
  if (!sites.heap().layout.has_one_frame_a_loop()) {
    const auto code = find_code_before(sites.heap(), type, instruction);
    return code ? std::vector{*code} : std::vector<CodeId>();
  }
  return find_code_among(sites.heap(), type, loop.words());
}

}  // namespace

std::vector<Address> BytecodePointers::instructions_of(const Process& process,
                                                       const PythonLayout& layout,
                                                       const NativeOutline::Loop& loop) {
  if (loop.is_compiled) {
    return {find_stored_bytecode_pointer(process.memory, loop.machine->pc,
                                         layout.walk.frame_instruction)};
  }
  const CodeRegion* const region = loop.machine->region;
  if (region == nullptr || !region->image) return {};
  const Address pc = loop.machine->pc + (loop.is_calling ? 1 : 0);
  const auto analyse = [&] {
    const MachineCode code = [&](Address at) {
      return read_code(process, *region, {at, at + longest_machine_instruction});
    };
    return find_bytecode_pointers(code, pc, loop.is_calling);
  };

  std::vector<Address> instructions;
  for (const BytecodePointer& pointer :
       places_.get({region->image->id(), region->to_image(pc), loop.is_calling}, analyse)) {
    const Address next = value_in(loop, pointer.next);
    if (!next) continue;
    const Address unit = next - next.value() % code_unit_size;  // The argument is one byte on.
    instructions.push_back(pointer.is_between_instructions ? unit : unit - code_unit_size);
  }
  return instructions;
}

void SampledSites::Owners::add(CodeId code) {
  if (std::ranges::count(codes, code) > 0) return;
  if (codes.size() == most_owners_of_an_instruction) codes.clear();
  codes.push_back(code);
}

SampledSites::Owners& SampledSites::owners_of(Address instruction) {
  return owners_.get(instruction, [] { return Owners(); });
}

PythonSite SampledSites::site_of(PythonSites& sites, std::span<const Address> instructions,
                                 const NativeOutline::Loop& loop, std::span<const PythonFrame> read,
                                 Timestamp sampled) {
  for (const Address instruction : instructions) {
    for (const PythonFrame& frame : read | std::views::reverse) {
      const PythonSite& site = frame.site;
      if (!site.instructions.contains(instruction) || !may_run(sites, loop, site.code)) continue;
      Owners& owners = owners_of(instruction);
      owners.add(site.code);
      if (!sites.heap().layout.has_one_frame_a_loop() ||
          (running_code(loop, owners) == site.code.address && is_in_usual_place(loop, owners))) {
        return sites.site_at(site.code, instruction);
      }
    }
  }

  // The frame has returned, and its code may have been freed since and replaced by other code. That
  // is ruled out for code that was there before the sample and still is, and up to 3.10 by the loop
  // holding the code's own address too, unless code comes and goes at that address.
  for (const Address instruction : instructions) {
    const auto code = owner_of_returned(sites, instruction, loop, sampled);
    if (!code) continue;
    const PythonSite site = sites.site_at(*code, instruction);
    const bool is_shim = site.call && site.call->internal;
    const bool is_certain =
        site.known_since < sampled || sites.heap().layout.has_one_frame_a_loop();
    if (is_certain && !site.is_short_lived && !is_shim) return site;
    return {.is_short_lived = site.is_short_lived || owners_of(instruction).was_replaced};
  }
  return {.is_short_lived = std::ranges::any_of(instructions, [&](Address instruction) {
            return owners_of(instruction).was_replaced;
          })};
}

std::optional<CodeId> SampledSites::owner_of_returned(PythonSites& sites, Address instruction,
                                                      const NativeOutline::Loop& loop,
                                                      Timestamp sampled) {
  Owners& owners = owners_of(instruction);
  const auto fits = [&](CodeId code) { return may_run(sites, loop, code); };
  const auto is_gone = [&](CodeId code) { return fits(code) && is_replaced(sites.heap(), code); };
  if (std::erase_if(owners.codes, is_gone) > 0) owners.was_replaced = true;
  const bool shares_bytecode = sites.heap().layout.has_one_frame_a_loop();
  const auto is_known = [&] {
    return shares_bytecode ? is_in_usual_place(loop, owners) : !owners.codes.empty();
  };
  if (!is_known() && sampled - owners.searched_in_vain > pause_after_vain_search) {
    const size_t before = owners.codes.size();
    for (const CodeId code : search_owners(sites, instruction, loop)) {
      if (sites.site_at(code, instruction).instructions.contains(instruction)) owners.add(code);
    }
    if (owners.codes.size() == before) owners.searched_in_vain = sampled;
  }
  if (!shares_bytecode) {
    return owners.codes.size() == 1 ? std::optional(owners.codes.front()) : std::nullopt;
  }
  const auto code = std::ranges::find(owners.codes, running_code(loop, owners), &CodeId::address);
  return code != owners.codes.end() ? std::optional(*code) : std::nullopt;
}

bool SampledSites::is_in_usual_place(const NativeOutline::Loop& loop, const Owners& owners) const {
  const std::vector<Address> words = loop.words();
  const auto place =
      static_cast<size_t>(std::ranges::max_element(times_with_code_) - times_with_code_.begin());
  return place < words.size() &&
         std::ranges::count(owners.codes, words[place], &CodeId::address) > 0;
}

// A loop can hold two functions that share their bytecode, as one may be a leftover. The true one
// is in the register or slot where loops most often hold their code.
Address SampledSites::running_code(const NativeOutline::Loop& loop, const Owners& owners) {
  const std::vector<Address> words = loop.words();
  times_with_code_.resize(std::max(times_with_code_.size(), words.size()));
  std::optional<size_t> best;
  bool is_tie = false;
  for (size_t place = 0; place < words.size(); ++place) {
    if (std::ranges::count(owners.codes, words[place], &CodeId::address) == 0) continue;
    const uint64_t times = ++times_with_code_[place];
    if (!best || times > times_with_code_[*best]) {
      best = place;
      is_tie = false;
    } else if (times == times_with_code_[*best] && words[place] != words[*best]) {
      is_tie = true;
    }
  }
  return best && !is_tie ? words[*best] : Address();
}

}  // namespace hotline
