#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "base/bounded_cache.h"
#include "profile/frame.h"
#include "runtimes/call.h"

namespace hotline {

struct NamedFrame;
using SharedFrame = std::shared_ptr<const NamedFrame>;

// The text around a sampled line, copied while its file was still what the target ran.
struct SourceExcerpt {
  size_t file_hash = 0;                         // Of the whole file's text.
  uint32_t first_line = 0;                      // 0 if there is no text.
  std::string lines;                            // Each ends in '\n'.
  std::optional<std::string> function_heading;  // The line at Frame::function_line.
};

// What an address turned out to be that no JIT had claimed when it was sampled. Java, for one,
// names its code only at exit. Unset until the last look has been taken.
using LateName = std::optional<std::vector<SharedFrame>>;

// A frame with all that the later stages need, so that it can outlive its process.
struct NamedFrame {
  SharedCall call;  // What the runtimes know of it.
  Frame frame;      // How the profile shows it.
  SourceExcerpt source;
  std::shared_ptr<const LateName> late_name;  // Null unless it stands in for such an address.

  bool is_marker(std::string_view name) const { return hotline::is_marker(frame, name); }
};

// A frame that stands for no code, such as "[worker]".
SharedFrame named_marker(std::string_view name);

// A handle on a stack: its innermost frame, which leads to its callers. The outermost frame is the
// process's name, and markers::truncated follows that if the walk ended early.
struct StackNode;
using Stack = std::shared_ptr<const StackNode>;

struct StackNode {
  Stack caller;
  SharedFrame frame;

  // These sum up the stack from its root to here. Equal stacks have equal hashes, though they need
  // not share their nodes.
  uint64_t hash = 0;
  uint64_t user_hash = 0;    // Of the user's own frames alone.
  uint32_t user_frames = 0;  // How many of those there are.
  uint32_t depth = 0;        // How many callers it has.
  bool is_truncated = false;
  bool meets_pool = false;  // It has a frame of a thread pool, or of a library that hides one.
  bool has_unknown_caller = false;  // A marker stands where a runtime could not tell the frames.

  const Call& call() const { return *frame->call; }
};

// The stack that ends in each of the frames, outermost first.
std::vector<Stack> frames_of(const Stack& stack);

// Makes stacks, and has equal ones share their nodes while they are in frequent use.
class StackTable {
 public:
  // The stack in which `caller` calls `callee`. A null caller starts a stack.
  Stack extend(const Stack& caller, const SharedFrame& callee);
  // The same for the innermost frame of each of `callees` in turn.
  Stack extend(Stack caller, std::span<const Stack> callees);
  // `line`, then `marker`, then the frames of `work` from `depth` on.
  Stack join(const Stack& line, const SharedFrame& marker, const Stack& work, uint32_t depth);

 private:
  // A node keeps both parts of its key alive.
  BoundedCache<std::pair<const StackNode*, const NamedFrame*>, Stack> nodes_{size_t{1} << 14};
  BoundedCache<std::tuple<Stack, Stack, uint32_t>, Stack> joins_{size_t{1} << 11};
};

}  // namespace hotline
