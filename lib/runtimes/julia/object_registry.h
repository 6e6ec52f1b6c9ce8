#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/hash_map.h"
#include "jit/jit_object.h"

namespace hotline::julia {

// Julia keeps every object that it has compiled, for its own stack traces, whether or not it was
// told to announce them. The layout is private, so each object must prove that we read it right:
// it inflates to its stated size, and is ELF with code where the registry says.
class ObjectRegistry : public JitSource {
 public:
  // A pointer to the registry, in libjulia-codegen.
  static constexpr std::string_view symbol = "_ZL13DebugRegistry";
  static constexpr size_t max_sections = 250'000;

  // The registry opens with libstdc++'s std::map, from a code section's address to its object.
  struct Tree {
    uint64_t comparator = 0;
    uint64_t color = 0;
    Address root;
    Address leftmost;
    Address rightmost;
    uint64_t size = 0;
  };

  struct Node {
    uint64_t color = 0;
    Address parent;
    Address left;
    Address right;
    Address code;
    Address object;
    uint64_t code_size = 0;
  };

  struct Object {
    Address data;
    uint64_t size = 0;
    uint64_t capacity = 0;
    uint64_t inflated_size = 0;  // 0 once Julia has inflated it in place.

    bool operator==(const Object&) const = default;
  };

  // What to tell the user of a Julia whose registry cannot be found or read.
  static Advice unreadable_advice();

  explicit ObjectRegistry(Address pointer) : pointer_(pointer) {}

  void poll(const Poll& poll) override;
  std::unique_ptr<JitSource> fork() const override;
  std::vector<Advice> advice() const override;

 private:
  Result<std::vector<std::byte>> copy(const Object& object, const TargetMemory& memory);
  bool adopt(const Node& node, const Poll& poll);
  bool is_foreign() const;

  Address pointer_;
  uint64_t size_read_ = 0;
  HashSet<Address> known_objects_;  // Julia never frees one.
  ObjectLoader loader_{"Julia's registry"};
  WalkBudget budget_;
  bool is_proven_ = false;
  unsigned failures_ = 0;
};

}  // namespace hotline::julia
