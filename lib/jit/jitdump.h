#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/bounded_cache.h"
#include "jit/growing_file.h"
#include "jit/jitdump_parser.h"

namespace hotline {

// jit-PID.dump: functions with their machine code, their lines and the time of each change.
class Jitdump : public JitSource {
 public:
  // The module of the images that it makes.
  static constexpr std::string_view module = "jitdump";

  // A JIT shows where its file is by mapping a page of it as code.
  static bool is_marker(const CodeRegion& mapping);

  explicit Jitdump(std::string path) : file_(std::move(path)) {}

  void poll(const Poll& poll) override;
  std::unique_ptr<JitSource> fork() const override { return nullptr; }
  std::vector<Advice> advice() const override;

 private:
  struct LoadedFunction {
    std::weak_ptr<CodeImage> image;  // Expires once other code has replaced it.
    ImageRange range;
  };

  void announce(const CodeRegion& region, Timestamp time, const Poll& poll);
  void move(const JitdumpParser::Move& move, Timestamp time, const Poll& poll);

  GrowingFile file_;
  JitdumpParser parser_;
  BoundedCache<Address, LoadedFunction> functions_{100'000};  // By start address, for moves.
};

}  // namespace hotline
