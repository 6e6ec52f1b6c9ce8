#include "sampling/bpf/bpf_backend.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "access/process_status.h"
#include "sampling/bpf/bpf_channel.h"
#include "sampling/bpf/bpf_switch_source.h"
#include "sampling/rings/ring_sizes.h"

namespace hotline {
namespace {

// Has the BPF program ask the kernel for one name at a time.
class BpfKernelNames final : public KernelNames {
 public:
  BpfKernelNames(Access& access, const BpfChannel& channel)
      : KernelNames(access), channel_(channel) {}

  std::optional<std::string> name_at(Address address) override {
    const std::optional<std::string> symbol = channel_.kernel_symbol_at(address);
    if (!symbol) return KernelNames::name_at(address);
    if (symbol->starts_with("0x")) return std::nullopt;
    return std::string(kernel_function_of(*symbol));
  }

 private:
  const BpfChannel& channel_;
};

class BpfBackend final : public Backend {
 public:
  explicit BpfBackend(BpfChannel channel) : channel_(std::move(channel)) {}

  CounterOutput counter_output() const override {
    return {.program = channel_.fd(BpfFiles::program)};
  }

  void register_rings(const RingPoller& poller) const override {
    poller.add(channel_.fd(BpfFiles::ring));
  }

  void prepare_drain_thread() const override {}

  std::unique_ptr<KernelNames> make_kernel_names(Access& access) const override {
    return std::make_unique<BpfKernelNames>(access, channel_);
  }

  // The program signals only when its ring fills or a sample shows new code. All else can wait.
  WaitPolicy wait_policy(const DrainState& /*state*/) const override {
    return {.signal_is_urgent = true, .calm_interval = calm_latency};
  }

  void drain(RecordSink& sink) override {
    channel_.drain([&sink](Bytes bytes) {
      if (auto record = decode_bpf_sample(bytes)) sink.receive(std::move(*record));
      for (const Switch& change : decode_bpf_wake_up(bytes)) sink.receive(change);
    });
  }

  // The kernel reports a loss ahead of the ring's next record. No samples go to the perf rings
  // here, so that record may never come.
  void on_full_perf_ring(Timestamp time, RecordSink& sink) const override {
    sink.receive(Record{.event = {.time = time, .what = RecordsLost{}}});
  }

  uint64_t lost_records() const override { return channel_.dropped(); }

  void set_interpreter(pid_t pid, const InterpreterLayout* layout) override {
    channel_.set_interpreter(pid, layout);
  }

  // The program has put them into the sample already.
  void add_interpreter_frames(Event& /*event*/, InterpreterReaders& /*interpreters*/) override {}

  SleepTracker::Stacks sleep_stacks() const override { return SleepTracker::Stacks::AlsoAtSwitch; }

  std::unique_ptr<SwitchSource> make_switch_source(SleepTracker& tracker,
                                                   FollowedThreads& /*threads*/,
                                                   size_t /*cpu_count*/) const override {
    return std::make_unique<BpfSwitchSource>(tracker, channel_);
  }

 private:
  BpfChannel channel_;
};

CpuShare share_of(const Machine& machine, const SamplerOptions& options) {
  std::vector<pid_t> threads;
  for (const pid_t pid : options.expected_targets) {
    std::ranges::copy(threads_of(pid), std::back_inserter(threads));
  }
  const size_t allowed = machine.cpus_allowed_for(threads).size();
  return {allowed > 0 ? allowed : machine.cpus.size(), machine.cpus.size()};
}

}  // namespace

Result<std::unique_ptr<Backend>> make_bpf_backend(Access& access, const Machine& machine,
                                                  const SamplerOptions& options,
                                                  const SamplerSetup& setup) {
  // Whoever accepts a long latency wants no early wake-ups for new code either.
  const Duration wakeup_interval = options.latency < calm_latency ? options.latency : Duration();
  auto channel = BpfChannel::open(
      access,
      {.ring_bytes = bpf_ring_bytes(setup.frequency, share_of(machine, options), options.latency),
       .sleep_period = options.wall ? static_cast<uint32_t>(setup.period().count()) : 0,
       .wakeup_interval = static_cast<uint64_t>(wakeup_interval.count())});
  if (!channel) return channel.error();
  return std::make_unique<BpfBackend>(std::move(*channel));
}

}  // namespace hotline
