#include "code/symbols/function_index.h"

#include <algorithm>
#include <ranges>

#include "code/machine.h"

namespace hotline {
namespace {

// The largest cold part that we know of, in CPython's eval loop, has 30 KB.
constexpr uint64_t longest_code_to_scan = 256 << 10;

// The vDSO exports about ten symbols.
constexpr size_t most_vdso_symbols = 64;

bool is_plt(const Section& section) {
  return section.name.starts_with(".plt") || section.name == ".iplt";
}

}  // namespace

FunctionIndex::FunctionIndex(const ElfFile& file, const ElfFile& full, FrameTable& frames)
    : file_(&file), frames_(&frames), symbols_(file, full) {}

std::optional<Function> FunctionIndex::at(ImageAddress address) {
  if (auto stub = plt_stub_at(address)) return stub;
  const auto function = declared_at(address);
  if (!function || !function->symbol.empty()) return function;

  const auto [known, is_new] = owners_.try_emplace(function->range.start, *function);
  if (is_new) {
    auto owner = owner_of_cold_part(function->range);
    if (!owner) owner = vdso_entry_for(function->range);
    if (owner) known->second = *owner;
  }
  return known->second;
}

std::optional<Function> FunctionIndex::declared_at(ImageAddress address) {
  if (const auto symbol = symbols_.covering(address)) return Function{symbol->name, symbol->range};
  const auto label = symbols_.label_before(address);
  const auto extent = frames_->extent_at_or_before(address);
  if (extent && extent->contains(address)) {
    // The function is named after its first label. A signal trampoline's is one byte past the start
    // of its CFI.
    auto name = symbols_.label_before(extent->start);
    if (!name || name->range.start != extent->start) name = label;
    return Function{name && extent->contains(name->range.start) ? name->name : "", *extent};
  }
  // A function with CFI after the label shows that the label's code has ended.
  if (!label || (extent && extent->start >= label->range.start)) return std::nullopt;
  return Function{label->name, label->range};
}

std::optional<Function> FunctionIndex::plt_stub_at(ImageAddress address) {
  const Section& plt = file_->code_section_at(address);
  if (!is_plt(plt)) return std::nullopt;
  const uint64_t given = plt.header.sh_entsize;
  const uint64_t size = given == 8 || given == 16 ? given : arch::default_plt_stub_size;
  const uint64_t offset = (address - plt.range().start) / size * size;
  const ImageAddress start = plt.range().start + offset;

  const auto [known, is_new] = plt_names_.try_emplace(start);
  if (is_new) {
    const auto slot = arch::plt_slot(slice(plt.bytes, offset, size), start);
    const std::string_view callee = slot ? name_in_got_slot(*slot) : "";
    if (!callee.empty()) known->second = std::string(callee) + "@plt";
  }
  if (known->second.empty()) return std::nullopt;
  return Function{known->second, {start, start + size}};
}

std::string_view FunctionIndex::name_in_got_slot(ImageAddress slot) const {
  size_t budget = file_->bytes().size();  // Tables that overlap could make the work quadratic.
  // Backwards, because .rela.plt is the likelier table and follows the far larger .rela.dyn.
  for (const Section& table : file_->sections() | std::views::reverse) {
    if (table.header.sh_type != SHT_RELA || !table.is_loaded()) continue;
    if (table.bytes.size() > budget) break;
    budget -= table.bytes.size();
    for (size_t i = table.count<Elf64_Rela>(); i-- > 0;) {
      const auto relocation = table.entry<Elf64_Rela>(i);
      if (relocation.r_offset != slot.value()) continue;
      const size_t index = ELF64_R_SYM(relocation.r_info);
      if (index == STN_UNDEF) {  // An ifunc, whose symbol lies on its resolver.
        const auto resolver = symbols_.covering(ImageAddress(relocation.r_addend));
        return resolver ? resolver->name : "";
      }
      const Section& symbols = file_->section(table.header.sh_link);
      return file_->section(symbols.header.sh_link)
          .string_at(symbols.entry<Elf64_Sym>(index).st_name);
    }
  }
  return {};
}

// A compiler moves rare paths away from their function. Such a part starts with a frame already
// on the stack, and it alone jumps into the middle of another function.
std::optional<Function> FunctionIndex::owner_of_cold_part(ImageRange part) {
  const auto first_rule = frames_->rule_at(part.start);
  if (!first_rule || first_rule->cfa == arch::rule_on_entry().cfa) return std::nullopt;
  std::optional<Function> owner;
  for (const ImageAddress target : jumps_in(part)) {
    if (part.contains(target) || is_plt(file_->code_section_at(target))) continue;
    const auto other = declared_at(target);
    if (!other || other->range.start == target) continue;
    if (owner && owner->range != other->range) return std::nullopt;
    owner = other;
  }
  return owner;
}

// The vDSO is stripped, and its exported functions may be no more than a jump to their bodies.
std::optional<Function> FunctionIndex::vdso_entry_for(ImageRange body) {
  const Section& exported = file_->section_of_type(SHT_DYNSYM);
  if (exported.count<Elf64_Sym>() > most_vdso_symbols) return std::nullopt;
  const Section& names = file_->section(exported.header.sh_link);
  std::optional<Function> entry;
  for (size_t i = 0; i < exported.count<Elf64_Sym>(); ++i) {
    const auto symbol = exported.entry<Elf64_Sym>(i);
    if (!names.string_at(symbol.st_name).starts_with("__vdso_")) continue;
    const auto function = declared_at(file_->address_of(symbol));
    if (!function || std::ranges::count(jumps_in(function->range), body.start) == 0) continue;
    if (entry && entry->range != function->range) return std::nullopt;
    entry = function;
  }
  return entry;
}

std::vector<ImageAddress> FunctionIndex::jumps_in(ImageRange range) const {
  if (range.size() > longest_code_to_scan) return {};
  return arch::jump_targets(slice(file_->bytes_from(range.start), 0, range.size()), range.start);
}

}  // namespace hotline
