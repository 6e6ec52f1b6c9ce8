#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "report/text_style.h"

struct screen;

namespace hotline {

struct ScreenLine {
  struct Piece {
    std::string text;
    Tone tone = Tone::Plain;
  };

  std::vector<Piece> pieces;
  bool inverse = false;
};

// The whole terminal, until this is destroyed. It keeps ncurses and its macros in one file.
class Screen {
 public:
  // Keys that are not characters.
  static constexpr int up = -2;
  static constexpr int down = -3;
  static constexpr int page_up = -4;
  static constexpr int page_down = -5;
  static constexpr int home = -6;

  static Result<Screen> open();

  size_t height() const;
  // Text is made printable, and cut at the right edge.
  void show(std::span<const ScreenLine> lines);
  // Does not wait. A change of the terminal's size counts as a key.
  std::optional<int> take_key();

 private:
  struct Closer {
    void operator()(screen* terminal) const;
  };

  explicit Screen(screen* terminal) : terminal_(terminal) {}

  std::unique_ptr<screen, Closer> terminal_;
};

}  // namespace hotline
