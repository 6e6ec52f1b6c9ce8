#include "tests/replay/tool/library_excerpt.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "code/elf/elf_file.h"
#include "unwind/machine_code.h"

namespace hotline {
namespace {

// Hotline looks these up by name, to recognise CPython and the dynamic linker.
bool is_looked_up(std::string_view symbol) {
  return symbol.starts_with("Py") || symbol.starts_with("_Py") || symbol == "_rtld_global";
}

class Excerpt {
 public:
  Excerpt(Bytes library, const std::set<FileOffset>& sampled)
      : elf_(ElfFile::adopt({library.begin(), library.end()}).value()),
        file_{.size = library.size()} {
    for (const Elf64_Phdr& segment : elf_.segments()) {
      for (const FileOffset offset : sampled) {
        const uint64_t within = offset.value() - segment.p_offset;
        if (segment.p_type != PT_LOAD || within >= segment.p_filesz) continue;
        sampled_.emplace(segment.p_vaddr + within);
      }
    }
    keep_headers();
    keep_unwind_rules();
    keep_symbols();
    keep_calls();
  }

  CapturedFile file() const { return file_; }

 private:
  // As linkers write .eh_frame_hdr. The offsets in its rows are from its own start.
  struct SearchTable {
    uint32_t version_and_encodings;
    int32_t eh_frame;
    uint32_t rows;
  };
  struct SearchRow {
    int32_t function;
    int32_t entry;
  };

  // A return address can be the end of its function.
  bool is_sampled(ImageAddress start, ImageAddress end) const {
    return sampled_.lower_bound(start) != sampled_.upper_bound(end);
  }

  uint64_t offset_of(Bytes part) const { return part.data() - elf_.bytes().data(); }

  void keep(Bytes part) {
    if (!part.empty()) file_.content[offset_of(part)] = text_of(part);
  }

  void keep_headers() {
    const Elf64_Ehdr& header = elf_.header();
    keep(slice(elf_.bytes(), 0, sizeof header));
    keep(slice(elf_.bytes(), header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)));
    keep(slice(elf_.bytes(), header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
    keep(elf_.section(header.e_shstrndx).bytes);
    keep(elf_.section_named(".note.gnu.build-id").bytes);
  }

  // A CIE or an FDE, which starts with the length of its rest.
  Bytes frame_entry_at(ImageAddress address) const {
    const Bytes rest = elf_.bytes_from(address);
    return rest.first(sizeof(uint32_t) + load<uint32_t>(rest).value());
  }

  void keep_unwind_rules() {
    const Section& section = elf_.section_named(".eh_frame_hdr");
    ByteReader reader(section.bytes);
    auto table = reader.read<SearchTable>();
    std::string kept_rows;
    for (uint32_t left = std::exchange(table.rows, 0); left > 0; --left) {
      const Bytes row = reader.take(sizeof(SearchRow));
      const auto [function, entry] = load<SearchRow>(row).value();
      const ImageAddress start = section.range().start + function;
      const ImageAddress place = section.range().start + entry;
      const Bytes fde = frame_entry_at(place);
      const auto [length, distance_to_cie, relative_start, size] =
          load<std::array<uint32_t, 4>>(fde).value();
      if (!is_sampled(start, start + size)) continue;
      keep(fde);
      keep(frame_entry_at(place + sizeof length - distance_to_cie));
      kept_rows += text_of(row);
      ++table.rows;
    }
    if (section.bytes.empty()) return;
    file_.content[offset_of(section.bytes)] =
        std::string(text_of(std::as_bytes(std::span(&table, 1)))) + kept_rows;
  }

  void keep_symbols() {
    const Section& symbols = elf_.section_of_type(SHT_DYNSYM);
    const Section& names = elf_.section(symbols.header.sh_link);
    for (size_t index = 0; index < symbols.count<Elf64_Sym>(); ++index) {
      const auto symbol = symbols.entry<Elf64_Sym>(index);
      const std::string_view name = names.string_at(symbol.st_name);
      const ImageAddress start(symbol.st_value);
      if (!start || (!is_sampled(start, start + symbol.st_size) && !is_looked_up(name))) continue;
      keep(slice(symbols.bytes, index * sizeof symbol, sizeof symbol));
      keep(bytes_of(name));
      if (name == "Py_Version") keep(elf_.bytes_from(start).first(symbol.st_size));
    }
  }

  // The unwinder checks that a call comes before each return address.
  void keep_calls() {
    for (const ImageAddress address : sampled_) {
      keep(slice(elf_.bytes_from(address - arch::longest_call), 0, arch::longest_call));
    }
  }

  ElfFile elf_;
  std::set<ImageAddress> sampled_;
  CapturedFile file_;
};

}  // namespace

CapturedFile excerpt_of_library(Bytes library, const std::set<FileOffset>& sampled) {
  return Excerpt(library, sampled).file();
}

}  // namespace hotline
