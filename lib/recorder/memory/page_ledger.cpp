#include "recorder/memory/page_ledger.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>

#include "recorder/memory/even_shares.h"
#include "recorder/memory/sampled_ranges.h"
#include "recorder/memory/small_arrays.h"
#include "recorder/memory/unsampled_ranges.h"

namespace hotline {
namespace {

// Some samples of a Python call lack its callers. They get those of the nearest sample in the same
// mapping and innermost frame, if most of these have callers.
void fill_in_callers(LedgerEntries entries, std::span<TouchSample> samples) {
  // Further than this from any such sample, it may be of another array.
  constexpr uint64_t farthest = uint64_t{64} << 20;
  struct Group {
    std::map<uint64_t, const Holder*> known;  // By address.
    std::vector<TouchSample*> unknown;
  };
  std::map<std::tuple<uint32_t, pid_t, const NamedFrame*>, Group> groups;
  for (TouchSample& sample : samples) {
    const LedgerEntry* const entry = entry_of(entries, sample.touch);
    if (entry == nullptr) continue;
    const auto& [thread, stack] = sample.holder;
    Group& group = groups[{entry->chunk.mapping, thread->tid(), stack->frame.get()}];
    if (stack->has_unknown_caller) {
      group.unknown.push_back(&sample);
    } else {
      group.known[sample.touch.address.value()] = &sample.holder;
    }
  }
  for (const auto& [known, unknown] : groups | std::views::values) {
    if (unknown.size() > known.size()) continue;
    for (TouchSample* const sample : unknown) {
      const uint64_t address = sample->touch.address.value();
      auto nearest = known.lower_bound(address);
      if (nearest == known.end() ||
          (nearest != known.begin() &&
           address - std::prev(nearest)->first < nearest->first - address)) {
        --nearest;
      }
      if (distance_between(address, nearest->first) <= farthest) sample->holder = *nearest->second;
    }
  }
}

// The samples with stacks. One that lies in a sweep or a run no longer counts as spaced, as that
// shows better what it stands for.
std::vector<TouchSample> beside_sweeps(std::span<const TouchSample> all,
                                       std::span<const Sweep> sweeps, std::span<const Sweep> runs) {
  std::vector<TouchSample> samples(all.begin(), all.end());
  for (const Sweep& sweep : std::array{sweeps, runs} | std::views::join) {
    for (const TouchSample* const fault : sweep.faults) {
      Touch& touch = samples[fault - all.data()].touch;
      if (touch.kind == Touch::Kind::SpacedFault) touch.kind = Touch::Kind::AnyFault;
    }
  }
  std::erase_if(samples, std::not_fn(&TouchSample::has_stack));
  return samples;
}

// Memory that came and went between two scans.
void add_what_no_scan_found(LedgerEntries entries, std::span<const TouchSample> samples,
                            std::span<const Sweep> sweeps, LostBytes& lost) {
  for (const Sweep& sweep : sweeps) {
    const uint64_t found = entries_in(entries, sweep.range).size() * ResidentPages::chunk_bytes;
    lost[sweep.holder.key()] += sweep.range.size() - std::min(found, sweep.range.size());
  }
  // A storm can have a few huge pages between two spaced samples.
  constexpr uint64_t longest_stride = uint64_t{16} << 20;
  uint64_t last = 0;
  for (const auto& [time, touch, holder] : samples) {
    if (touch.kind != Touch::Kind::SpacedFault) continue;
    const uint64_t stride = touch.address.value() - std::exchange(last, touch.address.value());
    if (entry_of(entries, touch) != nullptr) continue;
    lost[holder.key()] += std::max(bytes_swept_before(touch), stride < longest_stride ? stride : 0);
  }
}

// For each sighting, the holder of its thread's fault just before, if that was of a huge page.
std::vector<Holder> huge_faults_before(auto samples) {
  std::vector<Holder> holders;
  std::map<pid_t, const TouchSample*> last_faults;
  for (const TouchSample& sample : samples) {
    const TouchSample*& fault = last_faults[sample.holder.thread->tid()];
    if (!sample.is_sighting()) fault = &sample;
    const bool is_near =
        sample.is_sighting() && fault != nullptr && starts_huge_page(fault->touch) &&
        std::chrono::abs(sample.time - fault->time) < std::chrono::milliseconds(10);
    holders.push_back(is_near ? fault->holder : Holder());
  }
  return holders;
}

// Clearing a huge page can take milliseconds, in which the thread looks as if it were in a system
// call. So this drops the sightings that lie next to such a fault of the same line, or between two
// of any one line.
void drop_sightings_in_faults(std::vector<TouchSample>& samples) {
  const std::vector<Holder> before = huge_faults_before(std::span(samples));
  const std::vector<Holder> reversed = huge_faults_before(samples | std::views::reverse);
  for (size_t i = 0; i < samples.size(); ++i) {
    const Holder& after = reversed[samples.size() - 1 - i];
    Holder& holder = samples[i].holder;
    if (before[i].is_like(holder) || after.is_like(holder) || before[i].is_like(after)) holder = {};
  }
  std::erase_if(samples, [](const TouchSample& sample) { return !sample.holder; });
}

}  // namespace

// A sweep may go on, and have no sample of its own before the next scan. So its last faults stay,
// with the stack that they have been given.
void PageLedger::keep_for_next_update(std::vector<TouchSample>& samples, Timestamp scanned) const {
  constexpr Duration kept_time = std::chrono::milliseconds(10);
  const auto entry_at = [&](const TouchSample& fault) {
    return find_chunk(entries(), chunk_at(fault.touch.address));
  };
  std::erase_if(samples, [&](const TouchSample& sample) {
    if (sample.time >= scanned) return false;
    const LedgerEntry* const entry = entry_at(sample);
    if (entry == nullptr || sample.is_run() || sample.time < scanned - kept_time) return true;
    // Without its run, it would take the memory around it.
    return sample.touch.kind == Touch::Kind::SpacedFault && entry->ran != Timestamp();
  });
  for (TouchSample& sample : samples) {
    if (!sample.is_boundary_fault() || sample.time >= scanned) continue;
    // At a sweep's end, the chunk may have gone to the next array.
    const LedgerEntry& entry = *entry_at(sample);
    if (entry.swept != Timestamp()) sample.holder.stack = entry.holder.stack;
  }
}

void PageLedger::start_with(const ResidentPages& pages, const Holder& holder) {
  entries_.clear();
  for (const ResidentPages::Chunk& chunk : pages.chunks)
    entries_.push_back({chunk, holder, LedgerEntry::old});
}

void PageLedger::update(const ResidentPages& pages, std::span<const TouchSample> as_sampled,
                        const PageLedger* parent) {
  std::vector<Sweep> all_sweeps = sweeps_in(entries_);
  std::vector<LedgerEntry> before = std::exchange(entries_, {});
  entries_.reserve(pages.chunks.size());
  auto known = before.begin();
  for (const ResidentPages::Chunk& chunk : pages.chunks) {
    while (known != before.end() && known->chunk.number < chunk.number) ++known;
    const bool is_known = known != before.end() && known->chunk.number == chunk.number;
    LedgerEntry& entry = entries_.emplace_back(LedgerEntry{chunk});
    // A chunk that has more than doubled is mostly new.
    if (!is_known || chunk.bytes > 2 * known->chunk.bytes) continue;
    entry.holder = std::exchange(known->holder, {});
    entry.swept = known->swept;
    entry.ran = known->ran;
    entry.had_no_fault = known->had_no_fault;
    entry.is_huge = known->is_huge;
    entry.age = std::min<uint8_t>(known->age + 1, LedgerEntry::old);
  }

  LostBytes lost;
  for (const LedgerEntry& left : before) {
    if (left.holder) lost[left.holder.key()] += left.chunk.bytes;
  }
  const std::vector<Sweep> sweeps = find_sweeps(as_sampled);
  const std::vector<Sweep> runs = run_finder_.find(as_sampled, entries_);
  std::vector<TouchSample> samples = beside_sweeps(as_sampled, sweeps, runs);
  add_what_no_scan_found(entries_, samples, sweeps, lost);
  add_what_no_scan_found(entries_, {}, runs, lost);

  fill_in_callers(entries_, samples);
  drop_sightings_in_faults(samples);
  give_swept_ranges(entries_, samples, sweeps, runs);
  give_even_shares(entries_, samples);
  all_sweeps.insert(all_sweeps.end(), sweeps.begin(), sweeps.end());
  forget_remnants(entries_, all_sweeps, as_sampled, samples);
  give_to_nearest_samples(entries_, samples);
  for (LedgerEntry& entry : entries_) {
    if (entry.holder || parent == nullptr) continue;
    if (const LedgerEntry* const inherited = find_chunk(parent->entries(), entry.chunk.number)) {
      entry.holder = inherited->holder;
    }
  }
  give_open_ranges(entries_, samples, lost);
  give_to_arrays_of_like_size(entries_);
}

}  // namespace hotline
