#include "recorder/memory/resident_pages.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory_map.h"

namespace hotline {
namespace {

// The bits of an entry in pagemap.
constexpr uint64_t page_is_present = uint64_t{1} << 63;
constexpr uint64_t page_is_of_file = uint64_t{1} << 61;  // Or of shared memory.
constexpr uint64_t page_is_exclusive = uint64_t{1} << 56;

// The target's mmap() and munmap() wait while its pagemap is read. They spin for up to 10 us, and
// then sleep, which costs ten times as much. So the reads are sized to take about half of that.
constexpr Duration time_per_read = std::chrono::microseconds(5);
constexpr size_t fewest_entries_per_read = 32;
constexpr size_t most_entries_per_read = 8192;
// By this much the kernel's counts may be off, as it updates them in batches.
constexpr uint64_t slack_of_counts = uint64_t{2} << 20;

uint64_t excess_of(uint64_t amount, uint64_t over) { return amount - std::min(amount, over); }

}  // namespace

// One process's scan.
class PageScanner::Scan {
 public:
  Scan(PageScanner& scanner, const ProcDirectory& proc, const HashSet<uint64_t>& busy_regions)
      : scanner_(scanner), proc_(proc), busy_regions_(busy_regions) {}

  ResidentPages run() && {
    if (const auto pagemap = proc_.open_pagemap()) {
      mappings_ = proc_.readable_mappings();
      certain_bytes_.resize(mappings_.size());
      for (uint32_t i = 0; i < mappings_.size(); ++i) read_mapping(pagemap->get(), i);
      count_doubtful_pages();
    }
    const uint64_t resident = std::min(before_.resident, proc_.memory_counts().resident);
    result_.unlocated_bytes = excess_of(resident, found_bytes_ + slack_of_counts);
    join_chunks();
    return std::move(result_);
  }

 private:
  // Anonymous pages that are not this process's alone. Either it shares them since a fork, or it
  // has only read them and they are the kernel's page of zeros, which takes no memory.
  struct DoubtfulPages {
    uint32_t mapping = 0;
    uint64_t first = 0;
    uint64_t count = 0;
  };

  bool is_near_busy_region(uint64_t region) const {
    return busy_regions_.contains(region - 1) || busy_regions_.contains(region) ||
           busy_regions_.contains(region + 1);
  }

  void read_mapping(int pagemap, uint32_t index) {
    constexpr uint64_t largest_searched = uint64_t{1} << 46;
    const AddressRange range = mappings_[index].range;
    if (range.empty() || range.size() > largest_searched) return;
    const bool is_sparse = range.size() > 4 * std::max(before_.resident, region_bytes);
    const uint64_t pages_per_region = region_bytes / page_;
    const uint64_t end = range.end.value() / page_;
    for (uint64_t first = range.start.value() / page_; first < end;) {
      const uint64_t region = first / pages_per_region;
      const uint64_t stop = std::min(end, (region + 1) * pages_per_region);
      if (is_sparse && !is_near_busy_region(region)) {
        first = stop;
        has_skipped_ = true;
        continue;
      }
      const std::span<const uint64_t> entries = read_entries(pagemap, first, stop);
      if (entries.empty()) return;
      for (const uint64_t entry : entries) note_page(index, first++, entry);
    }
  }

  // Those of the first few pages from `first` to `end`. Resident small pages take longest by far.
  std::span<const uint64_t> read_entries(int pagemap, uint64_t first, uint64_t end) {
    const auto wanted = std::span(entries_).first(std::min(end - first, entries_per_read_));
    const Timestamp start = Clock::now();
    const auto bytes =
        read_at(pagemap, FileOffset(first * sizeof(uint64_t)), std::as_writable_bytes(wanted));
    const size_t fitting = time_per_read * wanted.size() / (Clock::now() - start + Duration(1));
    entries_per_read_ = std::clamp(fitting, fewest_entries_per_read, most_entries_per_read);
    return wanted.first(bytes.value_or(0) / sizeof(uint64_t));
  }

  void note_page(uint32_t index, uint64_t page, uint64_t entry) {
    if ((entry & page_is_present) == 0) return;
    const Mapping& mapping = mappings_[index];
    // A huge page of zeros can pass for a file's.
    const bool is_of_file = (entry & page_is_of_file) != 0 && mapping.inode != 0;
    const bool is_exclusive =
        (entry & page_is_exclusive) != 0 && (is_of_file || (entry & page_is_of_file) == 0);
    if (!is_of_file && !is_exclusive) return note_doubtful_page(index, page);

    found_bytes_ += page_;
    certain_bytes_[index] += page_;
    if (!is_of_file) {
      exclusive_bytes_ += page_;
      return add_to_chunk(index, page);
    }
    const uint64_t in_file =
        (mapping.offset.value() + (Address(page * page_) - mapping.range.start)) / page_;
    if (!is_exclusive && !is_first_to_count(mapping.device, mapping.inode, in_file)) return;
    if (mapping.is_shared) {
      add_to_chunk(index, page);
    } else {
      result_.file_bytes += page_;
    }
  }

  void note_doubtful_page(uint32_t index, uint64_t page) {
    if (doubtful_.empty() || doubtful_.back().mapping != index ||
        doubtful_.back().first + doubtful_.back().count != page) {
      doubtful_.push_back({index, page});
    }
    ++doubtful_.back().count;
    doubtful_bytes_ += page_;
  }

  // By mapping, how many bytes of the doubtful pages take memory. The process's totals mostly say
  // that all do, or none. smaps is the last resort, as the target's mmap() waits while it is read.
  std::vector<uint64_t> real_bytes_by_mapping() const {
    const uint64_t real =
        excess_of(excess_of(before_.resident, before_.of_files), exclusive_bytes_);
    // Pages in the regions that were skipped are in the totals too, and would pass for these.
    const bool are_all_real = (has_skipped_ ? 0 : real) + slack_of_counts >= doubtful_bytes_;
    std::vector<uint64_t> bytes(mappings_.size(), are_all_real ? UINT64_MAX : 0);
    if (are_all_real || real <= slack_of_counts) return bytes;
    const std::map<Address, uint64_t> resident = proc_.resident_bytes_by_mapping();
    for (size_t i = 0; i < mappings_.size(); ++i) {
      const auto found = resident.find(mappings_[i].range.start);
      if (found != resident.end()) bytes[i] = excess_of(found->second, certain_bytes_[i]);
    }
    return bytes;
  }

  void count_doubtful_pages() {
    // A fork keeps the address of the stack, and each new program gets another.
    const auto stack = std::ranges::find(mappings_, "[stack]", &Mapping::path);
    const uint64_t family = stack != mappings_.end() ? stack->range.end.value() : 0;
    std::vector<uint64_t> left = real_bytes_by_mapping();
    for (const auto& [mapping, first, count] : doubtful_) {
      for (uint64_t page = first; page < first + count && left[mapping] >= page_; ++page) {
        left[mapping] -= page_;
        found_bytes_ += page_;
        if (is_first_to_count(0, family, page)) add_to_chunk(mapping, page);
      }
    }
  }

  bool is_first_to_count(uint64_t device, uint64_t inode, uint64_t page) {
    const std::tuple key(device, inode, page / 64);
    if (last_word_ == nullptr || key != last_key_) last_word_ = &scanner_.counted_[last_key_ = key];
    const uint64_t bit = uint64_t{1} << (page % 64);
    return (std::exchange(*last_word_, *last_word_ | bit) & bit) == 0;
  }

  void add_to_chunk(uint32_t mapping, uint64_t page) {
    const uint64_t number = page * page_ / ResidentPages::chunk_bytes;
    const auto offset = static_cast<uint32_t>(page * page_ % ResidentPages::chunk_bytes);
    add_part({number, static_cast<uint32_t>(page_), mapping, offset, offset});
  }

  void add_part(const ResidentPages::Chunk& part) {
    auto& chunks = result_.chunks;
    if (chunks.empty() || chunks.back().number != part.number) return chunks.push_back(part);
    ResidentPages::Chunk& chunk = chunks.back();
    chunk.bytes += part.bytes;
    chunk.offset = std::min(chunk.offset, part.offset);
    if (part.mapping <= chunk.mapping) return;
    chunk.mapping = part.mapping;
    chunk.mapping_offset = part.mapping_offset;
  }

  // The doubtful pages were added after all others.
  void join_chunks() {
    if (doubtful_.empty()) return;
    std::vector<ResidentPages::Chunk> parts = std::exchange(result_.chunks, {});
    std::ranges::sort(parts, {}, &ResidentPages::Chunk::number);
    for (const ResidentPages::Chunk& part : parts) add_part(part);
  }

  PageScanner& scanner_;
  const ProcDirectory& proc_;
  const HashSet<uint64_t>& busy_regions_;
  const uint64_t page_ = page_size();
  const MemoryCounts before_ = proc_.memory_counts();

  std::vector<Mapping> mappings_;
  std::vector<uint64_t> entries_ = std::vector<uint64_t>(most_entries_per_read);
  size_t entries_per_read_ = fewest_entries_per_read;
  std::vector<DoubtfulPages> doubtful_;
  std::vector<uint64_t> certain_bytes_;  // By mapping: of the pages that are not doubtful.
  uint64_t found_bytes_ = 0;             // With those that count for another process.
  uint64_t exclusive_bytes_ = 0;         // Of anonymous memory.
  uint64_t doubtful_bytes_ = 0;
  bool has_skipped_ = false;
  std::tuple<uint64_t, uint64_t, uint64_t> last_key_;
  uint64_t* last_word_ = nullptr;
  ResidentPages result_;
};

ResidentPages PageScanner::scan(const ProcDirectory& proc, const HashSet<uint64_t>& busy_regions) {
  return Scan(*this, proc, busy_regions).run();
}

}  // namespace hotline
