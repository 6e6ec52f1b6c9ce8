#include "runtimes/cpython/late_read/callers.h"

#include <algorithm>
#include <chrono>
#include <tuple>

#include "runtimes/cpython/pairing.h"

namespace hotline {
namespace {

// A chain of callers that this read did not find is believed only if this many earlier ones did.
constexpr uint64_t reads_to_trust_a_chain = 3;
// A chain counts as out of use once it has gone unseen for this many times its usual interval.
constexpr uint64_t intervals_to_forget_a_chain = 8;
// If the program repeats in step with the sampling period, this many reads in a row can miss a
// chain that is in heavy use.
constexpr uint64_t longest_aliasing = 128;
// If the read is later than this, the thread may have been in callers that no read has seen.
constexpr Duration longest_prompt_delay = std::chrono::milliseconds(1);
constexpr uint64_t reads_to_rule_out_other_chains = 8;
// A recursion can reach a function by countless chains. With more than this many, only those in
// this read are considered.
constexpr size_t most_chains = 256;

// A context in which the sampled function may have been.
struct Candidate {
  const CallContext* context = nullptr;
  size_t shared = 0;        // How many of its callers the read found too, each at the same line.
  bool is_read = false;     // The read found the function itself in this context.
  bool is_current = false;  // Recent reads have found it, so it is still in use.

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
    while (stable_ < contexts_.size() && is_stable(*contexts_[stable_], evidence.event)) ++stable_;
  }

  std::vector<SharedCall> without_sampled_site() const {
    const bool stood_still = std::get<Sample>(evidence_.event.what).interpreter.stood_still;
    const bool stays_long = stood_still && stable_ == contexts_.size() && stable_ > 0 &&
                            contexts_.back()->reads > reads_to_be_stable;
    // Once a native call has ended, the line that is read is no evidence of the one that made it.
    const bool has_call_ended = !evidence_.is_interpreting && !evidence_.has_same_stack;
    const bool is_still_there = evidence_.is_in_same_call || (stays_long && !has_call_ended);
    size_t known = is_still_there ? contexts_.size() : stable_callers();
    if (has_call_ended && known > 0 && known == contexts_.size()) --known;
    std::vector<SharedCall> calls = read_calls(known);
    if (!is_still_there || calls.empty()) calls.emplace_back();
    return calls;
  }

  std::vector<SharedCall> callers_of_sampled_site() const {
    const std::vector<Candidate> candidates = plausible(possible());
    if (const Candidate* const chosen = choose(candidates)) {
      std::vector<SharedCall> calls = callers_in(*chosen->context);
      if (const size_t known = callers_known_at_sample(*chosen); known < calls.size()) {
        calls.resize(known);
        calls.emplace_back();
      }
      return calls;
    }

    const bool is_read =
        known_.size() <= most_chains && std::ranges::any_of(candidates, [&](const Candidate& it) {
          return it.is_read && (evidence_.is_interpreting || rules_out_unseen_chains(it));
        });
    size_t agreed = is_read ? contexts_.size() : stable_callers();
    for (const Candidate& candidate : candidates) agreed = std::min(agreed, candidate.shared);
    std::vector<SharedCall> calls = read_calls(agreed);
    calls.emplace_back();
    return calls;
  }

 private:
  // How many of the read's frames are certainly callers of the sampled one. If the innermost frame
  // of the read lies where the sampled frame did, it has replaced that one, so it is no caller and
  // its own caller has changed line.
  size_t stable_callers() const {
    if (stable_ == 0 || !evidence_.loop.holds(evidence_.read.back().address)) return stable_;
    const bool is_proven = contexts_[stable_ - 1]->reads > reads_to_be_stable;
    return is_proven ? stable_ : std::min(stable_, std::max<size_t>(contexts_.size(), 2) - 2);
  }

  // Without a native call, nothing ties a sample to the chain of its read. If that read is far too
  // late, and is the first to find a caller at its line, the sample may be from before the change.
  size_t callers_known_at_sample(const Candidate& chosen) const {
    const Event& event = evidence_.event;
    const size_t depth = chosen.context->depth;
    if (!chosen.is_read || !evidence_.is_interpreting || known_.size() < 2 ||
        std::get<Sample>(event.what).interpreter.delay <= longest_delay_to_substitute) {
      return depth;
    }
    const auto has_moved = [&](auto* caller) { return caller->at_line_since > event.time; };
    return std::ranges::find_if(contexts_.first(depth), has_moved) - contexts_.begin();
  }

  bool is_read(const CallContext& context) const {
    return context.depth < contexts_.size() && contexts_[context.depth] == &context;
  }

  // `context` must be one of the read's.
  bool is_sampled_function(const CallContext& context) const {
    return evidence_.read[context.depth].site.code == evidence_.sampled.code &&
           context.entered_from == evidence_.entered_from;
  }

  // The contexts that the sample does not rule out. Frames lie one after another in memory, so each
  // chain of callers gives its function a particular frame address, and the loop has that address
  // in a register or a stack slot.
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

  // Nothing if the caller that it shares with the read is now at a line that was first reached
  // after the context was last seen. The program has then entered another phase.
  std::optional<Candidate> compared_with_read(const CallContext& context) const {
    if (is_read(context)) return Candidate{&context, context.depth, true, true};
    const uint64_t interval = (context.last_read - context.first_read) / context.reads + 1;
    const uint64_t unseen = tree_.last_read(evidence_.event.tid) - context.last_read;
    const uint64_t patience =
        std::max(intervals_to_forget_a_chain * interval, std::min(context.reads, longest_aliasing));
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
    // Drop the chains that lack the stable callers. If all do, keep those that are well known and
    // in use.
    const bool is_explained =
        std::ranges::any_of(candidates, [&](auto& it) { return has_stable_callers(it); });
    std::erase_if(candidates, [&](const Candidate& candidate) {
      return !has_stable_callers(candidate) &&
             (is_explained || !candidate.is_trusted() || !candidate.is_current);
    });
    if (!is_prompt() && !evidence_.is_interpreting) return candidates;
    // Keep a chain that is out of use only if it shares more callers with the read than any in use.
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
    return std::get<Sample>(evidence_.event.what).interpreter.delay <= longest_prompt_delay;
  }

  bool rules_out_unseen_chains(const Candidate& candidate) const {
    return is_prompt() || candidate.context->reads >= reads_to_rule_out_other_chains;
  }

  bool has_stable_callers(const Candidate& candidate) const {
    return candidate.is_read || candidate.shared >= stable_;
  }

  const Candidate* choose(std::span<const Candidate> candidates) const {
    if (candidates.empty()) return nullptr;
    const Candidate& best = *std::ranges::max_element(candidates, {}, [](const Candidate& it) {
      return std::tuple(it.is_read, it.is_trusted(), it.shared, it.context->last_read);
    });
    if (!best.is_trusted() || !has_stable_callers(best)) return nullptr;
    if (evidence_.is_interpreting) {
      const bool is_fair = evidence_.stands_for_time || is_alone(best, candidates) ||
                           (best.is_read && volatility_of_callers(best) == 0);
      return is_fair ? &best : nullptr;
    }

    const bool is_still_there = best.is_read && evidence_.is_in_same_call;
    const bool has_volatile_caller =
        is_still_there && volatility_of_callers(best) > volatility_of_a_move;
    const CallContext* const voted =
        tree_.votes().decide(evidence_.call, {.context = is_still_there ? best.context : nullptr,
                                              .has_volatile_caller = has_volatile_caller,
                                              .is_late = !is_prompt()});
    if (voted == nullptr && is_alone(best, candidates)) return &best;
    const auto winner = std::ranges::find(candidates, voted, &Candidate::context);
    return winner != candidates.end() && has_stable_callers(*winner) ? &*winner : nullptr;
  }

  // The greatest. `read` must be a candidate that the read has found.
  uint64_t volatility_of_callers(const Candidate& read) const {
    uint64_t greatest = 0;
    for (const CallContext* caller : contexts_.first(read.context->depth)) {
      greatest = std::max(greatest, caller->volatility);
    }
    return greatest;
  }

  bool is_alone(const Candidate& best, std::span<const Candidate> candidates) const {
    // Contexts in loops at slightly different depths of the native stack can have the same callers.
    const auto has_same_callers = [&](const Candidate& other) {
      return std::ranges::equal(callers_in(*other.context), callers_in(*best.context),
                                is_same_line);
    };
    return known_.size() <= most_chains && rules_out_unseen_chains(best) &&
           (candidates.size() == 1 || std::ranges::all_of(candidates, has_same_callers));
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
  std::span<const CallContext* const> known_;     // Every context of the sampled function.
  size_t stable_ = 0;  // How many of the read's frames are stable, from the outermost on.
};

}  // namespace

bool is_stable(const CallContext& context, const Event& sample) {
  // `time_seen_at_line` settles at about twice the time that the frame stays at a line.
  constexpr int times_the_delay = 32;
  const Duration delay = std::get<Sample>(sample.what).interpreter.delay;
  // A very late read serves all the samples that have queued up, so an error would cost more.
  const uint64_t reads_needed = reads_to_be_stable + (delay > longest_prompt_delay ? 3 : 0);
  return (context.at_line_since + 2 * delay < sample.time && context.reads_at_line > reads_needed &&
          context.volatility == 0) ||
         context.time_seen_at_line > times_the_delay * delay;
}

std::vector<SharedCall> infer_frames(CallTree& tree, const LoopEvidence& evidence) {
  const CallerSearch search(tree, evidence);
  if (!evidence.sampled.call) return search.without_sampled_site();
  std::vector<SharedCall> calls = search.callers_of_sampled_site();
  calls.push_back(evidence.sampled.call);
  return calls;
}

}  // namespace hotline
