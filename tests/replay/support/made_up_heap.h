#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/replay/support/scene.h"

namespace hotline {

// Gives a process of a Scene anonymous memory: what /proc shows of it, and the faults that a
// sampler would report. Places are counted in MiB from the start of the heap.
class MadeUpHeap {
 public:
  struct Block {
    uint64_t start = 0;
    uint64_t size = 0;
  };
  enum class Pages { Small, Huge };

  MadeUpHeap(Scene& scene, pid_t pid) : scene_(scene), pid_(pid) {}

  // Adds a mapping above the others. None of it is resident yet.
  void map(Block block);
  // Takes the time that the faults need. Each has the stack of `sample`.
  void touch(Block block, const Event& sample, Pages pages = Pages::Small);
  // The same without faults, as an ordinary user sees a system call.
  void fill_in_kernel(Block block, const Event& sample);
  void free(Block block);
  // The heap of a forked child. The two then share all that is resident.
  MadeUpHeap fork(pid_t child);

 private:
  void set_pages(Address start, uint64_t bytes, uint64_t entry);
  void show();

  Scene& scene_;
  pid_t pid_;
  std::string maps_;
  std::vector<uint64_t> pagemap_;
  uint64_t faults_ = 0;
};

}  // namespace hotline
