#include "runtimes/pools/worker_pools.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

namespace hotline {
namespace {

// How long work waits for a launcher's next sample: a period at 1 Hz, or a long wait for a CPU.
constexpr Duration longest_wait = std::chrono::seconds(1);
// About 30 MB of stacks, which 128 busy threads at 199 Hz do not reach within that time.
constexpr size_t most_waiting = 30'000;

// By value: the same line can have two Calls once a cache has dropped the first.
uint64_t hash_of(std::span<const StackFrame> frames) {
  uint64_t hash = 0;
  for (const StackFrame& frame : frames) {
    const Call& call = *frame.call;
    hash = absl::HashOf(hash, call.name, call.file, call.line, call.module);
  }
  return hash;
}

BodyId body_of(const CallStack& stack, const PoolFrames& pool) {
  if (!pool.body) return BodyId::Unknown;
  const Call& call = *stack.frames[*pool.body].call;
  return BodyId{absl::HashOf(call.symbol, call.name, call.module)};
}

bool has_unknown_caller(std::span<const StackFrame> frames) {
  return std::ranges::any_of(
      frames, [](const StackFrame& frame) { return frame.call->language == Language::Marker; });
}

}  // namespace

bool WorkerPools::take(const Event& event, CallStack& stack) {
  const auto& sample = std::get<Sample>(event.what);
  const std::optional<PoolFrames> pool = find_pool_frames(stack);
  file_work_before(event.time - longest_wait);

  if (!pool || !pool->is_worker) {
    if (!sample.off_cpu) observe(event, stack, pool);
    return false;
  }
  if (!pool->body) return sample.off_cpu;
  const BodyId body = body_of(stack, *pool);
  waiting_.push_back(
      {{std::move(stack), event.tid, 1, sample.weight}, *pool->body, body, event.time});
  return true;
}

void WorkerPools::observe(const Event& event, const CallStack& stack,
                          const std::optional<PoolFrames>& pool) {
  if (!pool) {
    const auto known = launchers_.find(event.tid);
    if (known == launchers_.end() || !known->second.site) return;
    claim_work(known->second, BodyId::Unknown, false);
    known->second.site = nullptr;
    return;
  }
  const auto callers = std::span(stack.frames).first(pool->first);
  if (has_unknown_caller(callers)) return;  // It says nothing, for or against.

  Launcher& launcher = launchers_[event.tid];
  const SiteId site{hash_of(callers)};
  const BodyId body = body_of(stack, *pool);
  const bool stayed = launcher.site && launcher.site->id == site;
  if (launcher.site) claim_work(launcher, body, stayed);

  if (!stayed) {
    launcher.site = std::make_shared<const Site>(
        Site{site, {{callers.begin(), callers.end()}, stack.truncated}});
  }
  if (!stayed || body != BodyId::Unknown) launcher.body = body;
  launcher.time = event.time;
  launcher.history->add(site, launcher.body);
}

// Settles what the launcher says of the work since its last sample.
void WorkerPools::claim_work(const Launcher& launcher, BodyId body_now, bool stayed) {
  const BodyId body = body_now != BodyId::Unknown ? body_now : launcher.body;
  for (Work& work : waiting_ | std::views::reverse) {
    if (work.time < launcher.time) break;
    if (work.body != body && work.body != launcher.body) continue;
    // A thread that was in such a region on one side only is no launcher, but is a rival to one.
    work.contested = work.contested || work.claim || !stayed;
    work.claim = Claim{launcher.site, launcher.history};
  }
}

// A thread that was last seen in such a region, and may be asleep in it still.
bool WorkerPools::has_silent_rival(const Work& work) const {
  return std::ranges::any_of(launchers_, [&](const auto& entry) {
    const Launcher& launcher = entry.second;
    return launcher.site && launcher.body == work.body && launcher.time < work.time;
  });
}

void WorkerPools::file_work_before(Timestamp time) {
  while (!waiting_.empty() && (waiting_.front().time < time || waiting_.size() > most_waiting)) {
    Work& work = waiting_.front();
    if (work.contested || has_silent_rival(work)) work.claim.reset();
    const auto key = std::tuple(hash_of(work.worker.stack.frames), work.worker.tid,
                                work.claim ? work.claim->site->id : SiteId{},
                                work.claim ? work.claim->history.get() : nullptr);
    if (const auto same = filed_.find(key); same != filed_.end()) {
      same->second.worker.samples += work.worker.samples;
      same->second.worker.weight += work.worker.weight;
    } else {
      filed_.emplace(key, std::move(work));
    }
    waiting_.pop_front();
  }
}

void WorkerPools::stop_waiting() { file_work_before(Timestamp::max()); }

CallStack WorkerPools::joined(const Work& work) const {
  static const SharedCall worker = marker_call("[worker]");
  CallStack stack = work.claim->site->stack;
  stack.frames.push_back({worker});
  const auto own =
      std::span(work.worker.stack.frames).subspan(keeps_internals_ ? 0 : work.body_index);
  stack.frames.insert(stack.frames.end(), own.begin(), own.end());
  return stack;
}

std::vector<WorkerStack> WorkerPools::release() {
  // A process that has gone quiet sends no sample that would do this.
  file_work_before(Clock::now() - 2 * longest_wait);
  std::vector<WorkerStack> stacks;
  for (auto& [key, work] : std::exchange(filed_, {})) {
    if (work.claim && work.claim->history->is_steady(work.body)) {
      work.worker.stack = joined(work);
    }
    stacks.push_back(std::move(work.worker));
  }
  return stacks;
}

}  // namespace hotline
