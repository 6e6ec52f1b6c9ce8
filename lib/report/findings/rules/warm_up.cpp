#include <fmt/core.h>

#include "base/text.h"
#include "profile/activity/activity_rules.h"
#include "report/findings/rules/rules.h"

namespace hotline {
namespace {

// The Numba hook puts a frame on the stack: "[compiling score]" or "[compiling score, cached]".
constexpr std::string_view cached_mark = ", cached]";

std::string compiled_function(const Frame& frame) {
  std::string_view name = frame.name;
  if (!consume_prefix(name, "[compiling ")) return {};
  if (!consume_suffix(name, cached_mark)) consume_suffix(name, "]");
  return std::string(name);
}

Evidence::Test through_any(const Evidence& evidence, std::vector<FramePattern> patterns) {
  return evidence.through([&](const Frame& frame) {
    return std::ranges::any_of(patterns,
                               [&](const FramePattern& each) { return each.matches(frame); });
  });
}

// Of the compiling, which `is_compiling` has.
void describe_numba(const Evidence& evidence, const Evidence::Test& is_compiling,
                    Finding& finding) {
  const double half = evidence.tally(is_compiling).total() / 2;
  const Tally<std::string> functions = evidence.tally_by_name(is_compiling, compiled_function);
  const Tally<std::string> packages = evidence.tally_by_name(is_compiling, package_of);
  const bool is_in_library = packages.total() - packages.of("numba") > half;
  finding.text = fmt::format("Numba is compiling{}{}.",
                             functions.total() > 0 ? ' ' + names_text(functions) : "",
                             is_in_library ? " for " + printable(packages.heaviest()) : "");

  const auto has_cache =
      evidence.through([](const Frame& frame) { return frame.name.ends_with(cached_mark); });
  // Without the hook, only a sample in the cache's own code shows that there is one.
  const auto is_in_cache =
      through_any(evidence, {{"_save_overload", "caching.py"}, {"_index_key", "caching.py"}});
  const bool is_cached = functions.total() > 0
                             ? evidence.tally(both(is_compiling, has_cache)).total() > half
                             : evidence.tally(is_in_cache).total() > 0;
  if (is_cached) {
    finding.advice =
        "Caching is already on, so record again: the first run fills the cache. If it still "
        "compiles, "
        "set NUMBA_CACHE_DIR to a folder that you can write to, and NUMBA_DEBUG_CACHE=1 to see "
        "what misses.";
  } else if (is_in_library) {
    finding.advice =
        "The library compiles once in each process, so give one process more of the work.";
  } else {
    finding.advice = "Add cache=True to the decorator, so that later runs load the compiled code.";
  }
}

Evidence::Test through_numba(const Evidence& evidence) {
  return through_any(evidence, {{"", "numba/core/"}});
}

// Numba takes a while even to load a function from its cache, and nothing shortens that.
Evidence::Test runs_compiler(const Evidence& evidence) {
  return both(is(Activity::Compile),
              [in_numba = through_numba(evidence),
               in_its_compiler =
                   through_any(evidence, {{"compile_extra"}, {"compile_ir"}, {"build_ufunc"}})](
                  const Spent& spent) { return !in_numba(spent) || in_its_compiler(spent); });
}

}  // namespace

bool only_loads_cache(const Evidence& evidence) {
  const double all = evidence.activities()[Activity::Compile];
  return all > 0 && evidence.tally(runs_compiler(evidence)).total() == 0 &&
         evidence.tally(through_any(evidence, {{"load_overload", "caching.py"}})).total() > all / 2;
}

MaybeFinding find_compiling(Evidence& evidence) {
  const LineTally all = evidence.tally(is(Activity::Compile));
  if (!evidence.is_enough(all.total())) return {};
  const auto is_compiling = runs_compiler(evidence);
  const double compiling = evidence.tally(is_compiling).total();
  if (compiling < all.total() / 3) return {};

  Finding finding = evidence.finding("compile", all, all.total());
  const auto is_most = [&](const Evidence::Test& test) {
    return evidence.tally(both(is_compiling, test)).total() > compiling / 2;
  };
  if (is_most(through_numba(evidence))) {
    describe_numba(evidence, is_compiling, finding);
  } else if (is_most(through_any(evidence, {{"", "julia"}}))) {
    finding.text = "Julia is compiling.";
    finding.advice =
        "Move the code into a package with a PrecompileTools workload, which keeps what it "
        "compiles. "
        "If types or functions are made in a loop, make them once.";
  } else if (is_most(through_any(evidence, {{"", "jax/"}}))) {
    finding.text = "JAX is compiling.";
    finding.advice =
        "Keep array shapes the same from call to call, and set JAX_COMPILATION_CACHE_DIR.";
  } else {
    finding.text = "The program is compiling code as it runs.";
    finding.advice = "Build that code once, ahead of the run.";
  }
  return finding;
}

MaybeFinding find_importing(Evidence& evidence) {
  const LineTally all = evidence.tally(is(Activity::Import));
  if (!evidence.is_enough(all.total())) return {};
  Finding finding = evidence.finding("import", all, all.total());
  const Tally<std::string> packages = evidence.tally_by_name(is(Activity::Import), package_of);
  // A package that is compiled has no frames to name it by.
  finding.text = packages.total() > all.total() / 2
                     ? fmt::format("The program is importing {}.", names_text(packages))
                     : "The program is importing modules.";
  finding.advice =
      "Import only what this run uses, inside the function that needs it. If you start many short "
      "runs, do their work in one.";
  return finding;
}

}  // namespace hotline
