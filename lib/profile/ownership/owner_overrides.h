#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "profile/frame.h"

namespace hotline {

// The user's own word on whose code lies where, which beats the rules of ownership.h.
//
// A place that starts with "/" or with a "." or ".." folder is that file or folder. Any other is a
// name: of a folder or file anywhere in a path, of a module, or of a function's namespace.
class OwnerOverrides {
 public:
  OwnerOverrides() = default;
  // Places and frames with a relative path start from `folder`.
  explicit OwnerOverrides(std::string folder) : folder_(std::move(folder)) {}

  // Of the places that hold a frame, the innermost decides, and of equals the last added.
  void add(std::string_view place, bool mine);
  bool empty() const { return rules_.empty(); }

  void apply_to(Frame& frame) const;
  // Whether a place that has been added holds any of the frames.
  bool is_used(std::string_view place, std::span<const Frame> frames) const;

 private:
  struct Rule {
    std::string as_given;
    std::string place;  // An absolute path or a name, without a closing slash.
    bool mine = false;
  };
  // Which of the frame's paths and names a place is found in, and where it ends there.
  using Depth = std::pair<int, size_t>;

  std::string source_path_of(const Frame& frame) const;
  static std::optional<Depth> find(const Rule& rule, const Frame& frame, std::string_view source);

  std::string folder_;
  std::vector<Rule> rules_;
};

}  // namespace hotline
