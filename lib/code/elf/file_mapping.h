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

  // Takes the pages of `part` out of our resident memory. They come back when they are next read.
  void evict(Bytes part) const;

 private:
  explicit FileMapping(MemoryMap map);

  MemoryMap map_;
};

}  // namespace hotline
