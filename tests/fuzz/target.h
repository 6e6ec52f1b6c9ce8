#pragma once

#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "access/target_memory.h"
#include "base/byte_reader.h"
#include "code/code_image.h"

namespace hotline::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  // Takes any bytes, and says whether the parser made sense of them.
  bool (*run)(Bytes input);
  // Sound inputs to start from. The parser must make sense of each.
  Seeds (*seeds)();
};

const std::vector<Target>& all_targets();

// One for each file in targets/.
std::vector<Target> control_targets();
std::vector<Target> image_targets();
std::vector<Target> jit_targets();
std::vector<Target> loop_targets();
std::vector<Target> profile_targets();
std::vector<Target> ring_targets();
std::vector<Target> runtime_targets();
std::vector<Target> text_targets();

// Aborts unless a promise that must hold for every input does.
void require(bool holds, std::source_location where = std::source_location::current());

// The memory of a process in which nothing is mapped but `content`, at `memory_start`.
inline constexpr Address memory_start{0x10000};
TargetMemory memory_of(Bytes content);

// Asks an image all that a recorder would, at some addresses of `range`. Says whether any is named.
bool explore(CodeImage& image, ImageRange range);

// The bytes of the values, one after another.
template <PlainData... Values>
std::string packed(const Values&... values) {
  return (std::string() + ... + std::string(text_of(std::as_bytes(std::span(&values, 1)))));
}

}  // namespace hotline::fuzz
