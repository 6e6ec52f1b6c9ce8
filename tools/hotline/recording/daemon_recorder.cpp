#include "tools/hotline/recording/daemon_recorder.h"

#include <optional>
#include <thread>

#include "profile/formats/reader.h"
#include "profile/operations/filter.h"
#include "profile/operations/merge.h"
#include "sampling/sampler_names.h"

namespace hotline {
namespace {

// If the daemon stops, no more than this is lost. It also keeps each reply small.
constexpr std::chrono::seconds collect_interval{5};

class DaemonRecorder final : public Recorder {
 public:
  DaemonRecorder(control::Client daemon, control::RecorderState state, OwnerOverrides owners)
      : daemon_(std::move(daemon)),
        state_(std::move(state)),
        filter_{.owners = std::move(owners)} {}

  Result<void> attach(pid_t pid) override { return take_step(control::Attach{pid}); }
  Result<void> await_exec(pid_t pid) override { return take_step(control::AwaitExec{pid}); }
  void detach(pid_t pid) override { run_or_give_up(control::Detach{pid}); }

  void run_for(Duration timeout) override {
    std::this_thread::sleep_for(timeout);
    run_or_give_up(control::Collect{.take_profile = Clock::now() - collected_ > collect_interval});
  }

  void finish() override { run_or_give_up(control::Collect{.finish = true}); }

  std::vector<pid_t> processes() const override { return state_.processes; }
  RecorderProgress progress() const override { return {state_.samples, state_.lost}; }

  Profile take_profile() override {
    run_or_give_up(control::Collect{.take_profile = true});
    return filtered(std::exchange(profile_, {}), filter_);
  }

  Profile profile_so_far() override {
    run_or_give_up(control::Collect{.take_profile = true});
    Profile profile = filtered(profile_, filter_);
    profile.metadata.is_unfinished = true;
    return profile;
  }

  SamplerSetup setup() const override {
    const control::Setup& setup = state_.setup;
    return {.event = setup.event,
            .unit = setup.unit,
            .frequency = setup.frequency,
            .kind = sampler_called(setup.sampler).value_or(SamplerKind::Perf),
            .sees_kernel = setup.sees_kernel};
  }

  std::vector<Advice> advice() const override {
    std::vector<Advice> all = state_.advice;
    all.push_back({"hotlined made this recording, as the kernel does not let you"});
    if (broken_) all.push_back({"the recording ends early: " + broken_->cause, broken_->fix});
    return all;
  }

 private:
  Result<void> take_step(const control::SessionStep& step) {
    auto state = daemon_.ask<control::RecorderState, control::SessionStep>(step);
    if (!state) return state.error();
    state_ = std::move(*state);
    if (state_.pprof.empty()) return {};
    collected_ = Clock::now();
    const auto more = parse_profile(state_.pprof);
    if (!more) return more.error();
    return merge(profile_, more->profile);
  }

  // Runs a step whose caller cannot handle a failure. If it fails, the samples so far are kept.
  void run_or_give_up(const control::SessionStep& step) {
    if (broken_) return;
    if (const auto taken = take_step(step); !taken) {
      broken_ = taken.error();
      state_.processes.clear();
    }
  }

  control::Client daemon_;
  control::RecorderState state_;
  Filter filter_;
  Profile profile_;
  Timestamp collected_ = Clock::now();
  std::optional<Error> broken_;
};

}  // namespace

Result<std::unique_ptr<Recorder>> start_daemon_recorder(control::Client daemon,
                                                        const RecorderOptions& options) {
  if (!daemon.sees_daemon()) return failure("it runs outside this PID namespace");
  const SamplerOptions& sampler = options.sampler;
  auto state = daemon.ask<control::RecorderState>(
      control::Record{{sampler.event,
                       sampler.frequency,
                       std::string(name_of(sampler.kind)),
                       sampler.wall,
                       options.internals,
                       options.keep_source,
                       {(options.meanwhile ? 0U : control::Recording::NoMeanwhile) |
                        (options.joins_stacks ? 0U : control::Recording::NoJoins) |
                        (sampler.memory ? control::Recording::Memory : 0U)}}});
  if (!state) return state.error();
  return std::make_unique<DaemonRecorder>(std::move(daemon), std::move(*state), options.owners);
}

}  // namespace hotline
