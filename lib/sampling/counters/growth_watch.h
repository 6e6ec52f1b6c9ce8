#pragma once

#include <cstdint>

namespace hotline {

// Tells whether a process has lately reached new heights of memory while it returned small blocks
// to the kernel. What it keeps then lies where temporaries were, and spaced samples cannot tell the
// two apart.
class GrowthWatch {
 public:
  // Both take the process's totals.
  GrowthWatch(uint64_t faults, uint64_t resident_pages)
      : faults_(faults), resident_(resident_pages), height_(resident_pages) {}
  void add_count(uint64_t faults, uint64_t resident_pages);

  bool grows_amid_temporaries() const { return faults_ < faults_at_the_end_; }

 private:
  uint64_t faults_;
  uint64_t resident_;
  uint64_t height_;
  uint64_t returned_ = 0;  // Pages since such growth was last seen, until they are enough.
  uint64_t faults_at_the_end_ = 0;
};

}  // namespace hotline
