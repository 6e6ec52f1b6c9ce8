#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/markers.h"

namespace hotline {

enum class FrameKind : uint8_t {
  Native,       // Compiled ahead of time: C, Fortran, Cython, Julia's system image.
  Interpreted,  // Python bytecode.
  Jit,
  Kernel,
  Marker,  // Not code: [truncated], [worker] and the like.
  Root,    // The process name.
};

// One box of a flame graph: a function, and the line that it was at.
struct Frame {
  std::string name;
  std::string file;    // As shown: "fit.py", "site-packages/numba/np/arraymath.py". May be empty.
  std::string module;  // The Python module, or the binary's file name. May be empty.
  uint32_t line = 0;   // 0 when unknown.
  uint32_t function_line = 0;  // Where the function starts; 0 when unknown.
  FrameKind kind = FrameKind::Native;
  bool mine = false;        // The user's own code.
  bool hides_line = false;  // Native library code: its text names the module though it has a line.
  bool inlined = false;     // Its machine code is part of its caller's.
  // The true paths of its source and of the file with its machine code, where known. They decide
  // whose code it is, and are never shown.
  std::string path;
  std::string binary;

  bool shows_line() const { return line != 0 && !file.empty() && !hides_line; }

  bool operator==(const Frame&) const = default;

  template <class H>
  friend H AbslHashValue(H hash, const Frame& frame) {
    return H::combine(std::move(hash), frame.name, frame.file, frame.module, frame.line);
  }
};

// "score (fit.py:7)_[j]": the frame as folded files, tables and flame graphs show it. The text is
// printable and has no ';'. Frames that differ only in what it leaves out share a text.
std::string frame_text(const Frame& frame);

// The frame that has this text, with its kind judged from the text alone. An outermost frame that
// names no file or module is the process.
Frame parse_frame(std::string_view text, bool outermost);

// The frame that stands for all lines of the function: "score (fit.py)_[j]".
Frame function_of(Frame frame);

inline Frame marker_frame(std::string_view name) {
  return {.name = std::string(name), .kind = FrameKind::Marker};
}

inline bool is_marker(const Frame& frame, std::string_view name) {
  return frame.kind == FrameKind::Marker && frame.name == name;
}

}  // namespace hotline
