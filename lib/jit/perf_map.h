#pragma once

#include "jit/growing_file.h"
#include "jit/perf_map_parser.h"

namespace hotline {

// /tmp/perf-PID.map: names without timestamps. A later line replaces earlier ones at its address.
class PerfMap : public JitSource {
 public:
  // The module of the images that it makes.
  static constexpr std::string_view module = "perf-map";

  explicit PerfMap(const Process& process);

  void poll(const Poll& poll) override;
  std::unique_ptr<JitSource> fork() const override { return nullptr; }
  std::vector<Advice> advice() const override;

 private:
  GrowingFile file_;
  PerfMapParser parser_;
};

}  // namespace hotline
