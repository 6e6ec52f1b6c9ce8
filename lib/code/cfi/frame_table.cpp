#include "code/cfi/frame_table.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <string_view>

#include "code/elf/elf_file.h"

namespace hotline {
namespace {

// Bounds a CIE's augmentation string. The longest in use is "zPLRSB".
constexpr size_t longest_augmentation = 8;

// Both are relative to the start of .eh_frame_hdr.
struct HeaderRow {
  int32_t function;
  int32_t entry;
};

struct FrameHeader {
  ImageAddress eh_frame;
  Bytes rows;  // Empty unless in the one format that linkers write.
};

FrameHeader parse_frame_header(PlacedBytes header) {
  CfiReader in(header);
  const auto [version, pointer_encoding, count_encoding, row_encoding] =
      in.read<std::array<uint8_t, 4>>();
  const ImageAddress eh_frame(in.read_encoded(pointer_encoding));
  if (!in.ok() || version != 1) return {};
  if (row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) return {eh_frame};
  return {eh_frame, in.take(in.read_encoded(count_encoding) * sizeof(HeaderRow))};
}

// The CIE or FDE at `offset`, without its length. Empty at the end of the section.
PlacedBytes record_at(PlacedBytes eh_frame, uint64_t offset) {
  CfiReader in(eh_frame);
  in.skip(offset);
  return in.take_placed(in.read<uint32_t>());
}

// Returns whether the entries that use this CIE have augmentation data of their own.
std::optional<bool> parse_cie(PlacedBytes record, FrameEntry& entry) {
  CfiReader in(record);
  if (in.read<uint32_t>() != 0) return std::nullopt;
  const auto version = in.read<uint8_t>();
  if (text_of(in.rest()).substr(0, longest_augmentation).find('\0') == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view augmentation = in.read_string();
  entry.code_alignment = in.read_uleb();
  entry.data_alignment = in.read_sleb();
  entry.return_column = version == 1 ? in.read<uint8_t>() : in.read_uleb();

  const bool has_data = augmentation.starts_with('z');
  if (!has_data && !augmentation.empty()) return std::nullopt;
  CfiReader data(in.take_placed(has_data ? in.read_uleb() : 0));
  for (const char letter : augmentation) {
    if (letter == 'R') entry.pointer_encoding = data.read<uint8_t>();
    if (letter == 'P') data.read_encoded(data.read<uint8_t>());
    if (letter == 'L') data.skip(1);
    if (letter == 'S') entry.is_signal_frame = true;
  }
  entry.initial_instructions = in.take_placed(in.rest().size());
  if (!in.ok() || !data.ok()) return std::nullopt;
  return has_data;
}

std::optional<FrameEntry> parse_fde(PlacedBytes eh_frame, uint64_t offset) {
  CfiReader in(record_at(eh_frame, offset));
  const uint64_t pointer_offset = in.address() - eh_frame.address;
  const auto distance_to_cie = in.read<uint32_t>();
  if (distance_to_cie == 0) return std::nullopt;

  FrameEntry entry;
  const auto has_data = parse_cie(record_at(eh_frame, pointer_offset - distance_to_cie), entry);
  if (!has_data) return std::nullopt;
  entry.range.start = ImageAddress(in.read_encoded(entry.pointer_encoding));
  entry.range.end = entry.range.start + in.read_encoded(entry.pointer_encoding & 0x0f);
  if (*has_data) in.skip(in.read_uleb());
  entry.instructions = in.take_placed(in.rest().size());
  if (!in.ok() || entry.range.empty()) return std::nullopt;
  return entry;
}

}  // namespace

FrameTable::FrameTable(PlacedBytes eh_frame, PlacedBytes header)
    : eh_frame_(eh_frame),
      header_address_(header.address),
      header_rows_(parse_frame_header(header).rows) {}

// By segment where possible, as the C++ runtime does: section headers can be stripped too.
FrameTable FrameTable::of(const ElfFile& file) {
  for (const Elf64_Phdr& segment : file.segments()) {
    if (segment.p_type != PT_GNU_EH_FRAME) continue;
    const PlacedBytes header{slice(file.bytes(), segment.p_offset, segment.p_filesz),
                             ImageAddress(segment.p_vaddr)};
    const FrameHeader parsed = parse_frame_header(header);
    if (parsed.rows.empty()) break;
    return FrameTable({file.bytes_from(parsed.eh_frame), parsed.eh_frame}, header);
  }
  const Section& section = file.section_named(".eh_frame");
  return FrameTable({section.bytes, section.range().start});
}

std::optional<UnwindRule> FrameTable::rule_at(ImageAddress address) {
  const auto entry = entry_at_or_before(address);
  if (!entry || !entry->range.contains(address)) return std::nullopt;
  return reduce_to_rule(*entry, address);
}

std::optional<ImageRange> FrameTable::extent_at_or_before(ImageAddress address) {
  const auto entry = entry_at_or_before(address);
  if (!entry) return std::nullopt;
  return entry->range;
}

std::optional<FrameEntry> FrameTable::entry_at_or_before(ImageAddress address) {
  const auto offset = header_rows_.empty() ? search_index(address) : search_header(address);
  if (!offset) return std::nullopt;
  return parse_fde(eh_frame_, *offset);
}

std::optional<uint64_t> FrameTable::search_header(ImageAddress address) const {
  const auto row = [&](size_t i) { return *load<HeaderRow>(header_rows_, i * sizeof(HeaderRow)); };
  size_t low = 0;
  size_t high = header_rows_.size() / sizeof(HeaderRow);
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (header_address_ + row(middle).function <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == 0) return std::nullopt;
  return header_address_ + row(low - 1).entry - eh_frame_.address;
}

std::optional<uint64_t> FrameTable::search_index(ImageAddress address) {
  if (!index_) {
    index_.emplace();
    uint64_t offset = 0;
    while (const size_t size = record_at(eh_frame_, offset).bytes.size()) {
      if (const auto entry = parse_fde(eh_frame_, offset)) {
        index_->push_back({entry->range.start, offset});
      }
      offset += sizeof(uint32_t) + size;
    }
    std::ranges::sort(*index_, {}, &IndexEntry::start);
  }
  const auto after = std::ranges::upper_bound(*index_, address, {}, &IndexEntry::start);
  if (after == index_->begin()) return std::nullopt;
  return std::prev(after)->offset;
}

}  // namespace hotline
