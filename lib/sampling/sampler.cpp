#include "sampling/sampler.h"

#include "sampling/counters/event_choice.h"
#include "sampling/ring_sampler.h"

namespace hotline {
namespace {

// Loads the BPF sampler if it is wanted and possible, and notes the outcome in `setup`.
Result<std::optional<BpfChannel>> choose_sampler(Access& access, const Machine& machine,
                                                 const SamplerOptions& options,
                                                 SamplerSetup& setup) {
  if (options.kind == SamplerKind::Perf) return std::nullopt;
  auto bpf = BpfChannel::open(
      access,
      {.ring_bytes = bpf_ring_bytes(setup.frequency, machine.cpus.size(), options.latency),
       .sleep_period = options.wall ? static_cast<uint32_t>(setup.period().count()) : 0,
       .news_interval =
           options.latency < calm_latency ? static_cast<uint64_t>(options.latency.count()) : 0});
  if (bpf) {
    setup.kind = SamplerKind::Bpf;
    return std::optional(std::move(*bpf));
  }
  const Error& error = bpf.error();
  if (options.kind == SamplerKind::Bpf) {
    return error.within("cannot use --sampler bpf")
        .with_fix(error.fix + (error.fix.empty() ? "" : " ") + "`--sampler perf` does without it.");
  }
  setup.advice.push_back(
      {"using the perf ring, which copies at most 64 KiB of a stack: " + error.cause, error.fix});
  return std::nullopt;
}

}  // namespace

Result<std::unique_ptr<Sampler>> start_sampler(Access& access, const SamplerOptions& options) {
  return start_sampler(access, options, Machine::read());
}

Result<std::unique_ptr<Sampler>> start_sampler(Access& access, const SamplerOptions& options,
                                               const Machine& machine) {
  auto setup = choose_event(access, machine, options);
  if (!setup) return setup.error();
  auto bpf = choose_sampler(access, machine, options, *setup);
  if (!bpf) return bpf.error();
  auto doorbell = Doorbell::create();
  if (!doorbell) return doorbell.error();
  return std::make_unique<RingSampler>(access, machine, options, std::move(*setup), std::move(*bpf),
                                       std::move(*doorbell));
}

}  // namespace hotline
