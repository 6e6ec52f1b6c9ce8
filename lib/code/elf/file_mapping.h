#pragma once

#include "base/byte_reader.h"
#include "base/memory_map.h"
#include "base/result.h"

namespace hotline {

// A file mapped for reading that somebody else may truncate at any time. Where the kernel would
// kill us with SIGBUS, the missing part reads as zeros.
class FileMapping {
 public:
  static Result<FileMapping> create(int fd);

  FileMapping() = default;
  FileMapping(FileMapping&&) = default;
  FileMapping& operator=(FileMapping&&) = default;
  ~FileMapping();

  Bytes bytes() const { return map_.bytes(); }

  // Whether it has been emptied since, as `cp` and most programs do before they write a file anew.
  bool was_truncated() const;

  // Takes the pages of `part` out of our resident memory. They come back when they are next read.
  void evict(Bytes part) const;

 private:
  FileMapping(MemoryMap map, MemoryMap witness);

  MemoryMap map_;
  // A private copy of the first page, with a marker byte in it. Truncating the file discards even
  // private copies, so the marker vanishes even if the file is then written again with the same
  // content.
  MemoryMap witness_;
};

}  // namespace hotline
