#include "code/dwarf/dwarf_handle.h"

#include <array>
#include <string_view>
#include <utility>

#include "code/dwarf/decompress.h"

namespace hotline {
namespace {

constexpr std::array<std::string_view, 9> wanted_sections = {
    "info", "abbrev", "line", "line_str", "str", "str_offsets", "addr", "ranges", "rnglists"};

// Section 0 is reserved, and section 1 holds the names.
constexpr size_t first_wanted_section = 2;

const Section& debug_section(const ElfFile& file, std::string_view kind) {
  const Section& plain = file.section_named(fmt::format(".debug_{}", kind));
  return plain.bytes.empty() ? file.section_named(fmt::format(".zdebug_{}", kind)) : plain;
}

std::string empty_elf_like(Elf64_Ehdr header) {
  std::array<Elf64_Shdr, first_wanted_section + wanted_sections.size()> sections{};
  std::string names(1, '\0');
  for (size_t i = 0; i < wanted_sections.size(); ++i) {
    sections[first_wanted_section + i] = {.sh_name = static_cast<uint32_t>(names.size()),
                                          .sh_type = SHT_PROGBITS};
    names += fmt::format(".debug_{}", wanted_sections[i]) + '\0';
  }
  sections[1] = {
      .sh_type = SHT_STRTAB, .sh_offset = sizeof header + sizeof sections, .sh_size = names.size()};
  header.e_phnum = 0;
  header.e_shoff = sizeof header;
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = sections.size();
  header.e_shstrndx = 1;
  std::string elf(text_of(std::as_bytes(std::span(&header, 1))));
  return elf.append(text_of(std::as_bytes(std::span(sections)))).append(names);
}

Error libdw_failure() {
  return failure("its debug info is damaged ({})", dwarf_errmsg(-1))
      .with_fix("Rebuild or reinstall it.");
}

}  // namespace

bool DwarfHandle::is_in(const ElfFile& file) { return !debug_section(file, "info").bytes.empty(); }

Result<std::unique_ptr<DwarfHandle>> DwarfHandle::open(const ElfFile& file) {
  elf_version(EV_CURRENT);
  auto handle = std::make_unique<DwarfHandle>();
  handle->headers_ = empty_elf_like(file.header());
  handle->elf_.reset(elf_memory(handle->headers_.data(), handle->headers_.size()));

  for (size_t i = 0; i < wanted_sections.size(); ++i) {
    const Section& section = debug_section(file, wanted_sections[i]);
    Bytes content = section.bytes;
    if (is_compressed(section)) {
      auto inflated = decompress(section);
      if (!inflated) return inflated.error();
      file.evict(section.bytes);
      content = handle->inflated_.emplace_back(std::move(*inflated)).bytes();
    }
    // libdw reads strings up to their NUL, wherever that is.
    if (wanted_sections[i].ends_with("str") && !text_of(content).ends_with('\0')) continue;
    Elf_Data* data = elf_getdata(elf_getscn(handle->elf_.get(), first_wanted_section + i), nullptr);
    if (data == nullptr) return libdw_failure();
    data->d_buf = const_cast<std::byte*>(content.data());  // libdw only reads.
    data->d_size = content.size();
    handle->size_ += content.size();
    if (wanted_sections[i] == "line") handle->line_tables_ = content;
  }
  handle->dwarf_.reset(dwarf_begin_elf(handle->elf_.get(), DWARF_C_READ, nullptr));
  if (!handle->dwarf_) return libdw_failure();
  return handle;
}

}  // namespace hotline
