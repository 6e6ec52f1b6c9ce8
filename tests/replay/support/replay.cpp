#include "tests/replay/support/replay.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <utility>

#include "base/text.h"
#include "sampling/interpreter_watch.h"

namespace hotline {

class Replay::CapturedSampler final : public Sampler {
 public:
  CapturedSampler(Capture& capture, StagedHost& host, const SamplerOptions& options)
      : capture_(capture),
        host_(host),
        wall_(options.wall),
        events_named_(options.event),
        moments_(capture.moments),
        events_(capture.events) {
    stage_next_moment();
  }

  void skip_to(Timestamp time) {
    while (!moments_.empty() && host_.now() <= time) stage_next_moment();
    while (!events_.empty() && events_.front().time <= host_.now()) events_ = events_.subspan(1);
  }

  const std::set<pid_t>& followed() const { return followed_; }
  const std::map<pid_t, Address>& watched_stacks() const { return watched_stacks_; }
  const std::map<pid_t, Address>& stack_tops() const { return stack_tops_; }

  Result<pid_t> follow(pid_t pid, FollowFrom /*from*/) override {
    followed_.insert(pid);
    return pid;
  }
  void unfollow(pid_t pid) override { followed_.erase(pid); }

  void watch_interpreter(pid_t pid, const InterpreterWatch& watch) override {
    interpreters_.insert_or_assign(pid, watch);
  }
  void forget_interpreter(pid_t pid) override { interpreters_.erase(pid); }
  void watch_deep_stack(pid_t tid, const TargetMemory& /*memory*/, Address top) override {
    watched_stacks_[tid] = top;
  }
  void set_stack_top(pid_t tid, Address top) override { stack_tops_[tid] = top; }

  void request_snapshot(pid_t /*pid*/, pid_t tid) override {
    if (moments_.empty()) return;
    for (const Event& event : events_) {
      if (event.time > moments_.front().time) break;
      if (event.time < host_.now() || event.tid != tid || !is_snapshot(event)) continue;
      requested_.insert(&event);
      break;
    }
  }

  std::vector<Event> take(Duration timeout, Duration /*batch_time*/) override {
    while (!moments_.empty()) {
      const Moment& moment = stage_next_moment();
      if (moment.recorder_runs) return events_until(moment.events_until);
    }
    host_.set_clock(host_.now() + timeout);
    return finish();
  }

  std::vector<Event> finish() override { return events_until(host_.now()); }

  std::optional<std::string> kernel_function_at(Address address) override {
    const auto found = capture_.kernel_functions.find(address);
    return found != capture_.kernel_functions.end() ? std::optional(found->second) : std::nullopt;
  }

  SamplerSetup setup() const override {
    SamplerSetup setup{.event = "cpu-clock",
                       .unit = "nanoseconds",
                       .frequency = capture_.frequency,
                       .sees_kernel = !capture_.kernel_functions.empty()};
    if (events_named_.empty()) return setup;
    const std::vector<std::string_view> names = split(events_named_, ',');
    setup.event = names.front();
    setup.unit = "count";
    for (const std::string_view name : std::span(names).subspan(1)) {
      setup.further_events.push_back({std::string(name)});
    }
    return setup;
  }
  SamplerTotals totals() const override { return totals_; }

 private:
  const Moment& stage_next_moment() {
    const Moment& moment = std::exchange(moments_, moments_.subspan(1)).front();
    host_.stage(moment);
    return moment;
  }

  bool is_wanted(const Event& event) const {
    if (is_snapshot(event)) return requested_.contains(&event);
    const auto* sample = std::get_if<Sample>(&event.what);
    return sample == nullptr || !sample->off_cpu || wall_;
  }

  // Does for an event what a sampler's own thread would have done.
  void complete(Event& event) {
    if (auto* mapped = std::get_if<CodeMapped>(&event.what)) {
      mapped->inode = host_.inode_of(mapped->path);
    } else if (const auto* lost = std::get_if<RecordsLost>(&event.what)) {
      totals_.lost_records += lost->count;
    } else if (const auto* sample = std::get_if<Sample>(&event.what)) {
      totals_.counted_weight += sample->weight;
      const auto watch = interpreters_.find(event.pid);
      if (watch != interpreters_.end()) watch->second.capture(event);
    }
  }

  std::vector<Event> events_until(Timestamp time) {
    std::vector<Event> batch;
    for (; !events_.empty() && events_.front().time <= time; events_ = events_.subspan(1)) {
      if (is_wanted(events_.front())) complete(batch.emplace_back(std::move(events_.front())));
    }
    return batch;
  }

  const Capture& capture_;
  StagedHost& host_;
  bool wall_;
  std::string events_named_;
  // Those still to come.
  std::span<const Moment> moments_;
  std::span<Event> events_;

  std::set<const Event*> requested_;
  std::set<pid_t> followed_;
  std::map<pid_t, Address> watched_stacks_;
  std::map<pid_t, Address> stack_tops_;
  std::map<pid_t, InterpreterWatch> interpreters_;
  SamplerTotals totals_;
};

const std::map<std::string, Capture>& all_captures() {
  static const auto captures = [] {
    std::map<std::string, Capture> read;
    for (const auto& file : std::filesystem::directory_iterator(CAPTURES_FOLDER)) {
      read[file.path().stem()] = read_capture(file.path());
    }
    return read;
  }();
  return captures;
}

Replay::Replay(Capture capture, RecorderOptions options) : capture_(std::move(capture)) {
  options.sampler.frequency = capture_.frequency;
  auto sampler = std::make_unique<CapturedSampler>(capture_, host_, options.sampler);
  sampler_ = sampler.get();
  recorder_ = Recorder::start(host_, host_, std::move(sampler), options);
}

void Replay::launch() {
  const auto followed = recorder_->await_exec(capture_.pid);
  if (!followed) throw std::runtime_error(followed.error().cause);
}

void Replay::skip_to(Timestamp time) { sampler_->skip_to(time); }

void Replay::run_until(Timestamp time) {
  while (host_.now() <= time) recorder_->run_for(std::chrono::milliseconds(100));
}

Profile Replay::finish() {
  run_until(capture_.moments.back().time - Duration(1));
  recorder_->finish();
  return recorder_->take_profile();
}

const std::map<pid_t, Address>& Replay::watched_stacks() const {
  return sampler_->watched_stacks();
}

const std::map<pid_t, Address>& Replay::stack_tops() const { return sampler_->stack_tops(); }

const std::set<pid_t>& Replay::followed() const { return sampler_->followed(); }

bool Replay::advises(std::string_view text) const {
  return std::ranges::any_of(recorder_->advice(), [&](const Advice& advice) {
    return contains(advice.problem + ' ' + advice.fix, text);
  });
}

Profile replay(Capture capture, RecorderOptions options) {
  Replay run(std::move(capture), std::move(options));
  run.launch();
  return run.finish();
}

}  // namespace hotline
