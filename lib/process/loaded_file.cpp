#include "process/loaded_file.h"

#include <algorithm>
#include <cstring>

#include <absl/hash/hash.h>

#include "code/elf/dynamic_sections.h"
#include "code/elf/elf_file.h"

namespace hotline {
namespace {

// Linkers write about ten. Each may be copied in full, so their number bounds the work.
constexpr size_t most_segments = 64;

template <PlainData T>
std::optional<T> read_from_file(const TargetMemory& memory, std::span<const Mapping> parts,
                                FileOffset offset) {
  const auto part = std::ranges::find_if(
      parts, [&](const Mapping& each) { return offset - each.offset < each.range.size(); });
  if (part == parts.end()) return std::nullopt;
  return memory.read<T>(part->range.start + (offset - part->offset));
}

}  // namespace

std::optional<LoadedFile> LoadedFile::find(const TargetMemory& memory, const Mapping& code,
                                           std::span<const Mapping> parts) {
  const bool is_still_mapped = std::ranges::any_of(parts, [&](const Mapping& part) {
    return part.range.contains(code.range.start) &&
           code.range.start - part.range.start == code.offset - part.offset;
  });
  const auto header = read_from_file<Elf64_Ehdr>(memory, parts, FileOffset(0));
  if (!is_still_mapped || !header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_phnum > most_segments) {
    return std::nullopt;
  }

  LoadedFile file;
  file.memory_ = memory;
  file.header_ = *header;
  for (size_t i = 0; i < header->e_phnum; ++i) {
    const FileOffset offset(header->e_phoff + i * sizeof(Elf64_Phdr));
    const auto segment = read_from_file<Elf64_Phdr>(memory, parts, offset);
    if (!segment || segment->p_filesz > UINT64_MAX - segment->p_offset) return std::nullopt;
    file.segments_.push_back(*segment);
    if (segment->p_type != PT_LOAD) continue;
    file.size_ = std::max(file.size_, segment->p_offset + segment->p_filesz);
  }
  const auto start = address_of_mapping_in(file.segments_, code.offset, code.range.size());
  if (!start) return std::nullopt;
  file.bias_ = code.range.start.value() - start->value();
  return file;
}

std::optional<LoadedFile::Copy> LoadedFile::copy() const {
  Copy copy{.file = std::vector<std::byte>(size_)};
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD) continue;
    const auto place = std::span(copy.file).subspan(segment.p_offset, segment.p_filesz);
    if (memory_.read_some(Address(bias_ + segment.p_vaddr), place) != place.size()) return {};
    if ((segment.p_flags & PF_W) != 0) continue;
    copy.hash = absl::HashOf(copy.hash, text_of(place));
  }
  copy.file = with_dynamic_sections(std::move(copy.file), header_, segments_, bias_);
  return copy;
}

}  // namespace hotline
