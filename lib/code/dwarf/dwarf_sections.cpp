#include "code/dwarf/dwarf_sections.h"

#include <utility>

#include "code/dwarf/decompress.h"

namespace hotline {
namespace {

const Section& debug_section(const ElfFile& file, std::string_view name, std::string_view suffix) {
  const Section& plain = file.section_named(fmt::format(".debug_{}{}", name, suffix));
  if (!plain.bytes.empty()) return plain;
  return file.section_named(fmt::format(".zdebug_{}{}", name, suffix));
}

}  // namespace

bool DwarfSections::are_in(const ElfFile& file) {
  return !debug_section(file, names[Info], "").bytes.empty();
}

Result<DwarfSections> DwarfSections::read(const ElfFile& file, std::string_view suffix) {
  DwarfSections sections;
  for (size_t kind = 0; kind < names.size(); ++kind) {
    const Section& section = debug_section(file, names[kind], suffix);
    Bytes content = section.bytes;
    if (is_compressed(section)) {
      auto inflated = decompress(section);
      if (!inflated) return inflated.error();
      file.evict(section.bytes);
      content = sections.inflated_.emplace_back(std::move(*inflated)).bytes();
    }
    // libdw reads strings up to their NUL, wherever that is.
    if ((kind == Str || kind == LineStr) && !text_of(content).ends_with('\0')) continue;
    sections.contents_[kind] = content;
  }
  return sections;
}

}  // namespace hotline
