#include "sampling/drain/deep_stack_reader.h"

#include <algorithm>

#include "sampling/sampler.h"

namespace hotline {
namespace {

constexpr Duration expiry_interval = deep_stack_watch_time / 10;

}  // namespace

void DeepStackReader::watch(pid_t tid, const TargetMemory& memory, Address top) {
  Watch& watch = threads_[tid];
  watch = {memory, top, Clock::now(), watch.last_deep};
}

void DeepStackReader::forget(pid_t tid) {
  if (threads_.erase(tid) > 0) next_expiry_ = {};
}

void DeepStackReader::expire(Timestamp now) {
  if (now < next_expiry_) return;
  next_expiry_ = now + expiry_interval;
  absl::erase_if(threads_, [&](const auto& thread) {
    return now - thread.second.renewed > deep_stack_watch_time;
  });
  is_busy_ = std::ranges::any_of(threads_, [&](const auto& thread) {
    return now - thread.second.last_deep <= deep_stack_watch_time;
  });
}

void DeepStackReader::add_rest(Event& event) {
  auto* const sample = std::get_if<Sample>(&event.what);
  const auto watched = threads_.find(event.tid);
  if (watched == threads_.end() || sample == nullptr || sample->registers.empty()) return;
  if (sample->has_whole_stack || sample->has_deeper_read()) return;  // We have it all.

  Watch& watch = watched->second;
  const Address end_of_copy = sample->registers.sp() + sample->stack.size();
  // A thread can switch between several stacks.
  if (watch.top <= end_of_copy || watch.top - end_of_copy > 2 * longest_rest_of_stack) return;
  watch.last_deep = event.time;
  is_busy_ = true;
  std::vector<std::byte>& bytes = sample->rest_of_stack.bytes;
  bytes.resize(watch.top - end_of_copy);
  bytes.resize(watch.memory.read_some(end_of_copy, bytes));
  bytes.shrink_to_fit();
  sample->rest_of_stack.delay = sample->off_cpu ? Duration() : Clock::now() - event.time;
}

}  // namespace hotline
