#include "jit/jit_tracker.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "jit/gdb_jit_list.h"
#include "jit/jitdump.h"
#include "jit/perf_map.h"

namespace hotline {
namespace {

// Some code is never announced. Without this limit, each sample in it would cause a thorough poll.
constexpr auto thorough_poll_interval = std::chrono::milliseconds(250);

// Each costs a system call or more in every poll. Real processes have three at most.
constexpr size_t max_sources = 32;

}  // namespace

JitTracker JitTracker::fork() const {
  JitTracker child;
  for (const auto& source : sources_) {
    if (auto inherited = source->fork()) child.add(std::move(inherited));
  }
  child.timeline_ = timeline_;
  child.generates_code_ = generates_code_;
  child.unsearched_modules_ = unsearched_modules_;
  child.gdb_descriptors_ = gdb_descriptors_;
  return child;
}

void JitTracker::add(std::unique_ptr<JitSource> source) {
  if (sources_.size() < max_sources) sources_.push_back(std::move(source));
}

void JitTracker::mapped(Process& process, const CodeRegion& region) {
  if (region.image) {
    unsearched_modules_.insert(region.range.start);
    return;
  }
  // The kernel's own pages, such as [vsyscall], are in every process.
  if (region.path == "[vsyscall]" || region.path == "[uprobes]") return;
  generates_code_ = true;
  if (Jitdump::is_marker(region) && jitdump_paths_.size() < max_sources &&
      jitdump_paths_.insert(region.path).second) {
    add(std::make_unique<Jitdump>(region.path));
    // Open it at once, as the JIT may delete the file soon.
    if (last_poll_) poll(process, Effort::Routine);
  }
}

void JitTracker::advance(Process& process, Timestamp time) {
  timeline_.advance(time, process.code);
  // Samples reach us late and in batches, so one poll serves many.
  if (!generates_code_ || (last_poll_ && *last_poll_ >= time)) return;
  poll(process, Effort::Routine);
}

bool JitTracker::look_again(Process& process, Timestamp time) {
  const uint64_t version = timeline_.version();
  generates_code_ = saw_unannounced_code_ = true;
  if (time - last_thorough_poll_ >= thorough_poll_interval) {
    poll(process, Effort::Thorough);
  } else if (!sought_new_sources_) {
    poll(process, Effort::Routine);
  }
  return timeline_.version() != version;
}

void JitTracker::catch_up(Process& process) {
  if (generates_code_) poll(process, Effort::Thorough);
}

void JitTracker::find_sources(const Process& process) {
  if (!std::exchange(has_perf_map_source_, true)) add(std::make_unique<PerfMap>(process));

  // Each copy of LLVM has a list of its own.
  for (const Address start : std::exchange(unsearched_modules_, {})) {
    const CodeRegion* module = process.code.find(start);
    if (module == nullptr || module->origin != CodeRegion::Origin::File) continue;
    if (!module->image) {
      unsearched_modules_.insert(start);  // Its image is valid only from a later time.
      continue;
    }
    const auto symbol =
        module->image->find_variable(GdbJitList::descriptor_symbol, sizeof(GdbJitList::Descriptor));
    if (!symbol) continue;
    const Address descriptor = module->from_image(symbol->range.start);
    if (gdb_descriptors_.insert(descriptor).second) add(std::make_unique<GdbJitList>(descriptor));
  }
}

void JitTracker::poll(Process& process, Effort effort) {
  find_sources(process);
  const Timestamp now = process.host->now();
  // The first poll finds all that the process has ever announced.
  const Timestamp since = last_poll_.value_or(std::min(timeline_.reached(), now));
  const Poll poll{
      .process = process,
      .timeline = timeline_,
      .since = since,
      .now = now,
      .likely = last_poll_ ? since + (now - since) / 2 : since,
      .thorough = effort == Effort::Thorough,
      .seeks_new_sources = effort == Effort::Thorough || saw_unannounced_code_ || !last_poll_};
  saw_unannounced_code_ = false;
  sought_new_sources_ = poll.seeks_new_sources;
  last_poll_ = now;
  if (poll.thorough) last_thorough_poll_ = now;
  for (const auto& source : sources_) source->poll(poll);
}

std::vector<Advice> JitTracker::advice() const {
  std::vector<Advice> result;
  for (const auto& source : sources_) {
    std::ranges::move(source->advice(), std::back_inserter(result));
  }
  if (timeline_.refused() > 0) {
    result.push_back(
        {.problem = fmt::format("a process has more than the limit of {} JIT functions",
                                with_commas(CodeTimeline::max_regions)),
         .fix = "Later ones have no names, or the names of the code that they replaced."});
  }
  return result;
}

}  // namespace hotline
