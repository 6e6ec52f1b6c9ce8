#include "attribution/worker_pools.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "runtimes/pools/pool_frames.h"

namespace hotline {
namespace {

// How long after the work a launcher may next be seen: a period at 1 Hz, or a long wait for a CPU.
constexpr Duration longest_silence = std::chrono::seconds(1);

uint64_t function_hash(const Stack& frame) {
  const Call& call = frame->call();
  return absl::HashOf(call.symbol, call.name, call.module);
}

// `frames` begin with the body.
RegionWork work_in(std::span<const Stack> frames) {
  const uint64_t body = function_hash(frames.front());
  HashSet<FunctionId> callees;
  for (const Stack& frame : frames.subspan(1)) {
    callees.insert(FunctionId{absl::HashOf(body, function_hash(frame))});
  }
  return {FunctionId{body}, {callees.begin(), callees.end()}};
}

std::optional<PoolStack> find_pool(const Stack& stack) {
  const std::vector<Stack> frames = frames_of(stack);
  const auto pool = find_pool_frames(frames.size(), stack->is_truncated,
                                     [&](size_t index) { return frames[index]->call().pool_role; });
  if (!pool) return std::nullopt;
  if (!pool->body) return PoolStack{pool->is_worker, frames[pool->first]};
  return PoolStack{pool->is_worker, frames[pool->first], frames[*pool->body],
                   work_in(std::span(frames).subspan(*pool->body))};
}

BodyId body_of(const PoolStack& pool) {
  return pool.body ? BodyId{function_hash(pool.body)} : BodyId::Unknown;
}

// Innermost first, without the process's name and the mark of truncation.
std::vector<const Call*> calls_of(const Stack& stack) {
  std::vector<const Call*> calls;
  for (const StackNode* node = stack.get(); node->caller; node = node->caller.get()) {
    if (!node->frame->is_marker(markers::truncated)) calls.push_back(&node->call());
  }
  return calls;
}

// How much of a stack a sample holds depends on how deep the thread was: a truncated view lacks
// outer native frames, but keeps the Python ones.
bool may_be_same_stack(const Stack& a, const Stack& b) {
  if (a->hash == b->hash) return true;
  if (!a->is_truncated && !b->is_truncated) return false;

  const auto is_same = [](const Call* left, const Call* right) { return *left == *right; };
  const auto is_python = [](const Call* call) { return call->language == Language::Python; };
  const std::vector<const Call*> calls_a = calls_of(a);
  const std::vector<const Call*> calls_b = calls_of(b);
  const auto [next_a, next_b] = std::ranges::mismatch(calls_a, calls_b, is_same);
  const std::span rest_a(next_a, calls_a.end());
  const std::span rest_b(next_b, calls_b.end());
  const bool a_ends_here = a->is_truncated && std::ranges::all_of(rest_a, is_python);
  const bool b_ends_here = b->is_truncated && std::ranges::all_of(rest_b, is_python);
  return (a_ends_here || b_ends_here) &&
         std::ranges::equal(rest_a | std::views::filter(is_python),
                            rest_b | std::views::filter(is_python), is_same);
}

}  // namespace

bool WorkerPools::Sighting::may_have_launched(const PoolStack& work) const {
  if (!pool_entry) return false;
  if (body != BodyId::Unknown) return body == body_of(work);
  return pool_entry->call().module == work.entry->call().module;
}

// Of a run of such sightings, only the first and the last matter.
void WorkerPools::Launcher::saw_outside_regions(Timestamp time) {
  const auto is_outside = [](const Sighting& sighting) { return !sighting.pool_entry; };
  if (sightings.size() >= 2 && std::all_of(sightings.end() - 2, sightings.end(), is_outside)) {
    sightings.pop_back();
  }
  sightings.push_back({time});
}

void WorkerPools::Launcher::saw_in_region(Timestamp time, const PoolStack& pool) {
  const Stack& callers = pool.entry->caller;
  Sighting now{time, pool.entry, SiteId{callers->hash}};
  if (const Stack& before = sightings.empty() ? Stack() : sightings.back().pool_entry;
      before && may_be_same_stack(before->caller, callers)) {
    now.site = sightings.back().site;
    // Of two views of one site, the shorter is the one that both bear out.
    if (before->caller->hash != callers->hash &&
        calls_of(before->caller).size() < calls_of(callers).size()) {
      now.pool_entry = before;
    }
  }
  now.body = history.add(now.site, body_of(pool));
  if (pool.body) own_work.add(now.site, callers, pool.functions);
  sightings.push_back(std::move(now));
}

Stack WorkerPools::Launcher::other_site_of(const PoolStack& work, Timestamp time) const {
  const auto next = std::ranges::upper_bound(sightings, time, {}, &Sighting::time);
  if (next == sightings.begin()) return nullptr;
  return own_work.site_instead_of(next[-1].site, work.functions);
}

const std::optional<PoolStack>& WorkerPools::pool_stack_of(const Stack& stack) {
  static const std::optional<PoolStack> none;
  if (!stack->meets_pool) return none;
  return pool_stacks_.get(stack, [&] { return find_pool(stack); });
}

void WorkerPools::learn(const Observation& observation) {
  if (observation.kind == Observation::Kind::Slept) return;
  const ObservedThread& thread = *observation.thread;
  const std::optional<PoolStack>& pool = pool_stack_of(observation.stack);
  if (pool && pool->is_worker) {
    if (pool->body) processes_[thread.process].last_work = observation.time;
  } else if (pool) {
    // A site with unknown callers says nothing, for or against.
    if (pool->entry->has_unknown_caller || calls_of(pool->entry->caller).empty()) return;
    Launcher& launcher = processes_[thread.process].launchers[thread.tid()];
    launcher.has_ended = false;
    launcher.saw_in_region(observation.time, *pool);
  } else if (const auto pools = processes_.find(thread.process); pools != processes_.end()) {
    const auto launcher = pools->second.launchers.find(thread.tid());
    if (launcher == pools->second.launchers.end()) return;
    launcher->second.saw_outside_regions(observation.time);
  }
}

void WorkerPools::thread_ended(ProcessId process, pid_t tid, Timestamp time) {
  const auto pools = processes_.find(process);
  if (pools == processes_.end() || !pools->second.launchers.contains(tid)) return;
  Launcher& launcher = pools->second.launchers.at(tid);
  launcher.saw_outside_regions(time);
  launcher.has_ended = true;
}

void WorkerPools::process_ended(ProcessId process, Timestamp time) {
  if (const auto pools = processes_.find(process); pools != processes_.end()) {
    pools->second.ended = time;
  }
}

// The longer the delay, the more of its launcher's habits LaunchHistory has seen.
Duration WorkerPools::delay_for(const Observation& observation) {
  if (observation.kind != Observation::Kind::Running) return {};
  const std::optional<PoolStack>& pool = pool_stack_of(observation.stack);
  return pool && pool->is_worker && pool->body ? longest_delay : Duration();
}

// Nothing unless exactly one thread can have launched the work, and did stay at one site around it.
std::optional<WorkerPools::Launch> WorkerPools::launch_of(const Pools& pools, const PoolStack& work,
                                                          Timestamp time) {
  static const Sighting unseen;
  std::optional<Launch> launch;
  for (const auto& [tid, launcher] : pools.launchers) {
    const auto& sightings = launcher.sightings;
    const auto next = std::ranges::upper_bound(sightings, time, {}, &Sighting::time);
    const Sighting& before = next != sightings.begin() ? next[-1] : unseen;
    const Sighting& after =
        next != sightings.end() && next->time - time <= longest_silence ? *next : unseen;
    if (!before.may_have_launched(work) && !after.may_have_launched(work)) continue;

    const bool stayed = before.pool_entry && after.pool_entry && before.site == after.site;
    const BodyId body = after.body == body_of(work) ? after.body : before.body;
    if (launch || !stayed || !launcher.history.is_steady(body)) return std::nullopt;
    if (launcher.other_site_of(work, time)) return std::nullopt;
    launch = {tid, after.pool_entry->caller};
  }
  return launch;
}

void WorkerPools::apply(Observation& observation) {
  const auto pools = processes_.find(observation.thread->process);
  const std::optional<PoolStack>& work = pool_stack_of(observation.stack);
  if (pools == processes_.end() || !work || !work->body) return;
  observation.is_pool_work = true;
  const std::optional<Launch> launch = launch_of(pools->second, *work, observation.time);
  if (!launch) {
    const auto main = pools->second.launchers.find(observation.thread->process.pid);
    if (main != pools->second.launchers.end()) {
      observation.usual_site = main->second.other_site_of(*work, observation.time);
    }
    return;
  }

  static const SharedFrame marker = named_marker(markers::worker);
  const uint32_t depth = keeps_internals_ ? 1 : work->body->depth;
  observation.stack = stacks_.join(launch->site, marker, observation.stack, depth);
  observation.outer_tid = launch->tid;
}

void WorkerPools::forget_before(Timestamp time) {
  std::erase_if(processes_, [&](const auto& process) {
    return process.second.ended && *process.second.ended < time;
  });
  for (Pools& pools : processes_ | std::views::values) {
    std::erase_if(pools.launchers, [&](const auto& launcher) {
      return launcher.second.has_ended && launcher.second.sightings.back().time < time;
    });
    for (Launcher& launcher : pools.launchers | std::views::values) {
      auto& sightings = launcher.sightings;
      while (sightings.size() >= 2 && sightings[1].time < time) sightings.pop_front();
    }
  }
}

// A launcher that has not been seen since the previous batch of work is probably asleep, and must
// be read before it moves on.
void WorkerPools::request_snapshots(Timestamp /*now*/, SnapshotRequests& requests) {
  for (auto& [process, pools] : processes_) {
    if (pools.ended || pools.last_work <= pools.asked_after_work) continue;
    const Timestamp since = std::exchange(pools.asked_after_work, pools.last_work);
    requests.is_urgent = true;
    bool has_launcher = false;
    for (const auto& [tid, launcher] : pools.launchers) {
      if (launcher.has_ended) continue;
      has_launcher = true;
      if (launcher.sightings.back().time <= since) requests.threads.emplace(process.pid, tid);
    }
    if (!has_launcher) requests.threads.emplace(process.pid, process.pid);
  }
}

}  // namespace hotline
