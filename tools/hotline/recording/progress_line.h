#pragma once

#include <string_view>

namespace hotline {

// One line on stderr that is redrawn in place and leaves no trace.
class ProgressLine {
 public:
  enum class Place {
    AtCursor,
    // Kept out of the scrolling area, for when another program writes to the terminal too.
    BottomRow,
  };

  explicit ProgressLine(Place place) : place_(place) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  // Whether stderr is a terminal, and we are in its foreground.
  static bool is_visible();
  // Call it only then. `text` is ASCII.
  void show(std::string_view text);

 private:
  Place place_;
  unsigned rows_ = 0;  // Of the terminal when last drawn; 0 if never.
};

}  // namespace hotline
