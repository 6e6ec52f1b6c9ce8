#include "runtimes/cpython/late_read/callers.h"

#include <algorithm>
#include <chrono>
#include <tuple>

namespace hotline {
namespace {

// A chain of callers that this read did not find must have been found so often before.
constexpr uint64_t reads_to_trust_a_chain = 3;
// It is out of use once it has gone unseen for so many times its usual interval.
constexpr uint64_t intervals_to_forget_a_chain = 8;
// A loop that keeps time with the samples can hide even a busy chain for so many reads.
constexpr uint64_t longest_beat = 128;
// After a longer delay, the thread may have been through a whole phase that no read has seen.
constexpr Duration prompt_read = std::chrono::milliseconds(1);
constexpr uint64_t reads_to_rule_out_other_chains = 8;
// A recursion can reach a function by countless chains. Past so many, only the read's are looked
// at.
constexpr size_t most_chains = 256;

// A context in which the sampled function may have been.
struct Candidate {
  const CallContext* context = nullptr;
  size_t shared = 0;     // How many of its callers the read found too, each at the same line.
  bool is_read = false;  // The read found the function itself in this context.
  bool is_current = false;

  bool is_trusted() const { return is_read || context->reads >= reads_to_trust_a_chain; }
};

class CallerSearch {
 public:
  CallerSearch(CallTree& tree, const LoopEvidence& evidence)
      : tree_(tree), evidence_(evidence), contexts_(evidence.contexts) {
    if (evidence.entered_from) {
      known_ = tree.contexts_of(evidence.event.tid, evidence.sampled.code, *evidence.entered_from);
    }
    if (!evidence.outer_loops_match) return;
    while (steady_ < contexts_.size() && is_steady(*contexts_[steady_], evidence.event)) ++steady_;
  }

  std::vector<SharedCall> without_sampled_site() const {
    const bool stood_still = std::get<Sample>(evidence_.event.what).interpreter.stood_still;
    const bool stays_long = stood_still && steady_ == contexts_.size() && steady_ > 0 &&
                            contexts_.back()->reads > reads_of_a_calm_frame;
    const bool has_stayed = evidence_.is_in_same_call || stays_long;
    std::vector<SharedCall> calls = read_calls(has_stayed ? contexts_.size() : steady_callers());
    if (!has_stayed || calls.empty()) calls.emplace_back();
    return calls;
  }

  std::vector<SharedCall> callers_of_sampled_site() const {
    const std::vector<Candidate> candidates = plausible(possible());
    if (const Candidate* const chosen = choose(candidates)) return callers_in(*chosen->context);

    const bool is_read =
        known_.size() <= most_chains && std::ranges::any_of(candidates, [&](const Candidate& it) {
          return it.is_read && (evidence_.is_interpreting || rules_out_unseen_chains(it));
        });
    size_t agreed = is_read ? contexts_.size() : steady_callers();
    for (const Candidate& candidate : candidates) agreed = std::min(agreed, candidate.shared);
    std::vector<SharedCall> calls = read_calls(agreed);
    calls.emplace_back();
    return calls;
  }

 private:
  // Without the innermost frame that was read if the sampled one may have had its place, and then
  // without the line that called it.
  size_t steady_callers() const {
    if (steady_ == 0 || !evidence_.loop.holds(evidence_.read.back().address)) return steady_;
    const bool is_proven = contexts_[steady_ - 1]->reads > reads_of_a_calm_frame;
    return is_proven ? steady_ : std::min(steady_, std::max<size_t>(contexts_.size(), 2) - 2);
  }

  bool is_read(const CallContext& context) const {
    return context.depth < contexts_.size() && contexts_[context.depth] == &context;
  }

  // For a context of the read's.
  bool is_sampled_function(const CallContext& context) const {
    return evidence_.read[context.depth].site.code == evidence_.sampled.code &&
           context.entered_from == evidence_.entered_from;
  }

  // The loop holds its innermost frame's address, which is the sum of its callers' sizes.
  std::vector<Candidate> possible() const {
    const NativeOutline::Loop& loop = evidence_.loop;
    std::vector<Candidate> found;
    for (const CallContext* context : known_.size() > most_chains ? contexts_ : known_) {
      if (is_read(*context) && !is_sampled_function(*context)) continue;
      if (!is_read(*context) && !loop.stack.contains(context->anchor)) continue;
      if (context->frame && !loop.holds(context->frame)) continue;
      if (const auto candidate = compared_with_read(*context)) found.push_back(*candidate);
    }
    // In a recursion, slots of the stack still hold the addresses of other levels.
    const auto is_in_register = [&](const Candidate& candidate) {
      return candidate.context->frame && loop.holds_in_register(candidate.context->frame);
    };
    if (std::ranges::any_of(found, is_in_register)) {
      std::erase_if(found, [&](const Candidate& candidate) {
        return candidate.context->frame && !is_in_register(candidate);
      });
    }
    return found;
  }

  // Nothing if the program has since moved on to a line that it had never been at.
  std::optional<Candidate> compared_with_read(const CallContext& context) const {
    if (is_read(context)) return Candidate{&context, context.depth, true, true};
    const uint64_t interval = (context.last_read - context.first_read) / context.reads + 1;
    const uint64_t unseen = tree_.last_read(evidence_.event.tid) - context.last_read;
    const uint64_t patience =
        std::max(intervals_to_forget_a_chain * interval, std::min(context.reads, longest_beat));
    Candidate candidate{&context, 0, false, unseen <= patience};

    const CallContext* callee = &context;
    while (callee->caller != nullptr && !is_read(*callee->caller)) callee = callee->caller;
    const CallContext* const common = callee->caller;
    if (common == nullptr) return candidate;
    const bool is_same_line = callee->called_from && callee->called_from->line == common->line;
    candidate.shared = common->depth + (is_same_line ? 1 : 0);
    const bool have_taken_turns = std::ranges::any_of(common->lines, [&](const auto& line) {
      return line.first == common->line && line.second <= context.last_read;
    });
    return have_taken_turns ? std::optional(candidate) : std::nullopt;
  }

  std::vector<Candidate> plausible(std::vector<Candidate> candidates) const {
    // A steady caller rules out other chains, unless only one of those explains the sample.
    const bool is_explained = std::ranges::any_of(candidates, [&](auto& it) { return fits(it); });
    std::erase_if(candidates, [&](const Candidate& candidate) {
      return !fits(candidate) && (is_explained || !candidate.is_trusted() || !candidate.is_current);
    });
    if (!is_prompt() && !evidence_.is_interpreting) return candidates;
    // A chain that was out of use is back if the read comes closer to it than to any other.
    std::optional<size_t> closest;
    for (const Candidate& candidate : candidates) {
      if (candidate.is_current) closest = std::max(closest.value_or(0), candidate.shared);
    }
    std::erase_if(candidates, [&](const Candidate& candidate) {
      return !candidate.is_current && closest && candidate.shared <= *closest;
    });
    return candidates;
  }

  bool is_prompt() const {
    return std::get<Sample>(evidence_.event.what).interpreter.delay <= prompt_read;
  }

  bool rules_out_unseen_chains(const Candidate& candidate) const {
    return is_prompt() || candidate.context->reads >= reads_to_rule_out_other_chains;
  }

  bool fits(const Candidate& candidate) const {
    return candidate.is_read || candidate.shared >= steady_;
  }

  const Candidate* choose(std::span<const Candidate> candidates) const {
    if (candidates.empty()) return nullptr;
    const Candidate& best = *std::ranges::max_element(candidates, {}, [](const Candidate& it) {
      return std::tuple(it.is_read, it.is_trusted(), it.shared, it.context->last_read);
    });
    if (!best.is_trusted() || !fits(best)) return nullptr;
    if (evidence_.is_interpreting) return &best;

    const bool has_stayed = best.is_read && evidence_.is_in_same_call;
    // A caller that moves this fast can leave its line and be back in time for the second read.
    const bool flickers =
        std::ranges::any_of(contexts_.first(has_stayed ? best.context->depth : 0),
                            [](auto* caller) { return caller->flicker > flicker_of_a_move; });
    // After a long delay, the call that is in progress may be a later one that looks the same.
    const CallContext* const voted = tree_.votes().vote(
        evidence_.call, has_stayed ? best.context : nullptr, flickers || !is_prompt());
    const bool is_alone =
        candidates.size() == 1 && known_.size() <= most_chains && rules_out_unseen_chains(best);
    if (voted == nullptr && is_alone) return &best;
    const auto winner = std::ranges::find(candidates, voted, &Candidate::context);
    return winner != candidates.end() && fits(*winner) ? &*winner : nullptr;
  }

  std::vector<SharedCall> read_calls(size_t count) const {
    std::vector<SharedCall> calls;
    for (const PythonFrame& frame : evidence_.read.first(count)) calls.push_back(frame.site.call);
    return calls;
  }

  static std::vector<SharedCall> callers_in(const CallContext& innermost) {
    std::vector<SharedCall> calls(innermost.depth);
    for (const auto* context = &innermost; context->caller != nullptr; context = context->caller) {
      calls[context->depth - 1] = context->called_from;
    }
    return calls;
  }

  CallTree& tree_;
  const LoopEvidence& evidence_;
  std::span<const CallContext* const> contexts_;  // Of the read's frames.
  std::span<const CallContext* const> known_;     // All of the sampled function's.
  size_t steady_ = 0;  // How many of the read's frames are, from the outermost on.
};

}  // namespace

bool is_steady(const CallContext& context, const Event& sample) {
  // `watched` comes to about twice the time that it stays at a line.
  constexpr int times_the_delay = 32;
  const Duration delay = std::get<Sample>(sample.what).interpreter.delay;
  // A late read speaks for all the samples that have queued up, so a coincidence costs more.
  const uint64_t calm_enough = reads_of_a_calm_frame + (delay > prompt_read ? 3 : 0);
  return (context.at_line_since + 2 * delay < sample.time && context.calm_reads > calm_enough &&
          context.flicker == 0) ||
         context.watched > times_the_delay * delay;
}

std::vector<SharedCall> establish_frames(CallTree& tree, const LoopEvidence& evidence) {
  const CallerSearch search(tree, evidence);
  if (!evidence.sampled.call) return search.without_sampled_site();
  std::vector<SharedCall> calls = search.callers_of_sampled_site();
  calls.push_back(evidence.sampled.call);
  return calls;
}

}  // namespace hotline
