#include "code/cfi/frame_entry.h"

#include <dwarf.h>

#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include "code/cfi/expression.h"

namespace hotline {
namespace {

using RuleValue = UnwindRule::Value;

// Bounds the nesting of DW_CFA_remember_state. Compilers use only one level.
constexpr size_t most_remembered_rows = 16;

// One row of the table that the instructions describe.
struct FrameRow {
  ReducedExpression cfa;
  std::array<std::optional<RuleValue>, arch::register_count> columns;  // Nothing: unchanged.
  bool is_outermost = false;
};

RuleValue relative_to(uint64_t base, uint64_t offset, bool loaded = false) {
  const auto wide = static_cast<int64_t>(offset);
  if (base > RuleValue::from_cfa || !std::in_range<int32_t>(wide)) return {};
  return {static_cast<uint8_t>(base), loaded, static_cast<int32_t>(wide)};
}

RuleValue register_plus(uint64_t number, uint64_t offset) {
  return number < arch::register_count ? relative_to(number, offset) : RuleValue{};
}

class FrameProgram {
 public:
  FrameProgram(const FrameEntry& entry, ImageAddress target)
      : entry_(entry), target_(target), location_(entry.range.start) {}

  std::optional<FrameRow> run() {
    if (!run(entry_.initial_instructions)) return std::nullopt;
    initial_ = row_;
    if (!run(entry_.instructions)) return std::nullopt;
    return row_;
  }

 private:
  bool run(PlacedBytes instructions) {
    CfiReader in(instructions);
    while (!in.done() && location_ <= target_) {
      const auto opcode = in.read<uint8_t>();
      if (!move(opcode, in) && !define_cfa(opcode, in) && !define_column(opcode, in) &&
          !change_state(opcode, in)) {
        return false;
      }
    }
    return in.ok();
  }

  // Each of the next four functions handles a group of opcodes, and returns false for any other
  // opcode or for invalid operands.

  bool move(uint8_t opcode, CfiReader& in) {
    if ((opcode & 0xc0) == DW_CFA_advance_loc) return advance(opcode & 0x3f);
    if (opcode == DW_CFA_advance_loc1) return advance(in.read<uint8_t>());
    if (opcode == DW_CFA_advance_loc2) return advance(in.read<uint16_t>());
    if (opcode == DW_CFA_advance_loc4) return advance(in.read<uint32_t>());
    if (opcode != DW_CFA_set_loc) return false;
    location_ = ImageAddress(in.read_encoded(entry_.pointer_encoding));
    return true;
  }

  bool define_cfa(uint8_t opcode, CfiReader& in) {
    switch (opcode) {
      case DW_CFA_def_cfa:
        cfa_register_ = in.read_uleb();
        return set_cfa_offset(in.read_uleb());
      case DW_CFA_def_cfa_sf:
        cfa_register_ = in.read_uleb();
        return set_cfa_offset(scaled(in.read_sleb()));
      case DW_CFA_def_cfa_register:
        cfa_register_ = in.read_uleb();
        return set_cfa_offset(cfa_offset_);
      case DW_CFA_def_cfa_offset:
        return set_cfa_offset(in.read_uleb());
      case DW_CFA_def_cfa_offset_sf:
        return set_cfa_offset(scaled(in.read_sleb()));
      case DW_CFA_def_cfa_expression:
        row_.cfa = read_expression(in);
        return true;
      default:
        return false;
    }
  }

  bool define_column(uint8_t opcode, CfiReader& in) {
    const unsigned short_form = opcode & 0xc0;
    if (short_form == DW_CFA_offset) return set(opcode & 0x3f, saved_at(in.read_uleb()));
    if (short_form == DW_CFA_restore) return restore(opcode & 0x3f);

    CfiReader operands = in;
    const uint64_t column = operands.read_uleb();
    if (!define_column(opcode, column, operands)) return false;
    in = operands;
    return true;
  }

  bool change_state(uint8_t opcode, CfiReader& in) {
    if (opcode == DW_CFA_remember_state && remembered_.size() < most_remembered_rows) {
      remembered_.emplace_back(row_, cfa_register_, cfa_offset_);
    } else if (opcode == DW_CFA_restore_state && !remembered_.empty()) {
      std::tie(row_, cfa_register_, cfa_offset_) = remembered_.back();
      remembered_.pop_back();
    } else if (opcode == DW_CFA_GNU_args_size) {
      in.read_uleb();
    } else {
      // Ignored: the unwinder strips the pointer authentication code from every return address
      // anyway.
      return opcode == DW_CFA_nop || opcode == DW_CFA_AARCH64_negate_ra_state;
    }
    return true;
  }

  bool define_column(uint8_t opcode, uint64_t column, CfiReader& in) {
    switch (opcode) {
      case DW_CFA_offset_extended:
        return set(column, saved_at(in.read_uleb()));
      case DW_CFA_offset_extended_sf:
        return set(column, saved_at(in.read_sleb()));
      case DW_CFA_val_offset:
        return set(column, relative_to(RuleValue::from_cfa, scaled(in.read_uleb())));
      case DW_CFA_val_offset_sf:
        return set(column, relative_to(RuleValue::from_cfa, scaled(in.read_sleb())));
      case DW_CFA_register:
        return set(column, register_plus(in.read_uleb(), 0));
      case DW_CFA_same_value:
        return set(column, std::nullopt);
      case DW_CFA_restore_extended:
        return restore(column);
      case DW_CFA_undefined:
        return set(column, RuleValue{}, true);
      case DW_CFA_expression: {
        const RuleValue place = read_expression(in).value;
        return set(column,
                   place.loaded ? RuleValue{} : relative_to(place.base, place.offset, true));
      }
      case DW_CFA_val_expression: {
        const ReducedExpression result = read_expression(in);
        return set(column, result.addend == 0 ? result.value : RuleValue{});
      }
      default:
        return false;
    }
  }

  bool advance(uint64_t units) {
    location_ += units * entry_.code_alignment;
    return true;
  }

  bool set_cfa_offset(uint64_t offset) {
    cfa_offset_ = offset;
    row_.cfa = {register_plus(cfa_register_, offset)};
    return true;
  }

  // Columns past our registers, such as those of vector registers, are of no use in a walk.
  bool set(uint64_t column, std::optional<RuleValue> value, bool is_undefined = false) {
    if (column < arch::register_count) row_.columns[column] = value;
    if (column == entry_.return_column) row_.is_outermost = is_undefined;
    return true;
  }

  bool restore(uint64_t column) {
    return column >= arch::register_count ||
           set(column, initial_.columns[column], initial_.is_outermost);
  }

  uint64_t scaled(uint64_t units) const { return units * entry_.data_alignment; }
  RuleValue saved_at(uint64_t units) const {
    return relative_to(RuleValue::from_cfa, scaled(units), true);
  }
  ReducedExpression read_expression(CfiReader& in) const {
    return reduce_expression(in.take_placed(in.read_uleb()), target_).value_or(ReducedExpression{});
  }

  const FrameEntry& entry_;
  ImageAddress target_;
  ImageAddress location_;
  FrameRow initial_;
  FrameRow row_;
  // These are kept while the CFA is an expression, because GCC later restores the rule by setting
  // only one.
  uint64_t cfa_register_ = RuleValue::unknown;
  uint64_t cfa_offset_ = 0;
  std::vector<std::tuple<FrameRow, uint64_t, uint64_t>> remembered_;
};

}  // namespace

std::optional<UnwindRule> reduce_to_rule(const FrameEntry& entry, ImageAddress address) {
  const auto row = FrameProgram(entry, address).run();
  if (!row || entry.return_column >= arch::register_count) return std::nullopt;
  if (row->is_outermost) return UnwindRule{.kind = UnwindRule::Kind::Outermost};

  const UnwindRule::Value return_address =
      row->columns[entry.return_column].value_or(register_plus(entry.return_column, 0));
  if (row->cfa.value.base >= arch::register_count || return_address.base == RuleValue::unknown) {
    return std::nullopt;
  }
  UnwindRule rule{.kind = entry.is_signal_frame ? UnwindRule::Kind::Signal : UnwindRule::Kind::Call,
                  .cfa = row->cfa.value,
                  .cfa_addend = row->cfa.addend,
                  .return_address = return_address};
  for (uint8_t number = 0; number < arch::register_count; ++number) {
    const auto& column = row->columns[number];
    const bool is_return_address = number == entry.return_column || number == arch::program_counter;
    if (column && !is_return_address) rule.restores.push_back({number, *column});
  }
  return rule;
}

}  // namespace hotline
