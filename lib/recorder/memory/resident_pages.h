#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "base/hash_map.h"
#include "process/proc_directory.h"

namespace hotline {

// Where one process's resident memory lay at one moment.
struct ResidentPages {
  static constexpr uint64_t chunk_bytes = uint64_t{256} << 10;

  // An aligned part of the address space in which some pages are resident.
  struct Chunk {
    uint64_t number = 0;  // Its address divided by `chunk_bytes`.
    uint32_t bytes = 0;
    uint32_t mapping = 0;  // Tells mappings apart. If several meet in the chunk, it is the last.
    uint32_t offset = 0;   // Of its first resident page.
    uint32_t mapping_offset = 0;  // Of the first that is in `mapping`.
  };

  std::vector<Chunk> chunks;     // In the order of their addresses.
  uint64_t file_bytes = 0;       // Of programs, libraries and other privately mapped files.
  uint64_t unlocated_bytes = 0;  // Resident by the kernel's count, but not found.
};

// Finds resident pages in /proc/PID/pagemap, which needs no privilege. Use one scanner for all the
// processes of one moment, parents first: a page that they share counts for the first.
class PageScanner {
 public:
  // Mappings that are far larger than all resident memory are searched only in some regions.
  static constexpr uint64_t region_bytes = uint64_t{256} << 20;

  // `busy_regions` has the addresses near which pages are likely, each divided by `region_bytes`.
  // If the pages cannot be read, all are unlocated.
  ResidentPages scan(const ProcDirectory& proc, const HashSet<uint64_t>& busy_regions);

 private:
  class Scan;

  // A bit for each page that has been counted, by device, inode and page number divided by 64. For
  // anonymous memory, the first two are 0 and what the forks of one program have in common.
  HashMap<std::tuple<uint64_t, uint64_t, uint64_t>, uint64_t> counted_;
};

}  // namespace hotline
