#include "code/dwarf/dwarf_handle.h"

#include <array>
#include <utility>

namespace hotline {
namespace {

// Section 0 is reserved, and section 1 holds the names.
constexpr size_t first_wanted_section = 2;

std::string empty_elf_like(Elf64_Ehdr header) {
  std::array<Elf64_Shdr, first_wanted_section + DwarfSections::names.size()> sections{};
  std::string names(1, '\0');
  for (size_t i = 0; i < DwarfSections::names.size(); ++i) {
    sections[first_wanted_section + i] = {.sh_name = static_cast<uint32_t>(names.size()),
                                          .sh_type = SHT_PROGBITS};
    names += fmt::format(".debug_{}", DwarfSections::names[i]) + '\0';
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

Result<std::unique_ptr<DwarfHandle>> DwarfHandle::open(const ElfFile& file) {
  auto sections = DwarfSections::read(file);
  if (!sections) return sections.error();
  auto handle = open(file.header(), sections->contents());
  if (handle) (*handle)->own_sections_ = std::move(*sections);
  return handle;
}

Result<std::unique_ptr<DwarfHandle>> DwarfHandle::open(const Elf64_Ehdr& header,
                                                       const DwarfSections::Contents& contents) {
  elf_version(EV_CURRENT);
  auto handle = std::make_unique<DwarfHandle>();
  handle->contents_ = contents;
  handle->headers_ = empty_elf_like(header);
  handle->elf_.reset(elf_memory(handle->headers_.data(), handle->headers_.size()));

  for (size_t i = 0; i < contents.size(); ++i) {
    Elf_Data* data = elf_getdata(elf_getscn(handle->elf_.get(), first_wanted_section + i), nullptr);
    if (data == nullptr) return libdw_failure();
    data->d_buf = const_cast<std::byte*>(contents[i].data());  // libdw only reads.
    data->d_size = contents[i].size();
    handle->size_ += contents[i].size();
  }
  handle->dwarf_.reset(dwarf_begin_elf(handle->elf_.get(), DWARF_C_READ, nullptr));
  if (!handle->dwarf_) return libdw_failure();
  return handle;
}

}  // namespace hotline
