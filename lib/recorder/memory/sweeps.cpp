#include "recorder/memory/sweeps.h"

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>
#include <utility>

#include "base/hash_map.h"
#include "base/memory_map.h"
#include "recorder/memory/ledger_entry.h"
#include "sampling/counters/fault_runs.h"

namespace hotline {
namespace {

constexpr Duration longest_pause_in_a_sweep = std::chrono::milliseconds(100);
// A loop can fill this many arrays side by side.
constexpr size_t most_sweeps_at_once = 8;
// About two intervals between samples. So near in time, a sweep's own sample is a fair estimate.
constexpr Duration reach_of_an_estimate = std::chrono::milliseconds(5);
// Long enough to find a sample of each line in a loop over small arrays.
constexpr Duration reach_of_code = std::chrono::milliseconds(20);

// Some of one thread's faults, as places in its list, in time order.
using Trail = std::vector<size_t>;

// Finds the sweeps of one thread in one direction.
class SweepSearch {
 public:
  SweepSearch(std::span<const TouchSample* const> faults, bool is_upward)
      : faults_(faults), is_upward_(is_upward) {}

  void add_to(std::vector<Sweep>& sweeps) const {
    const std::vector<Trail> trails = find_trails();
    std::vector<uint64_t> lengths(faults_.size());  // Of the trail that each fault is in.
    for (const Trail& trail : trails) {
      for (const size_t fault : trail) lengths[fault] = at(trail.back()) - at(trail.front());
    }
    for (const Trail& trail : trails) {
      const Trail own = samples_of(trail);
      divide(trail, sweeps, [&](size_t fault) -> const Holder& {
        if (own.empty()) return holder_of(sample_of_same_code(trail.front(), lengths));
        const auto [nearer, other] = samples_around(fault, own);
        // The nearer one may be of malloc(), which has written the header for another line.
        if (run_same_loop(other, fault) && !run_same_loop(nearer, fault)) return holder_of(other);
        const bool is_evidence = time_between(nearer, fault) < reach_of_an_estimate ||
                                 holder_of(nearer).is_like(holder_of(other));
        return holder_of(is_evidence ? nearer : fault);
      });
    }
  }

 private:
  // Addresses are mirrored for a sweep that goes down, so that all go up.
  uint64_t at(size_t fault) const {
    const uint64_t address = faults_[fault]->touch.address.value();
    return is_upward_ ? address : ~address;
  }
  uint64_t boundary_near(size_t fault) const { return (at(fault) + huge_ / 2) / huge_ * huge_; }
  const Holder& holder_of(size_t fault) const { return faults_[fault]->holder; }
  Duration time_between(size_t one, size_t other) const {
    return std::chrono::abs(faults_[one]->time - faults_[other]->time);
  }
  bool run_same_loop(size_t one, size_t other) const {
    return are_in_one_loop(faults_[one]->touch.pc, faults_[other]->touch.pc);
  }
  // In bytes a second.
  double pace_between(size_t from, size_t to) const {
    return static_cast<double>(boundary_near(to) - boundary_near(from)) /
           seconds_in(time_between(from, to) + Duration(1));
  }

  // It is just past a boundary, and no other fault of its loop shows that the pages there are
  // small. Those of another loop may be of a temporary that lay there before.
  bool is_huge(size_t fault) const {
    const auto is_beside = [&](size_t other) {
      return at(other) / huge_ == at(fault) / huge_ &&
             at(other) / page_size() != at(fault) / page_size() && run_same_loop(other, fault);
    };
    const auto around = std::views::iota(fault - std::min(fault, most_sweeps_at_once),
                                         std::min(fault + 1 + most_sweeps_at_once, faults_.size()));
    return at(fault) % huge_ < margin_of_a_boundary() && std::ranges::none_of(around, is_beside);
  }

  // Small pages between them would have given boundary faults. One array's end is often followed by
  // the start of the array below it, so this shows no sweep that goes down.
  bool are_two_ends(size_t last, size_t fault) const {
    return is_upward_ && fault == last + 1 && !faults_[fault]->follows_gap() &&
           faults_[last]->is_boundary_fault() && faults_[fault]->is_boundary_fault() &&
           boundary_near(fault) > boundary_near(last);
  }

  // An array that starts or ends within a huge page has small pages there. So a trail may begin
  // just below a boundary, and end just above one. Those two ends can be all that is seen of it.
  bool continues(const Trail& trail, size_t fault) const {
    const size_t last = trail.back();
    if (boundary_near(fault) - boundary_near(last) > most_faults_between_boundary_faults * huge_ ||
        time_between(last, fault) > longest_pause_in_a_sweep) {
      return false;
    }
    if (at(fault) < boundary_near(fault)) return false;
    if (is_huge(last)) return true;
    return at(last) < boundary_near(last) && (is_huge(fault) || are_two_ends(last, fault));
  }

  // Where it pauses and goes on with another instruction, another line is at work. A pause alone
  // may only show that the kernel had trouble finding memory.
  void split_at_pauses(const Trail& trail, std::vector<Trail>& parts) const {
    constexpr double greatest_slowdown = 2;
    auto start = trail.begin();
    for (auto fault = start + 1; fault != trail.end(); ++fault) {
      const size_t last = fault[-1];
      const double pace = pace_between(last, *fault);
      if (pace > 0 && greatest_slowdown * pace < pace_between(*start, last) && is_huge(*fault) &&
          faults_[last]->touch.pc != faults_[*fault]->touch.pc) {
        parts.emplace_back(std::exchange(start, fault), fault);
      }
    }
    parts.emplace_back(start, trail.end());
  }

  // Faults that lie all over a heap make short trails too, but seldom in the very first small page.
  // And a spaced sample of small pages lies near a boundary now and then.
  bool may_be_chance(const Trail& trail) const {
    const auto is_exact = [&](size_t fault) { return at(fault) % huge_ < page_size(); };
    const auto is_spaced = [&](size_t fault) {
      return faults_[fault]->touch.kind == Touch::Kind::SpacedFault;
    };
    const bool is_short = std::ranges::count_if(trail, std::not_fn(is_spaced)) < 3 &&
                          std::ranges::none_of(trail, is_exact) &&
                          !are_two_ends(trail.front(), trail.back());
    return boundary_near(trail.back()) == boundary_near(trail.front()) || is_short ||
           std::ranges::all_of(trail, is_spaced);
  }

  std::vector<Trail> find_trails() const {
    std::vector<Trail> trails;
    std::deque<size_t> open;  // Of the trails. The one that has last grown comes first.
    for (size_t fault = 0; fault < faults_.size(); ++fault) {
      if (!is_near_huge_page_boundary(faults_[fault]->touch.address)) continue;
      const auto continued =
          std::ranges::find_if(open, [&](size_t trail) { return continues(trails[trail], fault); });
      if (continued != open.end()) {
        std::rotate(open.begin(), continued, std::next(continued));
      } else {
        open.push_front(trails.size());
        trails.emplace_back();
        if (open.size() > most_sweeps_at_once) open.pop_back();
      }
      trails[open.front()].push_back(fault);
    }
    std::vector<Trail> parts;
    for (const Trail& trail : trails) {
      if (!may_be_chance(trail)) split_at_pauses(trail, parts);
    }
    for (Trail& part : parts) add_small_pages(part);
    return parts;
  }

  // Other code there may be filling the next array.
  void add_small_pages(Trail& trail) const {
    const auto are_in_order = [&](size_t one, size_t next) {
      return at(one) <= at(next) && at(one) / huge_ == at(next) / huge_ && run_same_loop(one, next);
    };
    size_t first = trail.front();
    while (first > 0 && are_in_order(first - 1, first)) --first;
    std::ranges::copy(std::views::iota(first, trail.front()), back_inserter(trail));
    std::ranges::sort(trail);
    while (trail.back() + 1 < faults_.size() && are_in_order(trail.back(), trail.back() + 1)) {
      trail.push_back(trail.back() + 1);
    }
  }

  Trail samples_of(Trail trail) const {
    std::erase_if(trail, [&](size_t fault) { return holder_of(fault).is_unplaced(); });
    prefer_known_callers(trail, [&](size_t fault) { return faults_[fault]->has_callers(); });
    return trail;
  }

  // A sample that was taken in the same loop of machine code, if only one line has run that loop
  // around that time. Otherwise the fault itself. A large array is seldom without a sample, so it
  // is not taken for one of a line's small ones.
  size_t sample_of_same_code(size_t fault, std::span<const uint64_t> lengths) const {
    const uint64_t shortest =
        lengths[fault] > largest_small_array() ? largest_small_array() / 2 : 0;
    const auto time_of = [](const TouchSample* each) { return each->time; };
    const Timestamp time = faults_[fault]->time;
    const auto first = std::ranges::lower_bound(faults_, time - reach_of_code, {}, time_of);
    const auto end = std::ranges::upper_bound(faults_, time + reach_of_code, {}, time_of);
    Trail same;
    for (const size_t each : std::views::iota(first - faults_.begin(), end - faults_.begin())) {
      if (run_same_loop(each, fault) && lengths[each] >= shortest) same.push_back(each);
    }
    same = samples_of(std::move(same));
    const auto agrees = [&](size_t each) { return holder_of(each).is_like(holder_of(same[0])); };
    return !same.empty() && std::ranges::all_of(same, agrees) ? same[0] : fault;
  }

  // The one before and the one after, the nearer in time first. With one of these it is that twice.
  std::pair<size_t, size_t> samples_around(size_t fault, const Trail& samples) const {
    const auto next = std::ranges::lower_bound(samples, fault);
    const size_t before = next == samples.begin() ? *next : *std::prev(next);
    const size_t after = next == samples.end() ? before : *next;
    if (time_between(after, fault) < time_between(before, fault)) return {after, before};
    return {before, after};
  }

  // Other faults have come between its huge pages, so chance has chosen which of those were seen.
  bool is_uneven(const Trail& trail) const {
    auto seen = trail | std::views::filter([&](size_t fault) {
                  return faults_[fault]->is_boundary_fault() && is_huge(fault);
                });
    return std::ranges::adjacent_find(seen, [&](size_t one, size_t next) {
             return boundary_near(next) - boundary_near(one) !=
                    faults_between_boundary_faults * huge_;
           }) != seen.end();
  }

  // How far a trail may have gone on beyond its first fault, or its last.
  uint64_t unseen_beyond(const Trail& trail, bool is_start) const {
    const size_t end = is_start ? trail.front() : trail.back();
    if (!is_huge(end)) return is_start ? at(end) % huge_ : huge_ - at(end) % huge_;
    // Beyond three times the usual, only one uneven trail in 400 has gone on unseen.
    const uint64_t skipped =
        huge_ * most_faults_between_boundary_faults * (is_uneven(trail) ? 3 : 1);

    const size_t outside = is_start ? end - 1 : end + 1;
    if (outside >= faults_.size()) return skipped;
    auto later = faults_.subspan(std::max(end, outside)) | std::views::take(most_sweeps_at_once) |
                 std::views::filter(&TouchSample::is_boundary_fault);
    if (later.empty() || !later.front()->follows_gap()) return skipped;
    const Duration gap = std::min(time_between(end, outside), longest_pause_in_a_sweep);
    const double pace = pace_between(trail.front(), trail.back());
    return skipped + static_cast<uint64_t>(2 * pace * seconds_in(gap));
  }

  uint64_t end_of(size_t fault) const {
    return is_huge(fault) ? boundary_near(fault) + huge_ : at(fault);
  }

  // The huge pages that follow one line's are of its array, if small ones come before the next
  // line.
  uint64_t border_between(size_t last, size_t next) const {
    const bool goes_on = is_huge(last) && !is_huge(next);
    return std::max(end_of(last), goes_on ? at(next) / huge_ * huge_ : 0);
  }

  // Adds a sweep for each line that the trail passes through.
  void divide(const Trail& trail, std::vector<Sweep>& sweeps, const auto& holder_at) const {
    uint64_t start = at(trail.front());
    for (auto fault = trail.begin(); fault != trail.end();) {
      Sweep sweep{.holder = holder_at(*fault)};
      if (fault == trail.begin()) sweep.unseen_below = unseen_beyond(trail, /*is_start=*/true);
      for (; fault != trail.end() && holder_at(*fault).is_like(sweep.holder); ++fault) {
        sweep.faults.push_back(faults_[*fault]);
      }
      if (fault == trail.end()) sweep.unseen_above = unseen_beyond(trail, /*is_start=*/false);
      const size_t last = *std::prev(fault);
      const uint64_t end = fault == trail.end() ? end_of(last) : border_between(last, *fault);
      if (end <= start) continue;

      sweep.end = faults_[last]->time;
      sweep.range = is_upward_ ? AddressRange{Address(start), Address(end)}
                               : AddressRange{Address(-end), Address(-start)};
      if (!is_upward_) std::swap(sweep.unseen_below, sweep.unseen_above);
      sweeps.push_back(std::move(sweep));
      start = end;
    }
  }

  std::span<const TouchSample* const> faults_;
  bool is_upward_;
  uint64_t huge_ = huge_page_bytes();
};

}  // namespace

std::vector<Sweep> find_sweeps(std::span<const TouchSample> samples) {
  std::map<pid_t, std::vector<const TouchSample*>> by_thread;
  for (const TouchSample& sample : samples) {
    if (!sample.is_sighting() && !sample.is_run())
      by_thread[sample.holder.thread->tid()].push_back(&sample);
  }
  std::vector<Sweep> sweeps;
  for (auto& faults : by_thread | std::views::values) {
    const size_t first = sweeps.size();
    SweepSearch(faults, /*is_upward=*/true).add_to(sweeps);
    // Each new array lies below the last, so the faults of several can look like one sweep down.
    HashSet<const TouchSample*> taken;
    for (const Sweep& sweep : sweeps | std::views::drop(first))
      taken.insert(sweep.faults.begin(), sweep.faults.end());
    std::erase_if(faults, [&](const TouchSample* fault) { return taken.contains(fault); });
    SweepSearch(faults, /*is_upward=*/false).add_to(sweeps);
  }
  return sweeps;
}

}  // namespace hotline
