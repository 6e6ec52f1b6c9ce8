#include "report/time/change_points.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <list>
#include <ranges>

namespace hotline {
namespace {

constexpr size_t most_stretches = 40;
// A step that comes back this often is part of a loop.
constexpr size_t least_rounds_of_a_loop = 4;

struct Difference {
  // The likelihood-ratio statistic of two Poisson samples, less twice what chance gives it.
  double evidence = 0;
  // 0 for equal rates, and 1 if the two have nothing in common (Bray-Curtis).
  double size = 0;

  // Halving the rate makes a size of a third. The bar for evidence is high, as a run offers
  // thousands of places at which chance might pass it.
  bool is_clear() const { return evidence > 40 && size > 0.3; }
};

struct Stretch {
  size_t start = 0;
  double length = 0;
  SampleCounts counts;
  Difference from_next;
};

Difference difference_of(const Stretch& one, const Stretch& other) {
  Difference difference;
  double rates = 0;
  const auto add = [&](double here, double there) {
    const double pooled = (here + there) / (one.length + other.length);
    const auto term = [&](double count, double length) {
      return count > 0 ? count * std::log(count / (pooled * length)) : 0;
    };
    difference.evidence += 2 * (term(here, one.length) + term(there, other.length)) - 2;
    difference.size += std::abs(here / one.length - there / other.length);
    rates += here / one.length + there / other.length;
  };
  for (const auto& [key, count] : one.counts) {
    const auto there = other.counts.find(key);
    add(count, there != other.counts.end() ? there->second : 0);
  }
  for (const auto& [key, count] : other.counts) {
    if (!one.counts.contains(key)) add(0, count);
  }
  if (rates > 0) difference.size /= rates;
  return difference;
}

// Starts with a stretch for each interval, and joins neighbours.
class Segmentation {
 public:
  explicit Segmentation(std::span<const SampleCounts> intervals) {
    for (const SampleCounts& counts : intervals)
      stretches_.push_back({stretches_.size(), 1, counts});
    for (auto each = stretches_.begin(); each != stretches_.end(); ++each) compare_with_next(each);
  }

  void join_similar() {
    join_while([](const Stretch& left, const Stretch&) { return !left.from_next.is_clear(); });
  }

  void join_short(double shortest) {
    join_while([&](const Stretch& left, const Stretch& right) {
      return std::min(left.length, right.length) < shortest || stretches_.size() > most_stretches;
    });
  }

  void join_loops() {
    // Where each step, known by its heaviest key, first and last began.
    struct Step {
      size_t rounds = 0;
      size_t first = 0;
      size_t last = 0;
    };
    std::map<uint32_t, Step> steps;
    std::vector<const Step*> sequence;
    for (const Stretch& stretch : stretches_) {
      const auto heaviest =
          std::ranges::max_element(stretch.counts, {}, &SampleCounts::value_type::second);
      Step& step = steps[heaviest != stretch.counts.end() ? heaviest->first : UINT32_MAX];
      if (step.rounds++ == 0) step.first = stretch.start;
      step.last = stretch.start;
      sequence.push_back(&step);
    }
    auto left = stretches_.begin();
    for (size_t i = 1; i < sequence.size(); ++i) {
      const Step& one = *sequence[i - 1];
      const Step& other = *sequence[i];
      const bool take_turns = std::min(one.rounds, other.rounds) >= least_rounds_of_a_loop &&
                              one.first <= other.last && other.first <= one.last;
      take_turns ? join_with_next(left) : static_cast<void>(++left);
    }
  }

  std::vector<size_t> starts() const {
    const auto all = stretches_ | std::views::transform(&Stretch::start);
    return {all.begin(), all.end()};
  }

 private:
  using Position = std::list<Stretch>::iterator;

  void compare_with_next(Position left) {
    if (std::next(left) != stretches_.end())
      left->from_next = difference_of(*left, *std::next(left));
  }

  void join_with_next(Position left) {
    const auto right = std::next(left);
    for (const auto& [key, count] : right->counts) left->counts[key] += count;
    left->length += right->length;
    stretches_.erase(right);
    compare_with_next(left);
    if (left != stretches_.begin()) compare_with_next(std::prev(left));
  }

  // The pair with the least evidence of a difference goes first.
  void join_while(const std::function<bool(const Stretch&, const Stretch&)>& may_join) {
    while (stretches_.size() > 1) {
      auto best = stretches_.end();
      for (auto left = stretches_.begin(); std::next(left) != stretches_.end(); ++left) {
        const bool is_closer =
            best == stretches_.end() || left->from_next.evidence < best->from_next.evidence;
        if (is_closer && may_join(*left, *std::next(left))) best = left;
      }
      if (best == stretches_.end()) return;
      join_with_next(best);
    }
  }

  std::list<Stretch> stretches_;
};

}  // namespace

std::vector<size_t> find_change_points(std::span<const SampleCounts> intervals, size_t shortest) {
  Segmentation segmentation(intervals);
  segmentation.join_similar();
  segmentation.join_loops();
  segmentation.join_short(static_cast<double>(shortest));
  segmentation.join_similar();
  segmentation.join_loops();
  return segmentation.starts();
}

}  // namespace hotline
