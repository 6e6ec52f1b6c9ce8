#include "code/dwarf/split_units.h"

#include <dwarf.h>

#include <filesystem>
#include <utility>

#include "base/text.h"
#include "code/dwarf/die.h"

namespace hotline {
namespace {

// The offset that a skeleton gives under DWARF 5's name or under GNU's earlier one.
uint64_t base_in(Dwarf_Die& skeleton, unsigned name, unsigned gnu_name) {
  return number_attribute(skeleton, name)
      .value_or(number_attribute(skeleton, gnu_name).value_or(0));
}

Bytes bytes_after(Bytes section, uint64_t offset) {
  return offset < section.size() ? section.subspan(offset) : Bytes();
}

std::optional<uint64_t> id_of(Dwarf_CU* unit, uint8_t wanted_type) {
  uint8_t type = 0;
  uint64_t id = 0;
  const int failed = dwarf_cu_info(unit, nullptr, &type, nullptr, nullptr, &id, nullptr, nullptr);
  return failed == 0 && type == wanted_type ? std::optional(id) : std::nullopt;
}

std::optional<SplitUnit> open_split_unit(const ElfFile& file, DwarfSections::Contents sections,
                                         const DwarfHandle& binary, Dwarf_Die& skeleton,
                                         uint64_t id) {
  if (const Bytes index = file.section_named(".debug_cu_index").bytes; !index.empty()) {
    const auto own = find_in_package(index, id, sections);
    if (!own) return std::nullopt;
    sections = *own;
  }
  // The linker has to relocate these two, so they stay in the binary.
  sections[DwarfSections::Addr] = bytes_after(
      binary.section(DwarfSections::Addr), base_in(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base));
  sections[DwarfSections::Ranges] =
      bytes_after(binary.section(DwarfSections::Ranges),
                  number_attribute(skeleton, DW_AT_GNU_ranges_base).value_or(0));
  auto dwarf = DwarfHandle::open(file.header(), sections);
  if (!dwarf) return std::nullopt;

  SplitUnit split{.dwarf = std::move(*dwarf)};
  dwarf_lowpc(&skeleton, &split.base);
  Dwarf_CU* unit = nullptr;
  while (dwarf_get_units(split.dwarf->get(), unit, &unit, nullptr, nullptr, &split.die, nullptr) ==
         0) {
    if (id_of(unit, DW_UT_split_compile) == id) return split;
  }
  return std::nullopt;
}

}  // namespace

const SplitUnits::File* SplitUnits::file_at(const std::string& path) {
  if (files_.size() >= most_files && !files_.contains(path)) return nullptr;
  const auto [known, is_new] = files_.try_emplace(path);
  if (auto debug = is_new ? open_debug_candidate(path, open_) : std::nullopt) {
    if (auto sections = DwarfSections::read(debug->elf, ".dwo")) {
      known->second = File{std::move(debug->elf), std::move(*sections)};
    }
  }
  return known->second ? &*known->second : nullptr;
}

SplitUnits::Entry SplitUnits::search(const DwarfHandle& binary, Dwarf_Die& skeleton, uint64_t id) {
  namespace fs = std::filesystem;
  std::string name = text_attribute(skeleton, DW_AT_dwo_name);
  if (name.empty()) name = text_attribute(skeleton, DW_AT_GNU_dwo_name);
  const fs::path folder = fs::path(binary_path_).parent_path();
  const fs::path as_built = folder / text_attribute(skeleton, DW_AT_comp_dir) / name;

  for (const fs::path& path :
       {fs::path(binary_path_ + ".dwp"), as_built, folder / as_built.filename()}) {
    const File* file = file_at(path);
    if (file == nullptr || file->elf.has_changed()) continue;
    auto unit = open_split_unit(file->elf, file->sections.contents(), binary, skeleton, id);
    if (unit) return {file, std::move(unit)};
  }
  if (advice_) return {};
  const std::string lack = fmt::format("{} lacks frames for inlined calls", binary_path_);
  if (files_.size() >= most_files) {
    advice_ = {
        fmt::format("{}: its .dwo files are over the limit of {}", lack, with_commas(most_files)),
        "Join them into one package with dwp."};
  } else {
    advice_ = {fmt::format("{}: {} is missing, or is from another build", lack, as_built.string()),
               "Put its .dwo files or its .dwp beside it, or build without -gsplit-dwarf."};
  }
  return {};
}

const SplitUnit* SplitUnits::find(const DwarfHandle& binary, Dwarf_Die& skeleton) {
  const auto id = id_of(skeleton.cu, DW_UT_skeleton);
  if (!id) return nullptr;
  const auto [known, is_new] = units_.try_emplace(*id);
  Entry& entry = known->second;
  if (is_new) entry = search(binary, skeleton, *id);
  return entry.unit && !entry.file->elf.has_changed() ? &*entry.unit : nullptr;
}

// The index is a hash table of ids and row numbers, and then a table of offsets and one of sizes.
// Each of those has a row for each unit, and a column for each section.
std::optional<DwarfSections::Contents> find_in_package(Bytes index, uint64_t id,
                                                       DwarfSections::Contents sections) {
  ByteReader in(index);
  const auto [version, columns, rows, slots] = in.read<std::array<uint32_t, 4>>();
  const auto take_words = [&in](uint64_t count) { return in.take(count * sizeof(uint32_t)); };
  const auto word = [](Bytes table, uint64_t place) {
    return load<uint32_t>(table, place * sizeof(uint32_t)).value_or(0);
  };
  const Bytes ids = in.take(slots * sizeof id);
  const Bytes row_numbers = take_words(slots);
  const Bytes column_sections = take_words(columns);
  const Bytes offsets = take_words(uint64_t{rows} * columns);
  const Bytes sizes = take_words(uint64_t{rows} * columns);
  if (!in.ok()) return std::nullopt;

  uint32_t slot = 0;
  while (slot < slots && load<uint64_t>(ids, slot * sizeof id) != id) ++slot;
  const uint64_t row = word(row_numbers, slot);  // From 1.
  if (row == 0 || row > rows) return std::nullopt;

  constexpr std::array<std::pair<uint32_t, DwarfSections::Kind>, 4> divided = {
      {{DW_SECT_INFO, DwarfSections::Info},
       {DW_SECT_ABBREV, DwarfSections::Abbrev},
       {DW_SECT_STR_OFFSETS, DwarfSections::StrOffsets},
       {DW_SECT_RNGLISTS, DwarfSections::Rnglists}}};
  for (uint32_t column = 0; column < columns; ++column) {
    const uint64_t cell = (row - 1) * columns + column;
    for (const auto& [number, kind] : divided) {
      if (word(column_sections, column) != number) continue;
      sections[kind] = slice(sections[kind], word(offsets, cell), word(sizes, cell));
    }
  }
  return sections;
}

ptrdiff_t start_of_ranges(const SplitUnit& unit, Dwarf_Die& die) {
  Dwarf_Attribute ranges;
  Dwarf_Word index = 0;
  if (dwarf_attr(&die, DW_AT_ranges, &ranges) == nullptr || ranges.form != DW_FORM_rnglistx ||
      dwarf_formudata(&ranges, &index) != 0) {
    return 0;
  }
  // The section's header is followed by a table of offsets, which count from the table.
  const Bytes lists = unit.dwarf->section(DwarfSections::Rnglists);
  const bool is_64_bit = load<uint32_t>(lists) == UINT32_MAX;
  const size_t table = is_64_bit ? 20 : 12;
  const auto offset = load<uint32_t>(lists, table + index * (is_64_bit ? 8 : 4));
  return offset ? static_cast<ptrdiff_t>(table + *offset) : 0;
}

}  // namespace hotline
