#include "profile/formats/pprof/pprof_loops.h"

#include <algorithm>
#include <array>

#include <protozero/pbf_builder.hpp>

#include "base/text.h"
#include "profile/formats/pprof/pprof_message.h"
#include "profile/formats/pprof/pprof_schema.h"

namespace hotline::pprof {
namespace {

// In the order of the file. A new one goes at the end.
constexpr std::array mix_fields = {&LoopMix::offset,
                                   &LoopMix::instructions,
                                   &LoopMix::scalar_arithmetic,
                                   &LoopMix::vector_arithmetic,
                                   &LoopMix::vector_moves,
                                   &LoopMix::vector_bits,
                                   &LoopMix::cpu_bits,
                                   &LoopMix::sse_arithmetic,
                                   &LoopMix::divisions,
                                   &LoopMix::square_roots,
                                   &LoopMix::gathers,
                                   &LoopMix::calls,
                                   &LoopMix::branches,
                                   &LoopMix::vector_versions,
                                   &LoopMix::sums,
                                   &LoopMix::stored_sums,
                                   &LoopMix::recurrences,
                                   &LoopMix::possible_recurrences,
                                   &LoopMix::index_checks,
                                   &LoopMix::operand_checks,
                                   &LoopMix::data_exits,
                                   &LoopMix::strided_accesses,
                                   &LoopMix::indirect_accesses};
static_assert(sizeof(LoopMix) == mix_fields.size() * sizeof(uint32_t));

uint64_t stored_count(double samples) { return static_cast<uint64_t>(std::min(samples, 0x1p62)); }

std::string encode_loop(const LoopTable::Loop& loop) {
  std::array<uint32_t, mix_fields.size()> numbers{};
  std::ranges::transform(mix_fields, numbers.begin(), [&](auto field) { return loop.mix.*field; });
  std::string bytes;
  protozero::pbf_builder<LoopField> message(bytes);
  message.add_uint64(LoopField::Samples, stored_count(loop.samples));
  message.add_packed_uint32(LoopField::Mix, numbers.begin(), numbers.end());
  return bytes;
}

LoopTable::Loop decode_loop(std::string_view message) {
  LoopTable::Loop loop{.samples = static_cast<double>(number_in(message, LoopField::Samples))};
  size_t index = 0;
  for (Message<LoopField> fields(message); fields.next();) {
    if (fields.field() != LoopField::Mix) continue;
    fields.for_each_number([&](uint64_t number) {
      if (index < mix_fields.size()) loop.mix.*mix_fields[index++] = static_cast<uint32_t>(number);
    });
  }
  return loop;
}

void decode_loop_line(std::string_view message, LoopTable& table) {
  using enum LoopLineField;
  std::vector<LoopTable::Loop> loops;
  double in_loops = 0;
  for_each_in(message, Loop, [&](std::string_view loop) {
    if (loops.size() == LoopTable::most_loops_of_a_line) return;
    in_loops += loops.emplace_back(decode_loop(loop)).samples;
  });
  // Shares of the line must stay between 0 and 1, whatever the file says.
  const double samples =
      std::max({static_cast<double>(number_in(message, Samples)), in_loops, 1.0});
  table.add({bytes_in(message, Function), bytes_in(message, Path), bytes_in(message, Binary),
             static_cast<uint32_t>(number_in(message, Number))},
            samples, loops);
}

}  // namespace

std::string encode_loops(const LoopTable& table) {
  using enum LoopLineField;
  std::string bytes;
  protozero::pbf_builder<LoopsField> all(bytes);
  if (table.has_unmeasured_code) all.add_bool(LoopsField::Unmeasured, true);
  for (const auto& [place, line] : table.lines()) {
    const auto& [function, path, binary, number] = place;
    protozero::pbf_builder<LoopLineField> message(all, LoopsField::Line);
    message.add_string(Function, printable(function));
    message.add_string(Path, printable(path));
    message.add_string(Binary, printable(binary));
    message.add_uint32(Number, number);
    message.add_uint64(Samples, stored_count(line.samples));
    for (const LoopTable::Loop& loop : line.loops) message.add_message(Loop, encode_loop(loop));
  }
  return bytes;
}

LoopTable decode_loops(std::string_view message) {
  LoopTable table;
  table.has_unmeasured_code = number_in(message, LoopsField::Unmeasured) != 0;
  for_each_in(message, LoopsField::Line,
              [&](std::string_view line) { decode_loop_line(line, table); });
  return table;
}

}  // namespace hotline::pprof
