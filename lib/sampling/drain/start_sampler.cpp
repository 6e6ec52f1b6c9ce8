#include <malloc.h>

#include "base/thread_start.h"
#include "sampling/bpf/bpf_backend.h"
#include "sampling/counters/event_choice.h"
#include "sampling/drain/threaded_sampler.h"
#include "sampling/perf/perf_backend.h"
#include "sampling/sampler.h"

namespace hotline {
namespace {

// The only place that knows which back ends exist. Notes its choice in `setup`.
Result<std::unique_ptr<Backend>> choose_backend(Access& access, const Machine& machine,
                                                const SamplerOptions& options,
                                                SamplerSetup& setup) {
  if (options.kind == SamplerKind::Perf) return make_perf_backend(setup);
  auto bpf = make_bpf_backend(access, machine, options, setup);
  if (bpf) {
    setup.kind = SamplerKind::Bpf;
    return bpf;
  }
  const Error& error = bpf.error();
  if (options.kind == SamplerKind::Bpf) {
    return error.within("cannot use --sampler bpf")
        .with_fix(error.fix + (error.fix.empty() ? "" : " ") + "`--sampler perf` does without it.");
  }
  setup.fallbacks.push_back({"using the perf sampler: " + error.cause, error.fix});
  return make_perf_backend(setup);
}

// Each batch of samples fills up to 2 MiB, and is then freed. By default malloc() may give
// that back to the kernel every time, and the next batch takes a fault for each page.
void keep_memory_between_batches() {
  constexpr int largest_block_in_heap = 2 << 20;
  ::mallopt(M_MMAP_THRESHOLD, largest_block_in_heap);
  ::mallopt(M_TRIM_THRESHOLD, 2 * largest_block_in_heap);
  ::mallopt(M_TOP_PAD, largest_block_in_heap);
}

}  // namespace

Result<std::unique_ptr<Sampler>> start_sampler(Access& access, const SamplerOptions& options) {
  return start_sampler(access, options, Machine::read());
}

Result<std::unique_ptr<Sampler>> start_sampler(Access& access, const SamplerOptions& options,
                                               const Machine& machine) {
  auto setup = choose_event(access, machine, options);
  if (!setup) return setup.error();
  auto backend = choose_backend(access, machine, options, *setup);
  if (!backend) return backend.error();
  auto poller = RingPoller::create();
  if (!poller) return poller.error();
  prepare_to_start_threads();
  keep_memory_between_batches();
  return std::make_unique<ThreadedSampler>(access, machine, options, std::move(*setup),
                                           std::move(*backend), std::move(*poller));
}

}  // namespace hotline
