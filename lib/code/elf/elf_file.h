#pragma once

#include <elf.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/byte_reader.h"
#include "base/result.h"
#include "code/elf/file_mapping.h"

namespace hotline {

struct Section {
  std::string_view name;
  Elf64_Shdr header{};
  Bytes bytes;  // Empty unless the file holds all of them.

  ImageRange range() const {
    return {ImageAddress(header.sh_addr), ImageAddress(header.sh_addr + header.sh_size)};
  }
  bool is_loaded() const { return (header.sh_flags & SHF_ALLOC) != 0; }
  bool is_code() const { return is_loaded() && (header.sh_flags & SHF_EXECINSTR) != 0; }

  // For a section that is an array of T. Past the end, an entry is all zeros.
  template <PlainData T>
  size_t count() const {
    return bytes.size() / sizeof(T);
  }
  template <PlainData T>
  T entry(size_t index) const {
    return load<T>(bytes, index * sizeof(T)).value_or(T{});
  }

  // For a string table.
  std::string_view string_at(uint64_t offset) const;
};

// The structure of an ELF file for this machine. None of its bytes are trusted.
class ElfFile {
 public:
  static Result<ElfFile> map(int fd);
  // A relocatable object gets its .eh_frame and DWARF relocated to its sections' addresses.
  static Result<ElfFile> adopt(std::vector<std::byte> bytes);

  Bytes bytes() const { return bytes_; }
  const Elf64_Ehdr& header() const { return header_; }
  std::span<const Elf64_Phdr> segments() const { return segments_; }
  std::span<const Section> sections() const { return sections_; }

  // Each of these gives an empty section if there is no such one.
  const Section& section(size_t index) const;
  const Section& section_named(std::string_view name) const;
  const Section& section_of_type(uint32_t type) const;
  const Section& code_section_at(ImageAddress address) const;

  // From `address` to the end of the segment, or in an object the section, that holds it.
  Bytes bytes_from(ImageAddress address) const;
  ImageAddress address_of(const Elf64_Sym& symbol) const;
  Bytes build_id() const;

  // Whether its headers name sections that it does not hold.
  bool is_damaged() const { return damaged_; }
  // Whether it was truncated or overwritten in place since we mapped it.
  bool has_changed() const;
  // To be called after a scan of a large part that will not be needed again soon.
  void evict(Bytes part) const { mapping_.evict(part); }

 private:
  ElfFile() = default;
  Result<void> read_headers();
  void read_sections();
  void relocate(const Section& relocations);
  std::array<std::string_view, 2> mapped_headers() const;

  FileMapping mapping_;
  std::vector<std::byte> owned_;
  Bytes bytes_;  // Of one of those two.

  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::vector<Section> sections_;
  std::array<std::string, 2> first_headers_;  // As mapped_headers() were at first.
  bool damaged_ = false;
};

// The address of the first byte of an executable mapping of `size` bytes at `offset`.
std::optional<ImageAddress> address_of_mapping_in(std::span<const Elf64_Phdr> segments,
                                                  FileOffset offset, uint64_t size);

}  // namespace hotline
