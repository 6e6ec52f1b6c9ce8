#include "recorder/memory/run_finder.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/hash_map.h"
#include "sampling/counters/fault_runs.h"

namespace hotline {
namespace {

// A line that takes a hundredth of the faults is most likely among so many examples.
constexpr ptrdiff_t examples_in_reach = 128;
constexpr size_t most_makers = 1024;
// All lines share memset(), so an example goes before others only for as long as its line goes on.
constexpr Duration longest_pause_of_a_line = std::chrono::milliseconds(50);

// The pieces that the sampler has cut it into, joined again.
struct WholeRun {
  const TouchSample* first = nullptr;
  AddressRange range;
  RunFinder::Traits traits;
  std::vector<AddressRange> huge_parts;  // Where it has gone on in huge pages.
  bool replaces_a_run = false;
  AddressRange refaulted;  // From the lowest to the highest page that a later run has.
  std::vector<const TouchSample*> faults;  // Those with a stack.
  std::vector<const TouchSample*> best;    // Those that tell whose it is.
};

AddressRange range_of(const TouchSample& piece) {
  return {piece.touch.address, piece.touch.address + piece.touch.run_bytes};
}

AddressRange widened(AddressRange range, uint64_t margin) {
  return {range.start - std::min(margin, range.start.value()), range.end + margin};
}

AddressRange gap_between(AddressRange one, AddressRange other) {
  return {std::min(one.end, other.end), std::max(one.start, other.start)};
}

// On average, so much of a run lies beyond the sampled fault at each end.
uint64_t unseen_end() { return (faults_between_boundary_faults + 1) / 2 * page_size(); }

bool are_of_one_size(const RunFinder::Traits& one, const RunFinder::Traits& other) {
  return distance_between(one.bytes, other.bytes) <= 4 * unseen_end();
}

// A fault at either end can lie just outside the pages that are known.
bool add_if_within(WholeRun& run, const TouchSample* fault) {
  const uint64_t margin = most_faults_between_boundary_faults * page_size();
  const AddressRange near = widened(run.range, margin);
  const bool is_within = fault != nullptr && near.contains(fault->touch.address);
  if (is_within) run.faults.push_back(fault);
  return is_within;
}

// An array of a few huge pages has small ones at both ends, and the faults between those are too
// few to be sampled. memcpy() often starts at the top. Aligned blocks of small pages end at
// boundaries too, but are longer.
bool are_ends_of_one_array(AddressRange first, AddressRange second) {
  const AddressRange gap = gap_between(first, second);
  return first.size() < huge_page_bytes() - margin_of_a_boundary() &&
         is_near_huge_page_boundary(gap.start) && is_near_huge_page_boundary(gap.end) &&
         gap.size() > huge_page_bytes() / 2 &&
         gap.size() < most_faults_between_boundary_faults * huge_page_bytes();
}

bool extend(WholeRun& run, const TouchSample& piece) {
  const AddressRange range = range_of(piece);
  if (!are_in_one_loop(piece.touch.pc, run.traits.pc)) return false;
  const bool adjoins = range.start == run.range.end || range.end == run.range.start;
  if (!adjoins && !are_ends_of_one_array(run.range, range)) return false;
  if (!adjoins) run.huge_parts.push_back(gap_between(run.range, range));
  run.range = hull_of(run.range, range);
  run.traits.bytes = run.range.size();
  return true;
}

std::vector<WholeRun> join_pieces(std::span<const TouchSample> samples) {
  struct Thread {
    std::optional<size_t> run;
    const TouchSample* stray = nullptr;  // Its last fault, unless that was in a run.
  };
  std::vector<WholeRun> runs;
  HashMap<pid_t, Thread> threads;
  for (const TouchSample& sample : samples) {
    if (sample.is_sighting() || sample.is_boundary_fault()) continue;
    auto& [run, stray] = threads[sample.holder.thread->tid()];
    if (!sample.is_run()) {
      stray = run && add_if_within(runs[*run], &sample) ? nullptr : &sample;
      continue;
    }
    if (!run || !extend(runs[*run], sample)) {
      run = runs.size();
      runs.push_back(
          {&sample, range_of(sample), {sample.time, sample.touch.pc, sample.touch.run_bytes}});
    }
    add_if_within(runs[*run], std::exchange(stray, nullptr));
  }
  return runs;
}

// Compares the runs at a few places each, of which all but the very shortest have one.
void find_overlaps(std::span<WholeRun> runs) {
  const uint64_t step = fewest_pages_in_a_run * page_size();
  HashMap<uint64_t, WholeRun*> owners;
  for (WholeRun& run : runs) {
    for (uint64_t place = (run.range.start.value() + step - 1) / step;
         place * step < run.range.end.value(); ++place) {
      WholeRun* const earlier = std::exchange(owners[place], &run);
      if (earlier == nullptr) continue;
      earlier->refaulted =
          earlier->traits.is_temporary ? hull_of(earlier->refaulted, run.range) : run.range;
      earlier->traits.is_temporary = run.replaces_a_run = true;
    }
  }
}

// `rest` is at one end of the run. What is left keeps the size in its traits, or it would look just
// like the run that has replaced it.
WholeRun split_off(WholeRun& run, AddressRange rest) {
  WholeRun part = run;
  part.range = rest;
  part.traits.bytes = rest.size();
  part.traits.is_temporary = false;
  const auto is_in_rest = [&](auto* fault) { return rest.contains(fault->touch.address); };
  std::erase_if(part.faults, std::not_fn(is_in_rest));
  std::erase_if(run.faults, is_in_rest);
  run.range = rest.start == run.range.start ? AddressRange{rest.end, run.range.end}
                                            : AddressRange{run.range.start, rest.start};
  return part;
}

// One loop can go straight on from an array that is kept to a temporary beside it. What has faulted
// again is of another array than what is still there, so that becomes a run of its own.
std::vector<WholeRun> split_by_fate(std::vector<WholeRun> runs, LedgerEntries resident) {
  const auto is_kept = [&](AddressRange rest) {
    return rest.end >= rest.start + fewest_pages_in_a_run * page_size() &&
           find_chunk(resident, chunk_at(rest.start + rest.size() / 2)) != nullptr;
  };
  std::vector<WholeRun> parts;
  for (WholeRun& run : runs) {
    for (const AddressRange rest : {AddressRange{run.range.start, run.refaulted.start},
                                    AddressRange{run.refaulted.end, run.range.end}}) {
      if (run.traits.is_temporary && is_kept(rest)) parts.push_back(split_off(run, rest));
    }
    parts.push_back(std::move(run));
  }
  return parts;
}

// In the order of their addresses. One of other code may be of malloc(), which has written the
// header for another line.
std::vector<const TouchSample*> best_samples_of(const WholeRun& run) {
  std::vector<const TouchSample*> best = run.faults;
  std::erase_if(best, [&](auto* each) { return !are_in_one_loop(each->touch.pc, run.traits.pc); });
  prefer_known_callers(best, std::mem_fn(&TouchSample::has_callers));
  std::ranges::sort(best, {}, [](const TouchSample* each) { return each->touch.address; });
  return best;
}

// Huge pages in a row are of one array, so they all go to the sample that is nearer to them.
Address border_between(Address lower, Address upper, const WholeRun& run) {
  const Address middle = lower + (upper - lower) / 2;
  for (const AddressRange& part : run.huge_parts) {
    if (!part.contains(middle)) continue;
    const Address start = std::max(part.start, lower);
    const Address end = std::min(part.end, upper);
    return start - lower <= upper - end ? end : start;
  }
  return middle;
}

// A run that stops at a boundary may have gone on in huge pages, too few to be seen.
uint64_t unseen_beyond(Address end) {
  return is_near_huge_page_boundary(end) ? (faults_between_boundary_faults - 1) * huge_page_bytes()
                                         : 0;
}

// Each sample gets the part that is nearest to it.
void divide_run(const WholeRun& run, std::span<const TouchSample* const> samples,
                std::vector<Sweep>& parts) {
  Address start = run.range.start;
  for (auto each = samples.begin(); each != samples.end(); ++each) {
    const Address border = each + 1 != samples.end()
                               ? border_between(each[0]->touch.address, each[1]->touch.address, run)
                               : run.range.end;
    const Address end = std::clamp(border, start, run.range.end);  // Samples can lie just outside.
    parts.push_back({(*each)->time, (*each)->holder, {std::exchange(start, end), end}});
  }
}

}  // namespace

std::vector<Sweep> RunFinder::find(std::span<const TouchSample> samples, LedgerEntries resident) {
  std::vector<WholeRun> runs = join_pieces(samples);
  find_overlaps(runs);
  runs = split_by_fate(std::move(runs), resident);
  while (std::ssize(examples_) > examples_in_reach) examples_.pop_front();
  for (WholeRun& run : runs) {
    run.range = widened(run.range, unseen_end());
    run.best = best_samples_of(run);
    if (!run.best.empty()) add_example({run.traits, run.best.front()->holder});
  }

  std::vector<Sweep> parts;
  for (WholeRun& run : runs) {
    const size_t first_part = parts.size();
    // If its own samples lack their callers, a like run may have them. Else it is its own example.
    if (std::ranges::any_of(run.best, &TouchSample::has_callers)) {
      divide_run(run, run.best, parts);
    } else if (const Holder* const like = holder_of_like_run(run.traits)) {
      parts.push_back({run.traits.time, *like, run.range});
    } else if (run.replaces_a_run) {
      parts.push_back({run.traits.time, run.first->holder, run.range});
    } else {
      continue;
    }
    for (Sweep& part : std::span(parts).subspan(first_part)) part.huge_parts = run.huge_parts;
    parts[first_part].unseen_below = unseen_beyond(run.range.start);
    parts.back().unseen_above = unseen_beyond(run.range.end);
    parts.back().faults = std::move(run.faults);
  }
  return parts;
}

void RunFinder::add_example(const Example& example) {
  examples_.push_back(example);
  if (example.holder.stack->has_unknown_caller) return;
  const auto [first, end] = makers_.equal_range(example.traits.pc);
  const bool is_known = std::any_of(first, end, [&](const auto& each) {
    return each.second.holder.is_like(example.holder) &&
           are_of_one_size(each.second.traits, example.traits);
  });
  if (is_known) return;
  if (makers_.size() == most_makers) makers_.clear();
  makers_.emplace(example.traits.pc, example);
}

const Holder* RunFinder::only_maker_of(const Traits& run) const {
  const Holder* only = nullptr;
  const AddressRange loop = widened({run.pc, run.pc}, loop_bytes);
  const auto end = makers_.lower_bound(loop.end);
  for (auto each = makers_.lower_bound(loop.start); each != end; ++each) {
    const auto& [traits, holder, last] = each->second;
    if (!are_of_one_size(traits, run)) continue;
    if (only != nullptr && !only->is_like(holder)) return nullptr;
    only = &holder;
  }
  return only;
}

const Holder* RunFinder::holder_of_like_run(const Traits& run) {
  const auto next = std::ranges::partition_point(
      examples_, [&](const Example& each) { return each.traits.time < run.time; });
  const std::ranges::subrange near(std::ranges::prev(next, examples_in_reach, examples_.begin()),
                                   std::ranges::next(next, examples_in_reach, examples_.end()));
  const auto differs_in_size = [&](const Example& each) {
    return !are_of_one_size(each.traits, run);
  };
  const auto differs_in_fate = [&](const Example& each) {
    return each.traits.is_temporary != run.is_temporary;
  };
  auto candidates =
      near | std::views::filter([&](const Example& each) {
        return are_in_one_loop(each.traits.pc, run.pc) &&
               std::chrono::abs(each.last_like_run - run.time) < longest_pause_of_a_line &&
               !(differs_in_size(each) && differs_in_fate(each));
      });
  const auto best = std::ranges::min_element(candidates, {}, [&](const Example& each) {
    return std::tuple(differs_in_size(each), differs_in_fate(each),
                      each.holder.stack->has_unknown_caller,
                      std::chrono::abs(each.traits.time - run.time));
  });
  if (best == candidates.end()) return only_maker_of(run);
  if (differs_in_size(*best)) {
    const Holder* const maker = only_maker_of(run);
    return maker != nullptr ? maker : &best->holder;
  }
  best->last_like_run = std::max(best->last_like_run, run.time);
  return &best->holder;
}

}  // namespace hotline
