#include <set>

#include <fmt/core.h>

#include "base/text.h"
#include "report/findings/rules/rules.h"
#include "report/text_style.h"

namespace hotline {
namespace {

// Every Python program spends some time in the interpreter, and less than this is only glue.
constexpr double least_interpreted_share = 0.2;

bool is_mostly_julia(const Evidence& evidence, Activity activity) {
  const auto in_julia = evidence.through(
      [](const Frame& frame) { return frame.file.ends_with(".jl") || frame.name == "julia"; });
  return evidence.tally(both(is(activity), in_julia)).total() > evidence.activities()[activity] / 2;
}

std::string function_at(const Evidence& evidence, std::optional<FrameId> line) {
  return line ? frame_text(function_of(evidence.profile().frame(*line))) : "";
}

// Whether the user's own bytecode runs, and not that of a library which it has called.
bool is_own_python(const Evidence& evidence, const Spent& spent) {
  if (spent.activity != Activity::Python) return false;
  StackId stack = spent.stack;
  while (stack != StackId::Empty && evidence.leaf_of(stack).kind != FrameKind::Interpreted) {
    stack = evidence.profile().caller_of(stack);
  }
  return stack != StackId::Empty && evidence.leaf_of(stack).mine;
}

// For each stack, the user's line that called a library which has called the user's Python back.
std::vector<StackId> callback_sites(const Evidence& evidence) {
  const Profile& profile = evidence.profile();
  std::vector<StackId> sites(profile.stack_count());
  std::vector<bool> is_in_library(profile.stack_count());  // Since the user's last frame.
  for (size_t id = 1; id < sites.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    const StackId caller = profile.caller_of(stack);
    const Frame& frame = evidence.leaf_of(stack);
    // A pool's workers run tasks, and do not call back.
    if (is_marker(frame, markers::meanwhile)) continue;
    sites[id] = sites[static_cast<size_t>(caller)];
    const bool was_in_library = is_in_library[static_cast<size_t>(caller)];
    if (!frame.mine) {
      const bool is_library =
          frame.kind == FrameKind::Native || frame.file.starts_with("site-packages/");
      is_in_library[id] =
          was_in_library || (is_library && evidence.lines().node_of(caller) == caller);
    } else if (was_in_library && frame.kind == FrameKind::Interpreted && frame.name != "<module>") {
      sites[id] = evidence.lines().node_of(caller);
    }
  }
  return sites;
}

}  // namespace

bool collects_at_exit(const Evidence& evidence) {
  const double all = evidence.activities()[Activity::Gc];
  if (all == 0) return false;
  // By then Python has no frames left, so the marker is all that the stack has.
  const auto is_alone = [&](const Spent& spent) {
    return is_marker(evidence.leaf_of(spent.stack), markers::gc) &&
           evidence.profile().frames_of(spent.stack).size() == 2;
  };
  return !is_mostly_julia(evidence, Activity::Gc) &&
         evidence.tally(both(is(Activity::Gc), is_alone)).total() > 0.75 * all;
}

MaybeFinding find_collecting(Evidence& evidence) {
  // Python collects once more as it exits. No line sets that off, and no advice shortens it.
  const LineTally all = evidence.tally(
      both(is(Activity::Gc), [](const Spent& spent) { return spent.line.has_value(); }));
  if (!evidence.is_enough(all.total())) return {};
  Finding finding = evidence.finding("gc", all, all.total());
  if (is_mostly_julia(evidence, Activity::Gc)) {
    finding.text = "Julia's garbage collector runs, mostly set off by what this line allocates.";
    finding.advice = "Allocate once outside the loop and fill in place, with .=, @views or mul!.";
  } else {
    finding.text =
        "Python's garbage collector runs, mostly set off by the objects that this line makes.";
    finding.advice =
        "Call gc.disable() while you build many objects that stay, or keep the data in arrays.";
  }
  return finding;
}

MaybeFinding find_dispatch(Evidence& evidence) {
  const LineTally dispatch = evidence.tally(is(Activity::Dispatch));
  if (!evidence.is_enough(dispatch.total())) return {};
  // The rest of such a line's native time goes to boxing values and unboxing them.
  const LineTally native = evidence.tally(is(Activity::Native));
  const auto is_boxing = both(is(Activity::Native), [&](const Spent& spent) {
    return spent.line && dispatch.of(spent.line) > native.of(spent.line) / 3;
  });
  const double cost = dispatch.total() + evidence.claim(is_boxing, native.total());
  if (is_mostly_julia(evidence, Activity::Dispatch)) {
    Finding finding = evidence.finding("dispatch", dispatch, cost);
    finding.text =
        "Julia chooses methods and boxes values at run time, as it cannot infer a type here.";
    finding.advice =
        "Give fields, containers and globals concrete types. @code_warntype shows which value has "
        "none.";
    return finding;
  }
  // The loop around such calls is part of their cost.
  const std::string function = function_at(evidence, dispatch.heaviest());
  const auto is_caller = [&](const Spent& spent) {
    return is_own_python(evidence, spent) && function_at(evidence, spent.line) == function;
  };
  const double around = evidence.claim(is_caller, 4 * dispatch.of(dispatch.heaviest()));
  Finding finding = evidence.finding("dispatch", dispatch, cost + around);
  finding.text = fmt::format(
      "Python calls Numba functions that are so short that the calls cost much: {} of the run goes "
      "to "
      "checking their arguments' types.",
      percent(dispatch.total() / evidence.activities().total()));
  finding.advice = "Move the loop that makes these calls into the @njit function.";
  return finding;
}

MaybeFinding find_callbacks(Evidence& evidence) {
  if (!evidence.is_enough(evidence.activities()[Activity::Python])) return {};
  const std::vector<StackId> sites = callback_sites(evidence);
  const auto site_of = [&](const Spent& spent) {
    return evidence.lines()[sites[static_cast<size_t>(spent.stack)]];
  };
  LineTally callbacks;
  for (const Spent& spent : evidence.spent()) {
    if (site_of(spent) && is_own_python(evidence, spent))
      callbacks.add(site_of(spent), spent.seconds);
  }
  const auto is_computing = [](const Spent& spent) {
    return spent.activity == Activity::Python || spent.activity == Activity::Native;
  };
  // A library that calls once, as a framework calls main(), has next to no time of its own.
  const LineTally own = evidence.tally(is_computing);
  std::set<std::optional<FrameId>> lines;
  for (const auto& [line, seconds] : callbacks.by_key()) {
    if (own.of(line) >= seconds / 20 && seconds >= own.of(line) / 10) lines.insert(line);
  }
  const auto call_of = [&](const Spent& spent) {
    return lines.contains(site_of(spent)) ? site_of(spent) : spent.line;
  };
  const auto is_in_call =
      both(is_computing, [&](const Spent& spent) { return lines.contains(call_of(spent)); });
  LineTally blame;
  for (const Spent& spent : evidence.spent()) {
    if (is_in_call(spent)) blame.add(call_of(spent), spent.seconds);
  }
  if (!evidence.is_enough(blame.total(), least_interpreted_share / 2)) return {};

  Finding finding = evidence.finding("python", blame, blame.total());
  const auto called =
      evidence.tally([&](const Spent& spent) { return site_of(spent) == finding.line; }).heaviest();
  finding.text = fmt::format("A library calls your Python function {} again and again.",
                             printable(called ? evidence.profile().frame(*called).name : ""));
  finding.advice =
      "Write that function with operations on whole arrays or columns, and call it once. Where a "
      "solver must call it, compile it with Numba.";
  evidence.claim(is_in_call, blame.total());
  return finding;
}

MaybeFinding find_interpreted_loops(Evidence& evidence) {
  const LineTally own =
      evidence.tally([&](const Spent& spent) { return is_own_python(evidence, spent); });
  if (!evidence.is_enough(own.total(), least_interpreted_share)) return {};
  Finding finding = evidence.finding("python", own, own.total());
  finding.text = fmt::format(
      "Your code runs step by step in Python's interpreter; this line alone is {} of the run.",
      percent(own.of(finding.line) / evidence.activities().total()));
  finding.advice =
      "If the loop works on numbers, write it with NumPy operations on whole arrays, or compile it "
      "with Numba's @njit.";
  return finding;
}

MaybeFinding find_interpreted_libraries(Evidence& evidence) {
  const auto is_library = [&](const Spent& spent) {
    return spent.activity == Activity::Python && spent.line && !is_own_python(evidence, spent);
  };
  const Tally<std::string> packages = evidence.tally_by_name(is_library, package_of);
  if (!evidence.is_enough(packages.total(), 2 * least_interpreted_share)) return {};
  Finding finding = evidence.finding("python", evidence.tally(is_library), packages.total());
  finding.text = fmt::format("The Python code of {} runs in the interpreter, and is not compiled.",
                             names_text(packages));
  finding.advice =
      "Make fewer calls: give each a whole array or table where it takes one, and keep results "
      "that you need again.";
  return finding;
}

}  // namespace hotline
