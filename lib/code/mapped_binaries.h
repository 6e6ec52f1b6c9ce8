#pragma once

namespace hotline {

// Takes the files of all ElfImages out of our resident memory. Most of their pages were read once,
// for an index; the others come back when they are next read.
void evict_mapped_binaries();

}  // namespace hotline
