#include "attribution/attribution.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "attribution/cpu_time.h"
#include "attribution/julia_tasks.h"
#include "attribution/kernel_stacks.h"
#include "attribution/meanwhile.h"
#include "attribution/worker_pools.h"

namespace hotline {
namespace {

constexpr Duration forget_interval = std::chrono::milliseconds(500);

// In the order in which they get their turn.
std::vector<std::unique_ptr<AttributionRule>> make_rules(StackTable& stacks,
                                                         const AttributionOptions& options) {
  std::vector<std::unique_ptr<AttributionRule>> rules;
  if (!options.weights_are_time) rules.push_back(std::make_unique<CpuTime>(options.period));
  if (!options.joins_stacks) return rules;
  rules.push_back(std::make_unique<KernelStacks>(stacks));
  rules.push_back(std::make_unique<WorkerPools>(stacks, options.keeps_internals));
  if (options.meanwhile) {
    rules.push_back(std::make_unique<JuliaTasks>(stacks, options.period));
    rules.push_back(std::make_unique<Meanwhile>(stacks, options.period));
  }
  return rules;
}

}  // namespace

Attribution::Attribution(StackTable& stacks, const AttributionOptions& options, Sink sink)
    : rules_(make_rules(stacks, options)), sink_(std::move(sink)) {}

void Attribution::process_started(ProcessId process) {
  for (const auto& rule : rules_) rule->process_started(process);
}

void Attribution::add(Observation observation) {
  advance_to(observation.time);
  if (!observation.is_kernel_time && !observation.is_side) {
    for (const auto& rule : rules_) rule->learn(observation);
  }
  if (observation.kind == Observation::Kind::Snapshot) return;

  Held held{std::move(observation)};
  Duration longest{};
  for (size_t i = 0; i < rules_.size(); ++i) {
    const Duration delay = rules_[i]->delay_for(held.observation);
    if (delay > Duration()) held.rules |= 1U << i;
    longest = std::max(longest, delay);
  }
  // Time in the kernel can be reported so late that all evidence on it has come.
  if (held.rules == 0 || held.observation.time + longest < time_) return release(held);

  std::deque<Held>& queue = queues_[longest];
  queue.push_back(std::move(held));
  if (++held_ > most_held) release_oldest(queue);
}

void Attribution::cpu_time_used(ProcessId process, Timestamp time, Duration used) {
  for (const auto& rule : rules_) rule->cpu_time_used(process, time, used);
}

void Attribution::thread_ended(ProcessId process, pid_t tid, Timestamp time) {
  advance_to(time);
  for (const auto& rule : rules_) rule->thread_ended(process, tid, time);
}

void Attribution::process_ended(ProcessId process) {
  ended_.emplace(process, time_);
  for (const auto& rule : rules_) rule->process_ended(process, time_);
}

void Attribution::advance_to(Timestamp time) {
  time_ = std::max(time_, time);
  for (auto& [delay, queue] : queues_) {
    while (!queue.empty() && queue.front().observation.time + delay < time_) release_oldest(queue);
  }

  const Timestamp oldest_held = time_ - AttributionRule::longest_delay;
  if (oldest_held < forgotten_ + forget_interval) return;
  forgotten_ = oldest_held;
  for (const auto& rule : rules_) rule->forget_before(oldest_held);
  std::erase_if(ended_, [&](const auto& process) { return process.second < oldest_held; });
}

void Attribution::release_where(const auto& is_due) {
  for (std::deque<Held>& queue : queues_ | std::views::values) {
    for (Held& held : queue | std::views::filter(is_due)) release(held);
    held_ -= std::erase_if(queue, is_due);
  }
}

void Attribution::release_ended_processes() {
  release_where(
      [this](const Held& held) { return ended_.contains(held.observation.thread->process); });
  ended_.clear();
}

void Attribution::release_touches() {
  release_where([](const Held& held) { return held.observation.touch.has_value(); });
}

SnapshotRequests Attribution::request_snapshots(Timestamp now) {
  SnapshotRequests requests;
  for (const auto& rule : rules_) rule->request_snapshots(now, requests);
  return requests;
}

void Attribution::preview_held(const Sink& show) {
  for (const std::deque<Held>& queue : queues_ | std::views::values) {
    for (Held copy : queue) {
      judge(copy);
      show(copy.observation);
    }
  }
}

void Attribution::judge(Held& held) {
  for (size_t i = 0; i < rules_.size(); ++i) {
    if ((held.rules & (1U << i)) != 0) rules_[i]->apply(held.observation);
  }
}

void Attribution::release(Held& held) {
  judge(held);
  sink_(held.observation);
}

void Attribution::release_oldest(std::deque<Held>& queue) {
  release(queue.front());
  queue.pop_front();
  --held_;
}

}  // namespace hotline
