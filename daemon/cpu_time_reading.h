#pragma once

#include <cstdint>
#include <tuple>

namespace hotline {

// How much CPU time a process had used at some moment, with the descendants that it had waited for.
struct CpuTimeReading {
  int64_t clock_ns = 0;  // Of Clock.
  int64_t used_ns = 0;
  static auto fields(auto& m) { return std::tie(m.clock_ns, m.used_ns); }
};

}  // namespace hotline
