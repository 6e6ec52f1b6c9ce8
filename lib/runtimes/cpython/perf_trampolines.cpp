#include "runtimes/cpython/perf_trampolines.h"

namespace hotline {
namespace {

class PerfTrampolineRuntime : public Runtime {
 public:
  void describe(const CodeSite& /*site*/, std::vector<Call>& calls) override {
    for (Call& call : calls) {
      if (!call.jit || !call.symbol.starts_with("py::")) continue;
      call.internal = true;
      call.runtime_support = true;
    }
  }
};

}  // namespace

std::unique_ptr<Runtime> make_perf_trampoline_runtime() {
  return std::make_unique<PerfTrampolineRuntime>();
}

}  // namespace hotline
