#pragma once

#include <string_view>

#include "base/result.h"
#include "sampling/sampler.h"

namespace hotline {

inline std::string_view name_of(SamplerKind kind) {
  return kind == SamplerKind::Auto ? "auto" : kind == SamplerKind::Perf ? "perf" : "bpf";
}

inline Result<SamplerKind> sampler_called(std::string_view name) {
  for (const SamplerKind kind : {SamplerKind::Auto, SamplerKind::Perf, SamplerKind::Bpf}) {
    if (name == name_of(kind)) return kind;
  }
  return failure("'{}' is not auto, perf or bpf", name);
}

}  // namespace hotline
