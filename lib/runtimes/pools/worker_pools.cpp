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

bool is_python(const StackFrame& frame) { return frame.call->language == Language::Python; }

bool is_same_line(const StackFrame& a, const StackFrame& b) {
  return a.call == b.call || *a.call == *b.call;
}

// How much of a stack a sample holds depends on how deep the thread was: a truncated view lacks
// outer native frames, but keeps the Python ones.
bool may_be_same_stack(const CallStack& a, const CallStack& b) {
  const auto outward_a = a.frames | std::views::reverse;
  const auto outward_b = b.frames | std::views::reverse;
  const auto [next_a, next_b] = std::ranges::mismatch(outward_a, outward_b, is_same_line);
  const std::ranges::subrange rest_a(next_a, outward_a.end());
  const std::ranges::subrange rest_b(next_b, outward_b.end());
  if (rest_a.empty() && rest_b.empty()) return true;

  const auto ends_here = [](const CallStack& stack, const auto& rest) {
    return stack.truncated && std::ranges::all_of(rest, is_python);
  };
  return (ends_here(a, rest_a) || ends_here(b, rest_b)) &&
         std::ranges::equal(rest_a | std::views::filter(is_python),
                            rest_b | std::views::filter(is_python), is_same_line);
}

bool has_unknown_caller(std::span<const StackFrame> frames) {
  return std::ranges::any_of(
      frames, [](const StackFrame& frame) { return frame.call->language == Language::Marker; });
}

}  // namespace

bool WorkerPools::take(const Event& event, CallStack& stack) {
  const auto& sample = std::get<Sample>(event.what);
  const bool is_snapshot = sample.off_cpu && sample.weight == 0;
  const std::optional<PoolFrames> pool = find_pool_frames(stack);
  file_work_before(event.time - longest_wait);

  if (!pool || !pool->is_worker) {
    // A sample of sleep is sent afterwards, so it does not tell where the thread is at its time.
    if (!sample.off_cpu || is_snapshot) observe(event, stack, pool);
    return is_snapshot;
  }
  if (!pool->body) return sample.off_cpu;
  if (sample.off_cpu) return is_snapshot;
  const BodyId body = body_of(stack, *pool);
  waiting_.push_back({{std::move(stack), event.tid, 1, sample.weight}, *pool, body, event.time});
  return true;
}

bool WorkerPools::may_have_launched(const Launcher& launcher, const Work& work) {
  if (!launcher.site) return false;
  if (launcher.body != BodyId::Unknown) return launcher.body == work.body;
  return launcher.site->pool == work.worker.stack.frames[work.frames.first].call->module;
}

void WorkerPools::observe(const Event& event, const CallStack& stack,
                          const std::optional<PoolFrames>& pool) {
  if (!pool && !launchers_.contains(event.tid)) return;
  const auto callers = std::span(stack.frames).first(pool ? pool->first : 0);
  if (has_unknown_caller(callers)) return;  // It says nothing, for or against.

  Launcher& now = launchers_[event.tid];
  const Launcher before = now;
  now.seen = event.time;
  if (pool) {
    CallStack seen{{callers.begin(), callers.end()}, stack.truncated};
    const bool stayed = now.site && may_be_same_stack(now.site->stack, seen);
    // Of two views of one site, the shorter is the one that both bear out.
    if (!stayed || seen.frames.size() < now.site->stack.frames.size()) {
      now.site = std::make_shared<const Site>(Site{stayed ? now.site->id : SiteId{hash_of(callers)},
                                                   std::move(seen),
                                                   stack.frames[pool->first].call->module});
    }
    now.body = now.history->add(now.site->id, body_of(stack, *pool));
  } else {
    now.site = nullptr;
  }
  if (before.site || now.site) claim_work(before, now);
}

// Settles what two sightings of a launcher in a row say of the work between them.
void WorkerPools::claim_work(const Launcher& before, const Launcher& now) {
  const bool stayed = before.site && now.site && before.site->id == now.site->id;
  for (Work& work : waiting_ | std::views::reverse) {
    if (work.time < before.seen) break;
    if (!may_have_launched(before, work) && !may_have_launched(now, work)) continue;
    // A thread that was in such a region on one side only is no launcher, but is a rival to one.
    work.contested = work.contested || work.claim.site || !stayed;
    work.claim = {now.site, now.history, now.body == work.body ? now.body : before.body};
  }
}

std::vector<pid_t> WorkerPools::take_silent_launchers(pid_t main_thread) {
  if (waiting_.empty() || waiting_.back().time <= asked_for_snapshots_) return {};
  const Timestamp since = std::exchange(asked_for_snapshots_, waiting_.back().time);
  std::vector<pid_t> silent;
  for (const auto& [tid, launcher] : launchers_) {
    if (launcher.seen <= since) silent.push_back(tid);
  }
  if (launchers_.empty()) silent.push_back(main_thread);
  return silent;
}

void WorkerPools::file_work_before(Timestamp time) {
  while (!waiting_.empty() && (waiting_.front().time < time || waiting_.size() > most_waiting)) {
    Work& work = waiting_.front();
    const auto is_unheard_rival = [&work](const auto& entry) {
      return entry.second.seen < work.time && may_have_launched(entry.second, work);
    };
    if (work.contested || std::ranges::any_of(launchers_, is_unheard_rival)) work.claim = {};

    const auto key =
        std::tuple(hash_of(work.worker.stack.frames), work.worker.tid,
                   work.claim.site ? work.claim.site->id : SiteId{}, work.claim.history.get());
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
  CallStack stack = work.claim.site->stack;
  stack.frames.push_back({worker});
  const auto own =
      std::span(work.worker.stack.frames).subspan(keeps_internals_ ? 0 : *work.frames.body);
  stack.frames.insert(stack.frames.end(), own.begin(), own.end());
  return stack;
}

std::vector<WorkerStack> WorkerPools::release(Timestamp now) {
  // A process that has gone quiet sends no sample that would do this.
  file_work_before(now - 2 * longest_wait);
  std::vector<WorkerStack> stacks;
  for (auto& [key, work] : std::exchange(filed_, {})) {
    if (work.claim.site && work.claim.history->is_steady(work.claim.body)) {
      work.worker.stack = joined(work);
    }
    stacks.push_back(std::move(work.worker));
  }
  return stacks;
}

}  // namespace hotline
