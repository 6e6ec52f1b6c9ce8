#include "sampling/counters/side_ring.h"

#include <algorithm>
#include <utility>

#include "sampling/huge_pages.h"
#include "sampling/rings/perf_records.h"
#include "sampling/rings/ring_sizes.h"

namespace hotline {
namespace {

constexpr size_t room_beside_stack_copy = 512;
// For samples that are further apart, a timer would wake us too often in vain.
constexpr Duration longest_gap_for_a_timer = std::chrono::milliseconds(6);

void visit_run(std::optional<FaultRuns::Run> run, const SideRing::Visitor& visit) {
  if (!run) return;
  visit(std::move(run->last), {.kind = SideSample::Kind::FaultRun,
                               .address = run->pages.start,
                               .run_bytes = run->pages.size(),
                               .run_began = run->began});
}

}  // namespace

SideRing::SideRing(UniqueFd owner, PerfRing ring, Contents contents,
                   std::shared_ptr<FaultStorm> storm, const RingPoller& poller)
    : poller_(poller),
      owner_(std::move(owner)),
      ring_(std::move(ring)),
      contents_(contents),
      storm_(std::move(storm)) {
  poller_.add(owner_.get());
}

// A small ring gets shorter copies of the stack. The rest of a deep one is read later.
size_t SideRing::sample_bytes() const {
  return std::min(ring_.size() / min_samples_in_ring, size_t{64} << 10);
}

uint32_t SideRing::stack_bytes() const {
  return contents_.has_stacks() ? static_cast<uint32_t>(sample_bytes() - room_beside_stack_copy)
                                : 0;
}

Result<void> SideRing::connect(Result<UniqueFd> counter, const std::shared_ptr<CounterSet>& set) {
  std::erase_if(writers_, [](const auto& writer) { return writer.expired(); });
  writers_.push_back(set);
  return set->add(std::move(counter), owner_.get());
}

uint64_t SideRing::read(const Visitor& visit, StackKeeper& keeper, Timestamp now) {
  const bool is_fault = contents_.kind != SideSample::Kind::Event;
  uint64_t lost_samples = 0;
  ring_.read([&](Bytes bytes, size_t room) {
    SideSample side{.kind = contents_.kind, .index = contents_.index};
    PerfRecord decoded = is_fault ? decode_fault_record(bytes, side.address, &keeper)
                                  : decode_perf_record(bytes, &keeper);
    auto* const record = std::get_if<Record>(&decoded);
    if (record == nullptr) return;
    const Event& event = record->event;
    if (const auto* lost = std::get_if<RecordsLost>(&event.what)) {
      (is_fault ? dropped_ : lost_samples) += lost->count;
    }
    if (!std::holds_alternative<Sample>(event.what)) return;
    if (!contents_.has_stacks()) visit_run(runs_.add(*record, side.address), visit);
    // The first one after a gap is wanted wherever it lies, as it shows when that ended.
    if (!contents_.has_stacks() && dropped_ == 0 && !is_near_huge_page_boundary(side.address))
      return;

    side.dropped_before = std::exchange(dropped_, 0);
    side.may_drop_next = room < sample_bytes();
    if (side.kind == SideSample::Kind::SpacedFault)
      storm_->add_spaced_sample({event.pid, event.tid});
    const Duration gap = event.time - std::exchange(last_sample_, event.time);
    const bool can_wait = visit(std::move(*record), std::move(side));
    const bool wants_timer = is_fault && can_wait && gap < longest_gap_for_a_timer;
    can_wait_until_ = wants_timer ? last_sample_ + longest_gap_for_a_timer : Timestamp();
  });
  visit_run(runs_.take(), visit);
  if (const bool is_polled = now >= can_wait_until_;
      std::exchange(is_polled_, is_polled) != is_polled) {
    is_polled ? poller_.add(owner_.get()) : poller_.remove(owner_.get());
  }
  return lost_samples;
}

bool SideRing::release(double seconds) {
  const auto all = static_cast<double>(ring_.size());
  const double earned = contents_.most_per_second * seconds * static_cast<double>(sample_bytes());
  return ring_.release(
      static_cast<size_t>(contents_.most_per_second > 0 ? std::min(earned, all) : all));
}

bool SideRing::should_pause() const {
  if (!storm_->is_raging()) return false;
  return contents_.has_stacks() ? watches_storm() : !storm_->grows_amid_temporaries();
}

void SideRing::watch_storm(Timestamp now) {
  const std::optional<ThreadId> id = storm_->watched();
  if (!id) return;
  if (!watched_ || watched_->thread.tid() != id->tid) watched_.emplace(*id);
  const TaskStat process = watched_->process.read().value_or(TaskStat());
  storm_->add_count({.time = now,
                     .faults = watched_->thread.read().value_or(TaskStat()).faults,
                     .faults_of_process = process.faults,
                     .resident_pages = process.resident_pages});
  if (!storm_->watched()) watched_.reset();
}

void SideRing::set_paused(bool paused) {
  for (const auto& writer : writers_) {
    const std::shared_ptr<CounterSet> set = writer.lock();
    if (set) paused ? set->disable(owner_.get()) : set->enable(owner_.get());
  }
  is_paused_ = paused;
  if (!paused) dropped_ += SideSample::faults_between_spaced;  // A storm has at least that many.
}

}  // namespace hotline
