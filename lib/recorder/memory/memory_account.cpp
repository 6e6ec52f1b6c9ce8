#include "recorder/memory/memory_account.h"

#include <algorithm>
#include <ranges>

#include "base/hash_map.h"
#include "base/markers.h"

namespace hotline {

void MemoryAccount::add(const Observation& observation) {
  samples_[observation.thread->process].push_back({observation.time,
                                                   observation.touch.value_or(Touch()),
                                                   {observation.thread, observation.stack}});
}

void MemoryAccount::settle_until(Timestamp time) {
  for (; !scans_.empty() && scans_.front().end <= time; scans_.pop_front()) settle(scans_.front());
}

// A fault during the scan may be of a page that only the next scan finds, so it serves both.
std::vector<TouchSample> MemoryAccount::take_samples(ProcessId process, const MemoryScan& scan) {
  const auto found = samples_.find(process);
  if (found == samples_.end()) return {};
  std::vector<TouchSample>& all = found->second;
  std::ranges::sort(all, {}, [](const TouchSample& each) {
    return std::tuple(each.time, each.touch.kind, each.touch.address);
  });
  const auto later = std::ranges::upper_bound(all, scan.end, {}, &TouchSample::time);
  std::vector<TouchSample> taken(all.begin(), later);
  // A system call is first seen some time after it has begun.
  constexpr Duration time_to_notice = std::chrono::milliseconds(100);
  const auto call = std::ranges::find_if(later, all.end(), &TouchSample::is_sighting);
  if (call != all.end() && call->time < scan.end + time_to_notice &&
      std::ranges::none_of(taken, &TouchSample::is_sighting)) {
    taken.push_back(*call);
  }
  return taken;
}

std::shared_ptr<MemoryAccount::Book> MemoryAccount::update_book(const ScannedProcess& process,
                                                                const MemoryScan& scan) {
  const ObservedThread& thread = *process.root.thread;
  std::shared_ptr<Book>& book = books_[thread.process];
  if (!book) {
    book = std::make_shared<Book>();
    if (process.predates_recording) {
      book->ledger.start_with(process.pages, marked(process, markers::before_recording));
    }
    const auto parent = thread.ancestors.empty() ? books_.end() : books_.find(thread.ancestors[0]);
    if (parent != books_.end()) book->parent = parent->second;
  }
  book->ledger.update(process.pages, take_samples(thread.process, scan),
                      book->parent ? &book->parent->ledger : nullptr);
  // No other book has a use for a parent that has ended.
  if (book->parent.use_count() == 1) book->parent.reset();
  return book;
}

Holder MemoryAccount::marked(const ScannedProcess& process, std::string_view marker) {
  SharedFrame& frame = markers_[marker];
  if (!frame) frame = named_marker(marker);
  return {process.root.thread, stacks_.extend(process.root.stack, frame)};
}

void MemoryAccount::add_holdings(const ScannedProcess& process, const PageLedger& ledger,
                                 Series::Snapshot& snapshot) {
  HashMap<std::pair<const ObservedThread*, uint64_t>, size_t> positions;
  auto& holdings = snapshot.holdings;
  const auto add = [&](const Holder& holder, uint64_t bytes) {
    if (bytes == 0) return;
    const auto [position, is_new] =
        positions.try_emplace({holder.thread.get(), holder.stack->hash}, holdings.size());
    if (is_new) holdings.push_back({holder});
    holdings[position->second].bytes += bytes;
  };
  const Holder nobody = marked(process, markers::unplaced);
  for (const LedgerEntry& entry : ledger.entries()) {
    add(entry.holder ? entry.holder : nobody, entry.chunk.bytes);
  }
  add(nobody, process.pages.unlocated_bytes);
  add(marked(process, markers::mapped_files), process.pages.file_bytes);
}

void MemoryAccount::settle(const MemoryScan& scan) {
  for (const auto& group : latest_ | std::views::keys) series_[group].extend_to(scan.wall_time);
  latest_.clear();
  std::map<ProcessId, std::shared_ptr<Book>> live;
  for (const ScannedProcess& process : scan.processes) {
    const std::shared_ptr<Book> book = update_book(process, scan);
    add_holdings(process, book->ledger, latest_[process.group]);
    live.emplace(process.root.thread->process, book);
  }
  books_ = std::move(live);
  for (auto& [group, snapshot] : latest_) {
    snapshot.time = scan.wall_time;
    snapshot.span = {scan.wall_time, scan.wall_time};
    series_[group].add(snapshot);
  }
  const PageLedger empty;
  for (auto& [process, samples] : samples_) {
    const auto book = books_.find(process);
    (book != books_.end() ? book->second->ledger : empty).keep_for_next_update(samples, scan.start);
  }
  std::erase_if(samples_, [](const auto& entry) { return entry.second.empty(); });
}

std::map<std::string, MemoryAccount::Series> MemoryAccount::snapshots(
    WallClock::time_point now) const {
  std::map<std::string, Series> all = series_;
  for (const auto& group : latest_ | std::views::keys) all[group].extend_to(now);
  return all;
}

void MemoryAccount::restart(WallClock::time_point now) {
  series_.clear();
  if (!scans_.empty()) return;  // They show the present state better.
  for (auto& [group, snapshot] : latest_) {
    snapshot.time = now;
    snapshot.span = {now, now};
    series_[group].add(snapshot);
  }
}

}  // namespace hotline
