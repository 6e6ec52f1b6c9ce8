#include "unwind/unwinder.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "unwind/machine_code.h"
#include "unwind/stack_copy.h"

namespace hotline {
namespace {

using Return = RuleCache::Return;

// Stops the walk of a corrupt stack that loops. A real walk runs out of copied bytes sooner.
constexpr size_t most_frames = size_t{1} << 15;

// A frame pointer further away than this is likelier to be some caller's than the frame's own.
constexpr uint64_t largest_unanalysed_frame = 8 << 10;

bool needs_red_zone(const UnwindRule& rule) {
  return rule.cfa.loaded && rule.cfa.base == arch::stack_pointer && rule.cfa.offset < 0;
}

// One walk up one stack.
class Walk {
 public:
  Walk(RuleCache& rules, const Process& process, const Registers& registers, Bytes stack,
       Unwinder::Rules allowed)
      : rules_(rules),
        has_only_cfi_(allowed == Unwinder::Rules::OnlyCfi),
        process_(process),
        stack_(registers.sp(), stack),
        registers_(registers),
        pc_(registers.pc()),
        region_(process.code.find(pc_)) {}

  NativeStack::End run(std::vector<NativeFrame>& frames) {
    if (region_ != nullptr) site_ = &rules_.site(point());
    while (frames.size() < most_frames) {
      frames.push_back({pc_, {.start = registers_.sp()}, region_, preserved_registers()});
      if (region_ == nullptr) break;
      const Outcome outcome = step();
      if (outcome == Outcome::Outermost) return NativeStack::End::EntryPoint;
      if (outcome == Outcome::Cut) return NativeStack::End::StackCut;
      if (outcome != Outcome::Moved) break;
      frames.back().stack.end = registers_.sp();
    }
    return NativeStack::End::NoRule;
  }

 private:
  enum class Outcome {
    Moved,
    Outermost,
    Cut,
    Missed,   // The rule does not fit this frame, and another may.
    Null,     // As Missed, but with 0 for the return address.
    Refused,  // It led to code, but not to a return address. Another rule could skip that caller.
  };
  enum class Source { Cfi, Guess };

  CodePoint point() const { return {process_, *region_, pc_}; }

  decltype(NativeFrame::preserved) preserved_registers() const {
    decltype(NativeFrame::preserved) values;
    std::ranges::transform(arch::callee_saved, values.begin(),
                           [this](uint8_t number) { return registers_.get(number).value_or(0); });
    return values;
  }

  Outcome step() {
    if (at_planted_return_) return Outcome::Outermost;
    if (!site_->cfi) return has_only_cfi_ ? Outcome::Missed : step_without_cfi();
    if (site_->cfi->kind == UnwindRule::Kind::Outermost) return Outcome::Outermost;
    const Outcome outcome = needs_red_zone(*site_->cfi) ? follow_aligned_frame(*site_->cfi)
                                                        : follow(*site_->cfi, Source::Cfi);
    if (has_only_cfi_ || (outcome != Outcome::Missed && outcome != Outcome::Null)) return outcome;
    // Assembly can have CFI that leaves out what it pushes, and CFI can need a register that the
    // sample of a sleeping thread lacks.
    const Outcome derived = follow_machine_code();
    if (derived == Outcome::Moved || derived == Outcome::Cut) return derived;
    // Coroutine libraries begin a stack with a null return address.
    return outcome == Outcome::Null ? Outcome::Outermost : outcome;
  }

  // OpenSSL's SHA-2 moves its stack pointer in a loop, and its CFI reads a copy of the old one from
  // below the stack pointer, which no sample holds. The prologue has saved the original above it.
  Outcome follow_aligned_frame(UnwindRule rule) {
    const auto frame = rules_.aligned_frame(point());
    if (!frame) return Outcome::Missed;
    const uint64_t sp = registers_.sp().value();
    const uint64_t slot = frame->slot_above(sp);
    const auto saved = stack_.word_at(Address(slot));
    if (!saved) return Outcome::Cut;
    if (frame->slot_for(*saved) != slot) return Outcome::Missed;
    rule.cfa.offset = static_cast<int32_t>(slot - sp);
    rule.cfa_addend = frame->cfa_addend;
    return follow(rule, Source::Guess);
  }

  Outcome step_without_cfi() {
    Outcome outcome = follow_machine_code();
    if (outcome != Outcome::Moved && is_fresh_from_clone()) return Outcome::Outermost;
    if (outcome == Outcome::Missed && frame_pointer_is_own()) {
      outcome = follow_guess(arch::frame_pointer_rule());
    }
    return outcome;
  }

  Outcome follow_machine_code() {
    const bool knows_frame_pointer = registers_.get(arch::frame_pointer).has_value();
    const Outcome outcome = follow_guess(rules_.rule_from_entry(point(), knows_frame_pointer));
    if (outcome != Outcome::Missed) return outcome;
    return follow_guess(rules_.rule_from_return(point(), is_caller_));
  }

  Outcome follow_guess(const UnwindRule* rule) {
    const Outcome outcome = rule != nullptr ? follow(*rule, Source::Guess) : Outcome::Missed;
    return outcome == Outcome::Null ? Outcome::Missed : outcome;
  }

  // Moves to the caller that `rule` gives, if that passes the checks.
  Outcome follow(const UnwindRule& rule, Source source) {
    CallerRegisters caller;
    const StackCopy::Step step = stack_.step(rule, registers_, caller);
    if (step == StackCopy::Step::Cut) return Outcome::Cut;
    if (step == StackCopy::Step::Failed) return Outcome::Missed;
    if (is_caller_ && caller.sp == registers_.sp()) return Outcome::Missed;
    if (!caller.pc) return stack_.has_blank_page_at(caller.sp - 1) ? Outcome::Cut : Outcome::Null;
    return move_to(caller, rule.kind == UnwindRule::Kind::Signal, source);
  }

  // Checks that the caller's address follows a call, unless a signal has interrupted it there.
  Outcome move_to(const CallerRegisters& caller, bool was_interrupted, Source source) {
    Address pc = was_interrupted ? caller.pc : caller.pc - 1;
    const CodeRegion* region = region_at(pc);
    if (region == nullptr) return Outcome::Missed;
    const RuleCache::Site* site = &rules_.site({process_, *region, pc});
    if (!was_interrupted) {
      // A JIT may have reused the memory and not yet said so: V8 buffers its jitdump.
      if (!is_plausible(site->as_return) && region->origin == CodeRegion::Origin::Jit) {
        region = mapping_at(pc);
        if (region == nullptr) return Outcome::Refused;
        site = &rules_.site({process_, *region, pc});
        if (site->as_return != Return::AfterCall) return Outcome::Refused;
      }
      at_planted_return_ = site->as_return == Return::FunctionStart && source == Source::Cfi;
      if (!at_planted_return_ && !is_plausible(site->as_return)) return Outcome::Refused;
      // No call instruction precedes these return addresses, so they need no step back into one.
      if (at_planted_return_ || site->as_return == Return::SignalTrampoline) pc += 1;
    }
    caller.apply_to(registers_);
    pc_ = pc;
    region_ = region;
    site_ = site;
    is_caller_ = !was_interrupted;
    return Outcome::Moved;
  }

  static bool is_plausible(Return kind) {
    return kind != Return::Implausible && kind != Return::FunctionStart;
  }

  const CodeRegion* region_at(Address address) const {
    // Most callers are in their callee's ELF image. Other regions can have JIT code laid over them.
    const bool is_same = region_->image && region_->detail == CodeRegion::Detail::Object &&
                         region_->range.contains(address);
    return is_same ? region_ : process_.code.find(address);
  }

  const CodeRegion* mapping_at(Address address) const {
    const auto after = process_.code.mappings().upper_bound(address);
    if (after == process_.code.mappings().begin()) return nullptr;
    const CodeRegion& mapping = std::prev(after)->second;
    return mapping.range.contains(address) ? &mapping : nullptr;
  }

  // In a prologue, an epilogue or a function without a frame, the frame pointer is still a
  // caller's, and following it would skip that caller. Its return address then lies in between.
  bool frame_pointer_is_own() {
    const Address frame(registers_.get(arch::frame_pointer).value_or(0));
    const uint64_t size = frame - registers_.sp();
    if (size > largest_unanalysed_frame) return false;
    for (uint64_t below = sizeof(uint64_t); below <= size; below += sizeof(uint64_t)) {
      const Address call = Address(stack_.word_at(frame - below).value_or(0)) - 1;
      const CodeRegion* region = region_at(call);
      if (region != nullptr && is_plausible(rules_.site({process_, *region, call}).as_return)) {
        return false;
      }
    }
    return true;
  }

  bool is_fresh_from_clone() const {
    if (is_caller_ || region_->origin != CodeRegion::Origin::File) return false;
    const AddressRange before{std::max(pc_ - arch::clone_tail, region_->range.start), pc_};
    return arch::is_fresh_from_clone(read_code(process_, *region_, before), registers_);
  }

  RuleCache& rules_;
  const bool has_only_cfi_;
  const Process& process_;
  StackCopy stack_;

  // Of the frame that the walk has reached.
  Registers registers_;
  Address pc_;
  const CodeRegion* region_;
  const RuleCache::Site* site_ = nullptr;  // Valid until the first attempt to leave the frame.
  bool is_caller_ = false;
  bool at_planted_return_ = false;
};

}  // namespace

const NativeStack& Unwinder::walk(const Process& process, const Registers& registers, Bytes stack,
                                  Rules allowed) {
  result_.frames.clear();
  result_.end = registers.empty()
                    ? NativeStack::End::NoRule
                    : Walk(rules_, process, registers, stack, allowed).run(result_.frames);
  return result_;
}

}  // namespace hotline
