#include "runtimes/julia/object_registry.h"

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <utility>

namespace hotline::julia {
namespace {

using Node = ObjectRegistry::Node;
using Tree = ObjectRegistry::Tree;

static_assert(offsetof(Tree, root) == 16 && offsetof(Node, code) == 32);

// A walk fails now and then, when it meets an insertion. This many failures before any success
// mean another layout.
constexpr unsigned failures_of_foreign_layout = 3;

// Nothing if the links do not make a tree of the stated size.
std::optional<std::vector<Node>> read_nodes(const TargetMemory& memory, Address address,
                                            const Tree& tree) {
  if (tree.size > ObjectRegistry::max_sections) return std::nullopt;
  std::vector<Node> nodes;
  // The root's parent is the map's own header, which starts at its color.
  std::vector<std::pair<Address, Address>> unread{{tree.root, address + offsetof(Tree, color)}};
  while (!unread.empty()) {
    const auto [place, parent] = unread.back();
    unread.pop_back();
    if (!place) continue;
    const auto node = memory.read<Node>(place);
    if (!node || node->parent != parent || nodes.size() == ObjectRegistry::max_sections) return {};
    nodes.push_back(*node);
    unread.emplace_back(node->left, place);
    unread.emplace_back(node->right, place);
  }
  // Julia may have added nodes since we read the size, but it never removes one.
  if (nodes.size() < tree.size) return std::nullopt;
  return nodes;
}

}  // namespace

Advice ObjectRegistry::unreadable_advice() {
  return {.problem =
              "this Julia's compiled code has no names: it was started without the GDB "
              "listener, and its own registry is not laid out like that of Julia 1.12",
          .fix =
              "Start Julia with ENABLE_GDBLISTENER=1, which `hotline env` prints and "
              "`hotline record -- julia ...` sets."};
}

bool ObjectRegistry::is_foreign() const {
  return !is_proven_ && failures_ >= failures_of_foreign_layout;
}

void ObjectRegistry::poll(const Poll& poll) {
  const TargetMemory& memory = poll.process.memory;
  const auto address = memory.read<Address>(pointer_);
  if (is_foreign() || !address || !*address) return;
  const auto tree = memory.read<Tree>(*address);
  if (tree && (tree->size == size_read_ || !budget_.allows(size_read_, poll.thorough))) return;

  const auto nodes = tree ? read_nodes(memory, *address, *tree) : std::nullopt;
  if (!nodes) {
    const auto later = memory.read<Tree>(*address);
    if (!tree || !later || later->size == tree->size) ++failures_;  // Or else it was growing.
    return;
  }
  bool complete = true;
  for (const Node& node : *nodes) {
    if (is_foreign()) return;
    if (!known_objects_.contains(node.object)) complete = adopt(node, poll) && complete;
  }
  if (complete) size_read_ = tree->size;
}

Result<std::vector<std::byte>> ObjectRegistry::copy(const Object& object,
                                                    const TargetMemory& memory) {
  auto stored = loader_.copy(memory, object.data, object.size);
  if (!stored || object.inflated_size == 0) return stored;
  if (const auto fits = loader_.reserve(object.inflated_size); !fits) return fits.error();

  std::vector<std::byte> bytes(object.inflated_size);
  uLongf size = bytes.size();
  const int status = ::uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size,
                                  reinterpret_cast<const Bytef*>(stored->data()), stored->size());
  if (status != Z_OK || size != bytes.size()) return failure("it is not compressed with zlib");
  return bytes;
}

// False if Julia was inflating the object meanwhile.
bool ObjectRegistry::adopt(const Node& node, const Poll& poll) {
  const TargetMemory& memory = poll.process.memory;
  const auto object = memory.read<Object>(node.object);
  auto bytes = copy(object.value_or(Object{}), memory);
  if (memory.read<Object>(node.object) != object) return false;

  known_objects_.insert(node.object);
  const JitObject loaded = loader_.load(std::move(bytes), poll);
  const AddressRange section{node.code, node.code + node.code_size};
  if (std::ranges::find(loaded.regions, section, &CodeRegion::range) != loaded.regions.end()) {
    is_proven_ = true;
  } else {
    loader_.unload(loaded, poll);
    ++failures_;
  }
  return true;
}

std::unique_ptr<JitSource> ObjectRegistry::fork() const {
  return std::make_unique<ObjectRegistry>(*this);
}

std::vector<Advice> ObjectRegistry::advice() const {
  if (is_foreign()) return {unreadable_advice()};
  return loader_.advice();
}

}  // namespace hotline::julia
