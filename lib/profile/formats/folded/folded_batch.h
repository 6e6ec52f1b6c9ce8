#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/hash_map.h"
#include "profile/formats/reader.h"

// The second half of reading folded text: lines that have been parsed become a profile.
namespace hotline {

// The texts of frames are numbered from 0 in the order in which they first appear.
enum class FrameTextId : uint32_t {};

// Consecutive lines of folded text, with numbers in place of the frames' texts.
struct FoldedBatch {
  // The end of a line: "dot 42".
  struct Leaf {
    FrameTextId text{};
    double count = 0;
  };

  struct Line {
    uint32_t shared_callers = 0;  // How many of the previous line's callers it starts with.
    uint32_t new_callers = 0;     // How many follow those. They are in `callers`.
    Leaf leaf;
    // If this line and all before it end in two numbers, as in "dot 17 42": "dot" and 17.
    std::optional<Leaf> first_column;
  };

  std::vector<std::string_view> new_texts;  // Those that no earlier batch had.
  std::vector<FrameTextId> callers;
  std::vector<Line> lines;
};

class FoldedProfileBuilder {
 public:
  explicit FoldedProfileBuilder(bool keep_order);

  // Batches must come in order, and their texts must outlive the builder.
  void add(const FoldedBatch& batch);
  LoadedProfile finish() &&;

 private:
  // The same text can stand for one frame at the root of a stack, and for another inside it.
  struct FrameText {
    std::string_view text;
    std::optional<FrameId> at_root;
    std::optional<FrameId> inside;
  };

  // Equal lines that end in two numbers. Those are two columns only if every line has them.
  struct Undecided {
    StackId callers;
    FoldedBatch::Leaf leaf;
    FoldedBatch::Leaf first_column;
  };

  StackId extend(StackId caller, FrameTextId id);
  StackId extend_by_leaf(StackId callers, FrameTextId id);
  FrameId intern(std::string_view text, bool at_root);
  void add_line(StackId callers, const FoldedBatch::Line& line);
  void add_samples(StackId callers, FoldedBatch::Leaf leaf);
  Profile add_as_two_columns();

  Profile profile_;
  std::vector<FrameText> texts_;
  std::vector<StackId> path_{StackId::Empty};  // The last line's callers: none, one, two and so on.
  std::vector<Undecided> undecided_;
  HashMap<std::pair<StackId, FrameTextId>, size_t> undecided_indices_;
};

}  // namespace hotline
