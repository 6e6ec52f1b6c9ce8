#include "code/elf/dynamic_sections.h"

#include <algorithm>
#include <cstring>

#include "base/byte_reader.h"

namespace hotline {
namespace {

// Finds the dynamic linker's tables as it does itself.
class DynamicSegment {
 public:
  DynamicSegment(Bytes file, std::span<const Elf64_Phdr> segments, uint64_t bias)
      : file_(file), segments_(segments), bias_(bias) {
    const auto dynamic = std::ranges::find(segments, uint32_t{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (dynamic != segments.end()) entries_ = slice(file, dynamic->p_offset, dynamic->p_filesz);
  }

  Bytes strings() const { return slice(table(DT_STRTAB), 0, value(DT_STRSZ)); }
  Bytes symbols() const { return slice(table(DT_SYMTAB), 0, symbol_count() * sizeof(Elf64_Sym)); }

 private:
  uint64_t value(int64_t tag) const {
    for (ByteReader in(entries_);;) {
      const auto entry = in.read<Elf64_Dyn>();
      if (entry.d_tag == tag) return entry.d_un.d_val;
      if (entry.d_tag == DT_NULL) return 0;
    }
  }

  // From where an entry points to the end of that segment.
  Bytes table(int64_t tag) const {
    uint64_t address = value(tag);
    if (address == 0) return {};
    if (address >= bias_) address -= bias_;  // glibc relocates these entries, and musl does not.
    for (const Elf64_Phdr& segment : segments_) {
      const uint64_t skipped = address - segment.p_vaddr;
      if (segment.p_type != PT_LOAD || skipped >= segment.p_filesz) continue;
      return slice(file_, segment.p_offset + skipped, segment.p_filesz - skipped);
    }
    return {};
  }

  // The number of dynamic symbols, which only the hash tables give. DT_HASH stores it, and in
  // DT_GNU_HASH the last chain ends at the last symbol.
  uint64_t symbol_count() const {
    if (const auto count = load<uint32_t>(table(DT_HASH), sizeof(uint32_t))) return *count;
    struct GnuHashHeader {
      uint32_t buckets, first_symbol, filter_words, filter_shift;
    };
    ByteReader in(table(DT_GNU_HASH));
    const auto header = in.read<GnuHashHeader>();
    in.skip(header.filter_words * sizeof(uint64_t));
    uint64_t last = 0;
    for (uint32_t i = 0; i < header.buckets && in.ok(); ++i) {
      last = std::max<uint64_t>(last, in.read<uint32_t>());
    }
    if (last < header.first_symbol) return header.first_symbol;
    in.skip((last - header.first_symbol) * sizeof(uint32_t));
    while (in.ok() && (in.read<uint32_t>() & 1) == 0) ++last;
    return last + 1;
  }

  Bytes file_;
  std::span<const Elf64_Phdr> segments_;
  uint64_t bias_;
  Bytes entries_;
};

// The whole note, with its header. A segment can hold several.
Bytes find_build_id_note(Bytes file, std::span<const Elf64_Phdr> segments) {
  const auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    ByteReader in(slice(file, segment.p_offset, segment.p_filesz));
    while (const auto note = load<Elf64_Nhdr>(in.rest())) {
      const Bytes whole = in.take(sizeof *note + padded(note->n_namesz) + padded(note->n_descsz));
      const bool is_gnus = text_of(slice(whole, sizeof *note, 3)) == ELF_NOTE_GNU;
      if (is_gnus && note->n_type == NT_GNU_BUILD_ID) return whole;
    }
  }
  return {};
}

Elf64_Shdr section_for(const Elf64_Phdr& segment) {
  const bool is_code = (segment.p_flags & PF_X) != 0;
  return {.sh_type = SHT_PROGBITS,
          .sh_flags = uint64_t{SHF_ALLOC} | (is_code ? SHF_EXECINSTR : 0),
          .sh_addr = segment.p_vaddr,
          .sh_offset = segment.p_offset,
          .sh_size = segment.p_filesz};
}

// Makes each defined symbol name the one of `sections` that holds it.
void renumber_symbols(std::span<std::byte> symbols, std::span<const Elf64_Shdr> sections) {
  for (size_t at = 0; auto symbol = load<Elf64_Sym>(symbols, at); at += sizeof(Elf64_Sym)) {
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE) continue;
    const auto home = std::ranges::find_if(sections, [&](const Elf64_Shdr& section) {
      return symbol->st_value - section.sh_addr < section.sh_size;
    });
    symbol->st_shndx =
        home == sections.end() ? SHN_ABS : static_cast<Elf64_Section>(home - sections.begin());
    std::memcpy(&symbols[at], &*symbol, sizeof *symbol);
  }
}

// Returns where they start.
uint64_t append_to_file(std::vector<std::byte>& file, Bytes bytes) {
  file.insert(file.end(), bytes.begin(), bytes.end());
  return file.size() - bytes.size();
}

}  // namespace

std::vector<std::byte> with_dynamic_sections(std::vector<std::byte> file, Elf64_Ehdr header,
                                             std::span<const Elf64_Phdr> segments, uint64_t bias) {
  using namespace std::string_view_literals;
  constexpr auto names = "\0.note.gnu.build-id\0"sv;  // The others are found by their type.

  const DynamicSegment dynamic(file, segments, bias);
  const auto section_at = [&file](Bytes part, Elf64_Shdr section) {
    section.sh_offset = part.empty() ? 0 : part.data() - file.data();
    section.sh_size = part.size();
    return section;
  };
  std::vector<Elf64_Shdr> sections(1);
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD) sections.push_back(section_for(segment));
  }
  const auto after_symbols = static_cast<uint32_t>(sections.size() + 1);
  const Elf64_Shdr symbols =
      section_at(dynamic.symbols(), {.sh_type = SHT_DYNSYM, .sh_link = after_symbols});
  renumber_symbols(std::span(file).subspan(symbols.sh_offset, symbols.sh_size), sections);
  sections.push_back(symbols);
  sections.push_back(section_at(dynamic.strings(), {.sh_type = SHT_STRTAB}));
  sections.push_back(
      section_at(find_build_id_note(file, segments), {.sh_name = 1, .sh_type = SHT_NOTE}));

  // Reserve the exact size, or the vector would double in memory.
  file.reserve(file.size() + names.size() + segments.size_bytes() +
               (sections.size() + 1) * sizeof(Elf64_Shdr));
  sections.push_back({.sh_type = SHT_STRTAB,
                      .sh_offset = append_to_file(file, bytes_of(names)),
                      .sh_size = names.size()});
  header.e_phoff = append_to_file(file, std::as_bytes(segments));
  header.e_shoff = append_to_file(file, std::as_bytes(std::span(sections)));
  header.e_shnum = static_cast<Elf64_Half>(sections.size());
  header.e_shstrndx = static_cast<Elf64_Half>(sections.size() - 1);
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

}  // namespace hotline
