#include "report/source/loop_notes.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/result.h"
#include "report/source/sampled_loops.h"
#include "report/text_style.h"

namespace hotline {
namespace {

std::string kind_of_loop(const LoopMix& mix) {
  if (mix.is_scalar()) {
    return mix.vector_versions > 0 ? "scalar loop beside a vector one" : "scalar loop";
  }
  return fmt::format("{}vector loop, {} of the CPU's {} bits",
                     mix.scalar_arithmetic > 0 ? "partly " : "", mix.vector_bits, mix.cpu_bits);
}

// "vector loop, 256 of the CPU's 512 bits: 15 instructions, 8 vector operations".
std::string loop_text(const SampledLoop& loop) {
  const LoopMix& mix = loop.mix;
  std::vector<std::string> parts;
  const auto count = [&](uint32_t number, std::string_view noun) {
    if (number > 0) parts.push_back(counted(number, noun));
  };
  const auto note = [&](bool holds, std::string_view text) {
    if (holds) parts.emplace_back(text);
  };
  count(mix.instructions, "instruction");
  count(mix.vector_arithmetic, "vector operation");
  count(mix.scalar_arithmetic, mix.is_scalar() ? "float operation" : "scalar operation");
  count(mix.divisions, "division");
  count(mix.square_roots, "square root");
  count(mix.gathers, "gather");
  count(mix.calls, "call");
  count(mix.index_checks, "index check");
  count(mix.operand_checks, "operand check");
  count(mix.sums, "sum");
  note(loop.calls_scalar_math(), "scalar math");
  note(mix.strided_accesses > 0, "strided");
  note(mix.indirect_accesses > 0, "indirect");
  // A call hides which values it uses, so there a recurrence is only a guess.
  note(mix.recurrences > 0 && mix.calls == 0, "recurrence");
  return fmt::format("{}: {}", kind_of_loop(mix), fmt::join(parts, ", "));
}

}  // namespace

std::string_view unmeasured_loops_note(const Profile& profile) {
  if (!profile.loops.has_unmeasured_code) return {};
  return "\nVectorisation was not measured: Hotline decodes loops only on x86-64.\n";
}

LoopNotes::LoopNotes(const Profile& profile, double min_share) {
  // Less is mostly the scalar copy that finishes a vector loop's last elements.
  constexpr double least_share_of_line = 0.2;
  constexpr double share_worth_stating = 0.8;
  for (const SampledLoop& loop : sampled_loops_of(profile)) {
    // A scalar loop that only calls other code is of no interest.
    const double own_share =
        share_of(profile, loop.weight - (loop.mix.is_scalar() ? loop.call_weight : 0));
    if (loop.line_share < least_share_of_line || own_share < min_share) continue;
    const Frame& frame = profile.frame(loop.line);
    std::string text = loop_text(loop);
    if (loop.line_share < share_worth_stating) {
      text += fmt::format(" ({:.0f}% of this line)", 100 * loop.line_share);
    }
    std::vector<std::string>& notes = notes_[{frame.file, frame.line}];
    if (std::ranges::count(notes, text) == 0) notes.push_back(std::move(text));
  }
}

std::vector<std::string> LoopNotes::at(const std::string& file, uint32_t line) const {
  const auto found = notes_.find({file, line});
  return found != notes_.end() ? found->second : std::vector<std::string>();
}

}  // namespace hotline
