#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "code/cfi/cfi_reader.h"
#include "code/cfi/frame_entry.h"
#include "code/unwind_rule.h"

namespace hotline {

class ElfFile;

// The call frame information of an image, by address. It borrows the bytes.
class FrameTable {
 public:
  // Without a usable `header`, which is .eh_frame_hdr, the first look-up indexes `eh_frame`.
  explicit FrameTable(PlacedBytes eh_frame, PlacedBytes header = {});
  static FrameTable of(const ElfFile& file);

  std::optional<UnwindRule> rule_at(ImageAddress address);
  // Of the last function that starts at or before `address`, which it need not contain.
  std::optional<ImageRange> extent_at_or_before(ImageAddress address);

 private:
  struct IndexEntry {
    ImageAddress start;
    uint64_t offset = 0;
  };

  std::optional<FrameEntry> entry_at_or_before(ImageAddress address);
  std::optional<uint64_t> search_header(ImageAddress address) const;
  std::optional<uint64_t> search_index(ImageAddress address);

  PlacedBytes eh_frame_;
  ImageAddress header_address_;
  Bytes header_rows_;
  std::optional<std::vector<IndexEntry>> index_;
};

}  // namespace hotline
