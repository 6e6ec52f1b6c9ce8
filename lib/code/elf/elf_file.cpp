#include "code/elf/elf_file.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "code/machine.h"

namespace hotline {
namespace {

// Far above the longest name that templates make. It keeps a table without NULs from being slow.
constexpr size_t longest_string = size_t{64} << 10;

// Holds the ELF header, the program headers and, with every common linker, the build id.
constexpr size_t leading_bytes = 1024;

template <class Predicate>
const Section& first_section(std::span<const Section> sections, Predicate predicate) {
  static const Section none;
  const auto found = std::ranges::find_if(sections, predicate);
  return found != sections.end() ? *found : none;
}

template <PlainData T>
std::vector<T> read_table(Bytes file, uint64_t offset, uint16_t count) {
  const Bytes table = slice(file, offset, count * sizeof(T));
  std::vector<T> entries(table.size() / sizeof(T));
  if (!table.empty()) std::memcpy(entries.data(), table.data(), table.size());
  return entries;
}

}  // namespace

std::string_view Section::string_at(uint64_t offset) const {
  if (offset >= bytes.size()) return {};
  const std::string_view rest = text_of(bytes).substr(offset, longest_string);
  return rest.substr(0, rest.find('\0'));
}

Result<ElfFile> ElfFile::map(int fd) {
  auto mapping = FileMapping::create(fd);
  if (!mapping) return mapping.error();
  ElfFile file;
  file.mapping_ = std::move(*mapping);
  file.bytes_ = file.mapping_.bytes();
  if (const auto read = file.read_headers(); !read) return read.error();
  std::ranges::copy(file.mapped_headers(), file.first_headers_.begin());
  return file;
}

Result<ElfFile> ElfFile::adopt(std::vector<std::byte> bytes) {
  ElfFile file;
  file.owned_ = std::move(bytes);
  file.bytes_ = file.owned_;
  if (const auto read = file.read_headers(); !read) return read.error();
  if (file.header_.e_type != ET_REL) return file;
  if (file.sections_.empty()) return failure("an ELF object without sections");

  // A JIT need not load .eh_frame. Its 32-bit offsets then still have to reach the code.
  const Section& code = first_section(file.sections_, [](const Section& section) {
    return section.is_code() && section.header.sh_addr != 0;
  });
  for (Section& section : file.sections_) {
    if (section.name != ".eh_frame" || section.header.sh_addr != 0) continue;
    section.header.sh_addr = code.header.sh_addr;
  }
  size_t budget = file.bytes_.size();  // Tables that overlap could make the work quadratic.
  for (const Section& section : file.sections_) {
    if (section.header.sh_type != SHT_RELA) continue;
    if (section.bytes.size() > budget) return failure("an ELF object with overlapping sections");
    budget -= section.bytes.size();
    file.relocate(section);
  }
  return file;
}

Result<void> ElfFile::read_headers() {
  const auto header = load<Elf64_Ehdr>(bytes_);
  if (!header || !text_of(bytes_).starts_with(ELFMAG)) return failure("not an ELF file");
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
      header->e_machine != arch::elf_machine) {
    return failure("an ELF file for another kind of machine");
  }
  header_ = *header;
  segments_ = read_table<Elf64_Phdr>(bytes_, header_.e_phoff, header_.e_phnum);
  if (segments_.size() != header_.e_phnum) return failure("its ELF program headers are cut off");
  read_sections();
  return {};
}

void ElfFile::read_sections() {
  for (const auto& header : read_table<Elf64_Shdr>(bytes_, header_.e_shoff, header_.e_shnum)) {
    const uint64_t size = header.sh_type == SHT_NOBITS ? 0 : header.sh_size;
    sections_.push_back({.header = header, .bytes = slice(bytes_, header.sh_offset, size)});
    damaged_ |= sections_.back().bytes.size() != size;
  }
  damaged_ |= sections_.size() != header_.e_shnum;
  const Section& names = section(header_.e_shstrndx);
  for (Section& each : sections_) each.name = names.string_at(each.header.sh_name);
}

void ElfFile::relocate(const Section& relocations) {
  const Section& target = section(relocations.header.sh_info);
  if (target.bytes.empty()) return;
  if (target.name != ".eh_frame" && !target.name.starts_with(".debug_")) return;
  const Section& symbols = section(relocations.header.sh_link);
  for (size_t i = 0; i < relocations.count<Elf64_Rela>(); ++i) {
    const auto relocation = relocations.entry<Elf64_Rela>(i);
    const auto kind = arch::data_relocation(ELF64_R_TYPE(relocation.r_info));
    if (!kind || slice(target.bytes, relocation.r_offset, kind->size).empty()) continue;
    const auto symbol = symbols.entry<Elf64_Sym>(ELF64_R_SYM(relocation.r_info));
    uint64_t value = address_of(symbol).value() + relocation.r_addend;
    if (kind->is_relative) value -= target.header.sh_addr + relocation.r_offset;
    std::memcpy(&owned_[target.header.sh_offset + relocation.r_offset], &value, kind->size);
  }
}

std::array<std::string_view, 2> ElfFile::mapped_headers() const {
  const Bytes file = mapping_.bytes();
  return {text_of(file).substr(0, leading_bytes),
          text_of(slice(file, header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr)))};
}

bool ElfFile::has_changed() const {
  return mapping_.was_truncated() || !std::ranges::equal(mapped_headers(), first_headers_);
}

const Section& ElfFile::section(size_t index) const {
  return first_section(sections().subspan(std::min(index, sections_.size())),
                       [](const Section&) { return true; });
}

const Section& ElfFile::section_named(std::string_view name) const {
  return first_section(sections_, [&](const Section& each) { return each.name == name; });
}

const Section& ElfFile::section_of_type(uint32_t type) const {
  return first_section(sections_, [&](const Section& each) { return each.header.sh_type == type; });
}

const Section& ElfFile::code_section_at(ImageAddress address) const {
  return first_section(sections_, [&](const Section& each) {
    return each.is_code() && each.range().contains(address);
  });
}

Bytes ElfFile::bytes_from(ImageAddress address) const {
  for (const Elf64_Phdr& segment : segments_) {
    const uint64_t skipped = address.value() - segment.p_vaddr;
    if (segment.p_type != PT_LOAD || skipped >= segment.p_filesz) continue;
    return slice(bytes_, segment.p_offset + skipped, segment.p_filesz - skipped);
  }
  const Section& code = code_section_at(address);
  return code.bytes.empty() ? Bytes() : code.bytes.subspan(address - code.range().start);
}

ImageAddress ElfFile::address_of(const Elf64_Sym& symbol) const {
  const ImageAddress value(symbol.st_value);
  if (header_.e_type != ET_REL) return value;
  // DWARF refers to its other sections by offset, even where a JIT has loaded them.
  const Section& home = section(symbol.st_shndx);
  return home.is_loaded() ? value + home.header.sh_addr : value;
}

Bytes ElfFile::build_id() const {
  ByteReader note(section_named(".note.gnu.build-id").bytes);
  const auto header = note.read<Elf64_Nhdr>();
  note.skip(sizeof ELF_NOTE_GNU);
  return header.n_type == NT_GNU_BUILD_ID ? note.take(header.n_descsz) : Bytes();
}

std::optional<ImageAddress> address_of_mapping_in(std::span<const Elf64_Phdr> segments,
                                                  FileOffset offset, uint64_t size) {
  // lld lets segments share a page of the file, so the mapping may start before its segment.
  const Range<FileOffset> mapped{offset, offset + size};
  std::optional<ImageAddress> address;
  uint64_t most_shared = 0;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    const FileOffset start(segment.p_offset);
    const Range<FileOffset> shared{std::max(start, mapped.start),
                                   std::min(start + segment.p_filesz, mapped.end)};
    if (shared.empty() || shared.size() <= most_shared) continue;
    most_shared = shared.size();
    address = ImageAddress(segment.p_vaddr) + (offset - start);
  }
  return address;
}

}  // namespace hotline
