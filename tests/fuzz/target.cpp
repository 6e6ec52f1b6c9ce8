#include "tests/fuzz/target.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "code/native_names.h"

namespace hotline::fuzz {

const std::vector<Target>& all_targets() {
  static const std::vector<Target> targets = [] {
    std::vector<Target> joined;
    for (const auto& group :
         {control_targets(), image_targets(), jit_targets(), loop_targets(), profile_targets(),
          ring_targets(), runtime_targets(), text_targets()}) {
      joined.insert(joined.end(), group.begin(), group.end());
    }
    return joined;
  }();
  return targets;
}

void require(bool holds, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: a requirement does not hold\n", where.file_name(), where.line());
  std::abort();
}

TargetMemory memory_of(Bytes content) {
  constexpr off_t page = 4096;
  constexpr auto start = static_cast<off_t>(memory_start.value());
  const off_t size = std::ssize(content);
  UniqueFd file(::memfd_create("target", MFD_CLOEXEC));
  require(::ftruncate(file.get(), start + (size + page - 1) / page * page) == 0);
  require(size == 0 || ::pwrite(file.get(), content.data(), content.size(), start) == size);
  return TargetMemory(std::move(file));
}

bool explore(CodeImage& image, ImageRange range) {
  constexpr uint64_t points = 8;
  bool is_named = false;
  for (uint64_t point = 0; point < points; ++point) {
    const ImageAddress address = range.start + range.size() / points * point;
    if (const auto function = image.function_at(address)) {
      is_named |= !native_name(function->symbol).empty();
      const Bytes code = image.code_in(function->range);
      require(code.empty() || code.size() == function->range.size());
    }
    for (const SourceLocation& location : image.locations_at(address)) native_name(location);
    for (const auto& restore : image.unwind_rule_at(address).value_or(UnwindRule{}).restores) {
      require(restore.number < arch::register_count);
    }
  }
  return is_named;
}

}  // namespace hotline::fuzz
