#include "runtimes/runtime.h"

#include "runtimes/cpython/perf_trampolines.h"
#include "runtimes/cpython/python_runtime.h"
#include "runtimes/cython/cython_runtime.h"
#include "runtimes/julia/julia_runtime.h"
#include "runtimes/numba/dispatch.h"
#include "runtimes/numba/numba_runtime.h"
#include "runtimes/pools/forked_workers.h"
#include "runtimes/unread/unread_interpreters.h"
#include "runtimes/v8/v8_runtime.h"

namespace hotline {

// Order matters where one runtime works on another's frames: Numba's and Cython's must be named
// before Python's are woven in around them, and forked workers are known by Python frames.
std::vector<std::unique_ptr<Runtime>> make_runtimes() {
  std::vector<std::unique_ptr<Runtime>> runtimes;
  runtimes.push_back(make_numba_runtime());
  runtimes.push_back(make_cython_runtime());
  runtimes.push_back(make_python_runtime());
  runtimes.push_back(make_forked_worker_runtime());
  runtimes.push_back(make_numba_dispatch_runtime());
  runtimes.push_back(make_julia_runtime());
  runtimes.push_back(make_v8_runtime());
  runtimes.push_back(make_perf_trampoline_runtime());
  runtimes.push_back(make_unread_interpreter_runtime());
  return runtimes;
}

}  // namespace hotline
