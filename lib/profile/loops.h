#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "profile/frame.h"

namespace hotline {

// What the machine code of one innermost loop holds. Counts are of instructions, whether or not
// each round runs them. docs/developers/pprof.md lists the fields.
struct LoopMix {
  uint32_t offset = 0;  // In its function. It tells apart two loops that look alike.
  uint32_t instructions = 0;
  uint32_t scalar_arithmetic = 0;  // Floating-point only.
  uint32_t vector_arithmetic = 0;  // Floating-point or integer.
  uint32_t vector_moves = 0;       // Loads and stores, but not of the stack or of constants.
  uint32_t vector_bits = 0;        // The widest of those two.
  uint32_t cpu_bits = 0;           // The widest vector of the CPU that ran it.
  uint32_t sse_arithmetic = 0;     // In the encoding from before AVX.
  uint32_t divisions = 0;
  uint32_t square_roots = 0;
  uint32_t gathers = 0;  // And scatters.
  uint32_t calls = 0;
  uint32_t branches = 0;  // Those that stay in the loop either way.

  // The rest is only looked for in scalar loops, and in vector loops with calls.
  uint32_t vector_versions = 0;  // Vector loops with the same lines, or else in the same function.
  uint32_t sums = 0;             // Floating-point sums that run through all rounds.
  uint32_t stored_sums = 0;      // Those that each round writes to an array.
  uint32_t recurrences = 0;      // Other values that a round needs from an earlier round.
  uint32_t possible_recurrences = 0;  // Where the code does not tell.
  uint32_t index_checks = 0;          // Exits that test a counter, beside the loop's own.
  uint32_t operand_checks = 0;        // Exits that test a divisor, or the argument of a root.
  uint32_t data_exits = 0;            // Other exits that depend on the data.
  uint32_t strided_accesses = 0;      // With gaps, or a step that is known only at run time.
  uint32_t indirect_accesses = 0;     // At an address that was read from an array.

  bool is_scalar() const { return vector_bits == 0; }
  auto operator<=>(const LoopMix&) const = default;
};

// The loops that hot lines ran in. Its counts only give proportions within a line. How much time a
// line took comes from the profile's stacks, so that it follows every filter and cut.
class LoopTable {
 public:
  // A frame's name, path, binary and line. The path that is shown can change; these do not.
  using Place = std::tuple<std::string, std::string, std::string, uint32_t>;
  using PlaceView = std::tuple<std::string_view, std::string_view, std::string_view, uint32_t>;

  struct Loop {
    LoopMix mix;
    double samples = 0;

    bool operator==(const Loop&) const = default;
  };
  struct Line {
    double samples = 0;       // In loops or not.
    std::vector<Loop> loops;  // The heaviest first.

    bool operator==(const Line&) const = default;
  };

  // Beyond these, the lightest are dropped.
  static constexpr size_t most_lines = 4096;
  static constexpr size_t most_loops_of_a_line = 8;

  static PlaceView place_of(const Frame& frame) {
    return {frame.name, frame.path, frame.binary, frame.line};
  }

  // Machine code ran on a processor whose loops Hotline cannot decode.
  bool has_unmeasured_code = false;

  // Counts `samples` at the place, which include those of `loops`.
  void add(const PlaceView& place, double samples, std::span<const Loop> loops);
  void merge(const LoopTable& other);
  LoopTable restricted_to(std::span<const Frame> frames) const;

  // Null if nothing is known of the frame's line.
  const Line* find(const Frame& frame) const;
  const std::map<Place, Line, std::less<>>& lines() const { return lines_; }

  bool operator==(const LoopTable&) const = default;

 private:
  void drop_lightest_lines();

  std::map<Place, Line, std::less<>> lines_;
};

}  // namespace hotline
