#include "loops/obstacles.h"

#include <algorithm>

namespace hotline::loops {
namespace {

class Obstacles {
 public:
  Obstacles(const Round& round, const Registers& sampled) : round_(round), sampled_(sampled) {
    find_carried_variables();
    steps_.reserve(round.accesses.size());
    for (const Round::Access& access : round.accesses) {
      steps_.push_back(step_of(value(access.address).form));
    }
  }

  void count(LoopMix& mix) const {
    count_carried(mix);
    count_exits(mix);
    for (size_t i = 0; i < round_.accesses.size(); ++i) {
      if (value(round_.accesses[i].address).is_data) {
        ++mix.indirect_accesses;
      } else if (is_strided(i)) {
        ++mix.strided_accesses;
      }
      if (round_.accesses[i].stored) count_readers_of(i, mix);
    }
  }

 private:
  const Value& value(ValueId id) const { return round_.values[id]; }
  const Value& at_end(size_t variable) const { return value(round_.at_end[variable]); }

  bool is_fixed(const Linear& form) const {
    return std::ranges::none_of(form.terms,
                                [&](const auto& term) { return round_.varies(value(term.first)); });
  }

  // What each round adds to a counter. Nothing if the variable is no counter.
  std::optional<Linear> step_of_counter(ValueId variable) const {
    Linear step = at_end(variable).form.minus(Linear::of(variable));
    return is_fixed(step) ? std::optional(std::move(step)) : std::nullopt;
  }

  // How much it grows from one round to the next, if that is always the same.
  std::optional<Linear> step_of(const Linear& form) const {
    Linear step;
    for (const auto& [unknown, factor] : form.terms) {
      if (!round_.varies(value(unknown))) continue;
      const auto part = unknown < most_variables ? step_of_counter(unknown) : std::nullopt;
      if (!part) return std::nullopt;
      step = step.plus(*part, factor);
    }
    return step;
  }

  // A variable is carried if its value comes, over any number of rounds, from its own.
  void find_carried_variables() {
    std::array<Variables, most_variables> reach;
    for (size_t i = 0; i < most_variables; ++i)
      reach[i] = at_end(i).sources & round_.written & round_.needed;
    for (size_t through = 0; through < most_variables; ++through) {
      if (!round_.written[through]) continue;
      for (Variables& each : reach) {
        if (each[through]) each |= reach[through];
      }
    }
    for (ValueId i = 0; i < most_variables; ++i) carried_[i] = reach[i][i] && !step_of_counter(i);
  }

  // Whether the loop only adds to the variable, and has no use for the sum so far.
  bool is_sum(size_t variable) const {
    const auto uses_it = [&](ValueId id) { return value(id).sources[variable]; };
    const auto needs_it = [&](const Round::Access& access) {
      return uses_it(access.address) || (access.stored && uses_it(*access.stored));
    };
    for (size_t other = 0; other < most_variables; ++other) {
      if (carried_[other] && other != variable && uses_it(round_.at_end[other])) return false;
    }
    return at_end(variable).addends[variable] && std::ranges::none_of(round_.exits, uses_it) &&
           std::ranges::none_of(round_.accesses, needs_it);
  }

  bool is_stored(size_t sum) const {
    for (size_t i = 0; i < most_variables; ++i) {
      if (round_.in_arrays[i] && at_end(i).sources[sum]) return true;
    }
    return false;
  }

  void count_carried(LoopMix& mix) const {
    for (size_t i = 0; i < most_variables; ++i) {
      if (!carried_[i]) continue;
      if (!is_sum(i)) {
        ++mix.recurrences;
      } else if (at_end(i).is_float && i >= first_vector_register) {
        ++mix.sums;
        if (is_stored(i)) ++mix.stored_sums;
      }
    }
  }

  void count_exits(LoopMix& mix) const {
    uint32_t counted = 0;
    for (const ValueId exit : round_.exits) {
      const Value& test = value(exit);
      if (!round_.varies(test)) continue;
      if (std::ranges::any_of(test.compared, [&](ValueId id) { return value(id).is_operand; })) {
        ++mix.operand_checks;
      } else if (test.is_data || test.is_float || (test.sources & carried_).any()) {
        ++mix.data_exits;
      } else {
        ++counted;
      }
    }
    mix.index_checks = std::max(counted, 1U) - 1;
  }

  // An unrolled loop takes long steps too, but touches all the bytes between.
  bool is_strided(size_t access) const {
    const std::optional<Linear>& step = steps_[access];
    if (!step) return value(round_.accesses[access].address).is_scaled;
    if (!step->is_constant()) return true;
    uint64_t touched = 0;
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i] == step) touched += round_.accesses[i].bytes;
    }
    return touched < std::min(step->constant, -step->constant);
  }

  // Whether a load that is `distance` behind a store reads what the store wrote in an earlier
  // round.
  static bool catches_up(const Linear& distance, const Linear& step) {
    if (distance == step) return true;
    if (!distance.is_constant() || !step.is_constant() || step.constant == 0) return false;
    const bool is_backwards = static_cast<int64_t>(step.constant) < 0;
    const uint64_t gap = is_backwards ? -distance.constant : distance.constant;
    return static_cast<int64_t>(gap) > 0 &&
           gap % (is_backwards ? -step.constant : step.constant) == 0;
  }

  // Without its sign. A counter may be one round further than it was as the round started.
  std::optional<uint64_t> sampled_size_of(const Linear& form) const {
    uint64_t sum = form.constant;
    for (const auto& [unknown, factor] : form.terms) {
      const bool is_steady = unknown < first_vector_register && step_of_counter(unknown);
      const auto held = is_steady ? sampled_.get(unknown) : std::nullopt;
      if (!held) return std::nullopt;
      sum += *held * factor;
    }
    return std::min(sum, -sum);
  }

  // The code does not show that two pointers lead into one array, but their values do.
  bool follows_closely(const Linear& distance, const Linear& step) const {
    constexpr uint64_t few_rounds = 4;
    const auto gap = sampled_size_of(distance);
    const auto stride = sampled_size_of(step);
    return !distance.is_constant() && gap && stride && *gap / few_rounds < *stride;
  }

  bool share_a_base(const Linear& first, const Linear& second) const {
    return std::ranges::any_of(first.terms, [&](const auto& term) {
      return !round_.varies(value(term.first)) && second.terms.contains(term.first);
    });
  }

  void count_readers_of(size_t store, LoopMix& mix) const {
    const Linear& written = value(round_.accesses[store].address).form;
    const std::optional<Linear>& step = steps_[store];
    for (size_t load = 0; load < steps_.size(); ++load) {
      if (round_.accesses[load].stored) continue;
      const Linear& read = value(round_.accesses[load].address).form;
      if (step && step == steps_[load]) {
        const Linear distance = written.minus(read);
        if (catches_up(distance, *step)) {
          ++mix.recurrences;
        } else if (follows_closely(distance, *step)) {
          ++mix.possible_recurrences;
        }
      } else if (written != read && share_a_base(written, read)) {
        ++mix.possible_recurrences;
      }
    }
  }

  const Round& round_;
  const Registers& sampled_;
  Variables carried_;                         // Without the counters.
  std::vector<std::optional<Linear>> steps_;  // Of each access's address.
};

}  // namespace

void count_obstacles(const Round& round, const Registers& sampled, LoopMix& mix) {
  Obstacles(round, sampled).count(mix);
}

}  // namespace hotline::loops
