#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/hash_map.h"
#include "jit/jit_object.h"

namespace hotline {

// The list of ELF objects that a JIT keeps for debuggers. It has no lock and no change count, and
// the target runs on while we read, so every link is checked.
class GdbJitList : public JitSource {
 public:
  static constexpr std::string_view descriptor_symbol = "__jit_debug_descriptor";
  static constexpr size_t max_entries = 250'000;

  // As GDB's manual lays them out.
  struct Descriptor {
    uint32_t version = 0;
    uint32_t last_action = 0;
    Address last_entry;
    Address first_entry;

    bool operator==(const Descriptor&) const = default;
  };

  struct Entry {
    Address next;
    Address previous;
    Address object;
    uint64_t object_size = 0;

    bool operator==(const Entry&) const = default;
  };

  explicit GdbJitList(Address descriptor) : descriptor_address_(descriptor) {}

  void poll(const Poll& poll) override;
  std::unique_ptr<JitSource> fork() const override;
  std::vector<Advice> advice() const override;

 private:
  struct Link {
    Address address;
    Entry entry;
  };

  struct LoadedEntry {
    Entry entry;
    size_t fingerprint = 0;
    JitObject object;
  };

  struct Walk {
    std::vector<Link> links;  // Newest first.
    bool intact = false;
  };

  enum class Extent { NewEntries, WholeList };

  Walk walk(const TargetMemory& memory, Extent extent) const;
  bool has_entry(const Link& link) const;
  bool has_object(const Link& link, const TargetMemory& memory) const;
  bool load_entry(const Link& link, const Poll& poll);
  void reconcile(const Poll& poll);

  Address descriptor_address_;
  Descriptor descriptor_;
  HashMap<Address, LoadedEntry> loaded_;  // By the entry's address.
  ObjectLoader loader_{"the GDB JIT list"};
  WalkBudget budget_;
  size_t length_ = 0;  // Of the list, when it was last walked to its end.
  bool needs_whole_walk_ = false;
  unsigned broken_walks_ = 0;  // How many whole walks in a row have met a bad link.
};

}  // namespace hotline
