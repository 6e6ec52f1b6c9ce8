#include "runtimes/unread/unread_interpreters.h"

#include <algorithm>
#include <array>

namespace hotline {
namespace {

struct UnreadInterpreter {
  std::string_view language;
  // Is on the stack while a script runs, and is exported, so that stripping leaves its name.
  std::string_view symbol_prefix;
  std::string_view own_profiler;
};

constexpr auto unread_interpreters = std::to_array<UnreadInterpreter>({
    {"R", "Rf_eval", "Rprof()"},
    {"Octave", "_ZN6octave14tree_evaluator", "`profile on`"},
    {"Perl", "Perl_runops_", "Devel::NYTProf"},
    {"Ruby", "rb_vm_exec", "stackprof"},
    {"Tcl", "TclNRRunCallbacks", "tcllib's profiler package"},
});

// Below this share of the samples it is a passing helper, such as a module system's script.
constexpr double share_worth_a_note = 0.05;

class UnreadInterpreterRuntime : public Runtime {
 public:
  void describe(const CodeSite& site, std::vector<Call>& /*calls*/) override {
    if (!site.function) return;
    const std::string_view symbol = site.function->symbol;
    for (const UnreadInterpreter& interpreter : unread_interpreters) {
      if (symbol.starts_with(interpreter.symbol_prefix) &&
          std::ranges::count(tallies_, &interpreter, &Tally::interpreter) == 0) {
        tallies_.push_back({&interpreter});
      }
    }
  }

  void weave(const Process& /*process*/, const UnwoundSample& /*sample*/,
             CallStack& stack) override {
    ++all_samples_;
    for (Tally& tally : tallies_) {
      const auto is_inside = [&](const StackFrame& frame) {
        return frame.call->symbol.starts_with(tally.interpreter->symbol_prefix);
      };
      if (std::ranges::any_of(stack.frames, is_inside)) ++tally.samples;
    }
  }

  std::vector<Advice> advice() const override {
    std::vector<Advice> notes;
    for (const auto& [interpreter, samples] : tallies_) {
      if (samples < share_worth_a_note * all_samples_) continue;
      notes.push_back(
          {fmt::format("{0}'s own frames are not read, so the stacks show its interpreter and the "
                       "compiled code that it calls, but no {0} functions or lines",
                       interpreter->language),
           fmt::format("For those, use {}.", interpreter->own_profiler)});
    }
    return notes;
  }

 private:
  struct Tally {
    const UnreadInterpreter* interpreter = nullptr;
    double samples = 0;
  };

  std::vector<Tally> tallies_;  // Only of those that were met, so that other targets pay nothing.
  double all_samples_ = 0;
};

}  // namespace

std::unique_ptr<Runtime> make_unread_interpreter_runtime() {
  return std::make_unique<UnreadInterpreterRuntime>();
}

}  // namespace hotline
