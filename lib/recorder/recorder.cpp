#include "recorder/recorder.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "profile/operations/gaps.h"
#include "recorder/process_tree.h"

namespace hotline {
namespace {

constexpr Duration reap_interval = std::chrono::seconds(1);
// Unused images stay this long, so that a program that is run again and again is indexed once.
constexpr Duration image_release_interval = std::chrono::seconds(20);
// Once the targets have started, mapped and compiled nothing for this long, samples are handled in
// larger batches.
constexpr Duration quiet_time = std::chrono::milliseconds(500);
// While they only repeat themselves, batches are larger still.
constexpr Duration repetitive_batch_time = std::chrono::milliseconds(500);
// A job that is about to be killed for its memory must be scanned as late as possible.
constexpr Duration wait_while_memory_rises = std::chrono::milliseconds(10);

class LocalRecorder final : public Recorder {
 public:
  LocalRecorder(Access& access, const Host& host, std::unique_ptr<Sampler> sampler,
                const RecorderOptions& options)
      : pipeline_{
            .options = options, .access = access, .host = host, .sampler = std::move(sampler)} {}

  Result<void> attach(pid_t pid) override { return tree_.attach(pid); }
  Result<void> await_exec(pid_t pid) override { return tree_.await_exec(pid); }
  void detach(pid_t pid) override { tree_.detach(pid); }

  void run_for(Duration timeout) override {
    if (pipeline_.memory_scanner.is_rising()) timeout = std::min(timeout, wait_while_memory_rises);
    Sampler& sampler = *pipeline_.sampler;
    const Duration spare = time_to_spare();
    const std::vector<Event> events =
        spare > Duration() ? sampler.take_repetitions(std::min(timeout, spare), batch_time())
                           : sampler.take(timeout, batch_time());
    apply(events);
    // Idle targets send no events, but the samples that attribution holds back must still come out.
    const Duration max_ring_delay = calm_latency + 2 * pipeline_.options.sampler.latency;
    if (events.empty()) pipeline_.attribution.advance_to(now() - max_ring_delay);
    request_snapshots();
    read_usage();
    if (pipeline_.options.sampler.memory) follow_memory();
    const bool caught_up = events.empty() || events.back().time > last_reap_;
    if (caught_up && now() - last_reap_ > reap_interval + 2 * pipeline_.options.sampler.latency) {
      tree_.reap();
      last_reap_ = now();
    }
    if (now() - images_released_ > image_release_interval) release_idle_images();
  }

  Duration time_to_spare() const override {
    const Duration quiet = now() - std::max(pipeline_.last_change, pipeline_.last_fleeting_read);
    const bool reads_after_each_batch = pipeline_.options.sampler.memory || quiet <= quiet_time;
    if (reads_after_each_batch || !pipeline_.sampler->is_repetitive()) return {};
    // New JIT code in an old page looks like a repetition, and can only be named while its process
    // lives. So a batch must stay a small part of the run.
    return std::min(quiet / 4, repetitive_batch_time);
  }

  void finish() override {
    finished_ = now();
    apply(pipeline_.sampler->finish());
    tree_.end_all();
  }

  std::vector<pid_t> processes() const override { return tree_.pids(); }

  RecorderProgress progress() const override {
    return {samples_, pipeline_.sampler->totals().lost_records};
  }

  uint64_t peak_bytes() const override { return pipeline_.memory_scanner.peak_bytes(); }

  Profile take_profile() override {
    tree_.give_late_names();
    pipeline_.attribution.release_ended_processes();
    if (pipeline_.options.sampler.memory) settle_memory();
    pipeline_.frames.clear();
    release_idle_images();

    const Timestamp ended = finished_.value_or(now());
    ProfileBuilder next(ended, pipeline_.period, pipeline_.options.internals, pipeline_.columns);
    Profile profile = complete(std::exchange(pipeline_.profile, std::move(next)), ended, totals_);
    tree_.restart_usage();
    pipeline_.memory.restart(pipeline_.host.wall_now());
    pipeline_.memory_scanner.restart();
    return profile;
  }

  Profile profile_so_far() override {
    if (pipeline_.options.sampler.memory) settle_memory();
    ProfileBuilder copy = pipeline_.profile;
    pipeline_.attribution.preview_held([&](const Observation& held) { copy.add(held); });
    SamplerTotals totals = totals_;
    Profile profile = complete(std::move(copy), now(), totals);
    profile.metadata.is_unfinished = true;
    return profile;
  }

  UnsampledWeights take_unsampled() override { return pipeline_.sampler->take_unsampled(); }

  SamplerSetup setup() const override { return pipeline_.sampler->setup(); }

  std::vector<Advice> advice() const override {
    AdviceList all;
    const SamplerSetup sampling = setup();
    all.add_all(sampling.advice);
    all.add_all(pipeline_.advice.points());
    tree_.collect_advice(all);
    for (const auto& runtime : pipeline_.runtimes) all.add_all(runtime->advice());
    all.add_all(pipeline_.images.advice());
    if (pipeline_.options.explains_markers) {
      all.add_all(pipeline_.markers.advice(sampling.fix_for_short_copies));
    }
    return all.points();
  }

 private:
  Timestamp now() const { return pipeline_.host.now(); }

  Duration batch_time() const {
    const bool is_calm = now() - pipeline_.last_change > quiet_time;
    return is_calm ? std::min(pipeline_.options.calm_batch_time, snapshot_interval_) : Duration();
  }

  void apply(const std::vector<Event>& events) {
    samples_ += std::ranges::count_if(events, [](const Event& event) {
      const auto* sample = std::get_if<Sample>(&event.what);
      return sample != nullptr && sample->weight > 0;
    });
    tree_.apply(events);
  }

  void request_snapshots() {
    const SnapshotRequests requests = pipeline_.attribution.request_snapshots(now());
    for (const auto& [pid, tid] : requests.threads) pipeline_.sampler->request_snapshot(pid, tid);
    if (requests.is_urgent) pipeline_.last_change = pipeline_.last_fleeting_read = now();
    snapshot_interval_ = requests.interval;
  }

  // Ten times a second at the default rate, and less often at the daemon's.
  void read_usage() {
    constexpr Duration shortest_interval = std::chrono::milliseconds(100);
    if (now() < usage_due_) return;
    usage_due_ = now() + std::max(shortest_interval, 20 * pipeline_.period);
    tree_.read_usage();
  }

  void follow_memory() {
    pipeline_.memory.settle_until(pipeline_.attribution.time_reached() -
                                  AttributionRule::longest_delay);
    if (!pipeline_.memory_scanner.is_time_to_poll()) return;
    if (auto scan = pipeline_.memory_scanner.poll(tree_.memory_subjects())) {
      pipeline_.memory.add(std::move(*scan));
    }
  }

  // For a profile that is due now: does not wait for attribution's last word on each fault.
  void settle_memory() {
    pipeline_.attribution.release_touches();
    pipeline_.memory.settle_until(finished_ ? Timestamp::max()
                                            : pipeline_.attribution.time_reached());
  }

  void release_idle_images() {
    pipeline_.images.release_idle();
    images_released_ = now();
  }

  // The counts are those since `totals`, which is brought up to date.
  Profile complete(ProfileBuilder builder, Timestamp ended, SamplerTotals& totals) const {
    const Timestamp began = builder.start();
    tree_.report_usage(builder);
    const WallClock::time_point wall_end = pipeline_.host.wall_now() - (now() - ended);
    for (const auto& [group, series] : pipeline_.memory.snapshots(wall_end)) {
      builder.add_memory(
          absl::HashOf(pipeline_.host.name(), pipeline_.host.own_pid(), created_, group), series);
    }
    Profile profile = std::move(builder).finish();
    profile.metadata.start = pipeline_.host.wall_now() - (now() - began);
    profile.metadata.duration = ended - began;
    describe_sampling(profile, totals);
    // A clock counts in the kernel even where it gives no samples, but other events do not.
    if (!pipeline_.weights_are_time) {
      profile.metadata.quality.counted_weight +=
          static_cast<uint64_t>(gaps_in(profile).kernel * profile.total().weight);
    }
    return profile;
  }

  void describe_sampling(Profile& profile, SamplerTotals& totals) const {
    Metadata& metadata = profile.metadata;
    const SamplerSetup sampling = setup();
    metadata.event = sampling.event;
    metadata.unit = sampling.unit;
    metadata.frequency = sampling.frequency;
    metadata.wall = pipeline_.options.sampler.wall;

    const SamplerTotals before = std::exchange(totals, pipeline_.sampler->totals());
    metadata.quality.lost_samples = totals.lost_records - before.lost_records;
    metadata.quality.throttles = totals.throttles - before.throttles;
    totals.counted_weight = std::max(totals.counted_weight, before.counted_weight);
    totals.stolen_weight = std::max(totals.stolen_weight, before.stolen_weight);
    const uint64_t counted = totals.counted_weight - before.counted_weight;
    // Stolen time is not missing. Short stretches of it have had samples, so it can be no more
    // than what those leave.
    const uint64_t unsampled =
        counted - std::min<uint64_t>(counted, std::llround(profile.total().weight));
    metadata.quality.counted_weight =
        counted - std::min(unsampled, totals.stolen_weight - before.stolen_weight);
  }

  Pipeline pipeline_;
  ProcessTree tree_{pipeline_, pipeline_.options.on_child};

  const int64_t created_ = now().time_since_epoch().count();
  uint64_t samples_ = 0;
  SamplerTotals totals_;  // When the last profile was taken.
  std::optional<Timestamp> finished_;
  Duration snapshot_interval_ = Duration::max();
  Timestamp usage_due_;
  Timestamp last_reap_ = now();
  Timestamp images_released_ = now();
};

}  // namespace

Result<std::unique_ptr<Recorder>> Recorder::start(Access& access, const RecorderOptions& options) {
  auto sampler = start_sampler(access, options.sampler);
  if (!sampler) return sampler.error();
  return start(access, Host::local(), std::move(*sampler), options);
}

std::unique_ptr<Recorder> Recorder::start(Access& access, const Host& host,
                                          std::unique_ptr<Sampler> sampler,
                                          const RecorderOptions& options) {
  return std::make_unique<LocalRecorder>(access, host, std::move(sampler), options);
}

}  // namespace hotline
