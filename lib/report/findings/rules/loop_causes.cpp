#include "report/findings/rules/loop_causes.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>
#include <vector>

#include <fmt/ranges.h>

#include "base/result.h"
#include "base/text.h"

namespace hotline {
namespace {

// What to try in one language, for each cause.
struct LoopRemedies {
  std::string_view sum;
  std::string_view math;
  std::string_view index_check;
  std::string_view operand_check;
  std::string_view stride;
  std::string_view unknown;
  std::string_view old_target = " It was built without AVX, as happens without -march=native.";
};

constexpr std::string_view reorder_loops =
    "Order the loops so that the innermost runs over the last index, and keep arrays contiguous.";
constexpr std::string_view reorder_column_major_loops =
    "Order the loops so that the innermost runs over the first index, and keep arrays contiguous.";
constexpr std::string_view allow_reordered_sum =
    "If the order of the additions does not matter, compile this file with -O3 -ffast-math.";
constexpr std::string_view use_vector_libm =
    "If the last digits do not matter, compile this file with -O3 -ffast-math, which lets GCC call "
    "glibc's vector functions.";
constexpr std::string_view ask_compiler =
    "Compile with -O3 -march=native. If the loop stays scalar, GCC's -fopt-info-vec-missed or "
    "Clang's -Rpass-analysis=loop-vectorize says why.";
constexpr std::string_view move_tests = "Make those tests once, before the loop.";

constexpr LoopRemedies numba_remedies{
    "If the order of the additions does not matter, add fastmath=True to the Numba decorator.",
    "Apply NumPy's function to the whole array outside Numba: it has vector versions for some "
    "types and CPUs.",
    "Turn off boundscheck and NUMBA_BOUNDSCHECK, and move tests of the index out of the loop.",
    "If a zero divisor need not raise an error, add error_model=\"numpy\" to the Numba decorator.",
    reorder_loops,
    "Ask LLVM why: call llvmlite.binding.set_option(\"\", "
    "\"--pass-remarks-analysis=loop-vectorize\") "
    "before the function is compiled.",
    " It was compiled without AVX; see NUMBA_CPU_NAME."};

constexpr LoopRemedies julia_remedies{
    "If the order of the additions does not matter, put @simd before the loop.",
    "Put @turbo from LoopVectorization.jl before the loop: it has vector versions of these "
    "functions.",
    "If the indices are always in bounds, put @inbounds before the loop.",
    "If the argument is never negative, put @fastmath before the loop.",
    reorder_column_major_loops,
    "Ask LLVM why: run with JULIA_LLVM_ARGS=--pass-remarks-analysis=loop-vectorize.",
    " It was compiled without AVX; see JULIA_CPU_TARGET."};

constexpr LoopRemedies cython_remedies{
    allow_reordered_sum,
    use_vector_libm,
    "If the indices are always in bounds and never negative, add @cython.boundscheck(False) and "
    "@cython.wraparound(False), and compile with -O3.",
    "If a zero divisor need not raise an error, add @cython.cdivision(True), and compile with -O3.",
    "Declare memoryviews contiguous, as in double[:, ::1], and let the innermost loop run over the "
    "last index.",
    ask_compiler};

constexpr LoopRemedies fortran_remedies{allow_reordered_sum,
                                        use_vector_libm,
                                        "Compile with -O3, and without -fcheck=bounds.",
                                        move_tests,
                                        reorder_column_major_loops,
                                        ask_compiler};

constexpr LoopRemedies c_remedies{allow_reordered_sum, use_vector_libm, move_tests,
                                  move_tests,          reorder_loops,   ask_compiler};

// Null for a JIT that we have no advice for.
const LoopRemedies* remedies_for(const Frame& line) {
  std::string ending = line.file.substr(line.file.rfind('.') + 1);
  std::ranges::transform(ending, ending.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  const auto is_one_of = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::count(endings, ending) > 0;
  };
  if (ending == "jl") return &julia_remedies;
  if (line.kind == FrameKind::Jit) {
    // Without lines, Numba's functions still have a Python module. Other JITs' have one of these.
    const bool is_other =
        line.module == "jit" || line.module == "jitdump" || line.module == "perf-map";
    return ending == "py" || (line.file.empty() && !is_other) ? &numba_remedies : nullptr;
  }
  if (is_one_of({"pyx", "pxd", "pxi", "py"})) return &cython_remedies;
  return is_one_of({"f", "for", "f77", "f90", "f95", "f03", "f08"}) ? &fortran_remedies
                                                                    : &c_remedies;
}

bool could_be_vector_loop(const SampledLoop& loop) {
  const LoopMix& mix = loop.mix;
  if (!loop.calls_scalar_math() && (!mix.is_scalar() || mix.scalar_arithmetic == 0)) return false;
  // Rounds that depend on each other cannot run at once, and gathers seldom pay.
  if (mix.recurrences > 0 || mix.possible_recurrences > 0 || mix.data_exits > 0 ||
      mix.indirect_accesses > 0) {
    return false;
  }
  // The compiler has done its part. Unless a stride rules out the vector loop, arrays are short.
  if (mix.vector_versions > 0 && mix.strided_accesses == 0) return false;
  // C's sqrt() comes with a call that is made only to set errno.
  return loop.call_weight < loop.weight / 10 &&
         (mix.calls <= mix.square_roots || loop.calls_scalar_math());
}

}  // namespace

std::optional<LoopVerdict> judge_loop(const SampledLoop& loop, const Frame& line) {
  const LoopRemedies* remedies = remedies_for(line);
  if (remedies == nullptr || !could_be_vector_loop(loop)) return std::nullopt;
  const LoopMix& mix = loop.mix;
  if (!mix.is_scalar()) {
    return LoopVerdict{
        "A loop here has vector instructions, but it calls a scalar math function for each number.",
        std::string(remedies->math)};
  }
  std::vector<std::string_view> causes;
  std::vector<std::string_view> advice;
  const auto consider = [&](bool is_shown, std::string_view cause, std::string_view remedy) {
    if (!is_shown) return;
    causes.push_back(cause);
    if (std::ranges::count(advice, remedy) == 0) advice.push_back(remedy);
  };
  consider(loop.calls_scalar_math(), "calls a scalar math function", remedies->math);
  consider(mix.index_checks > 0, "tests an index in each round, as bounds checks do",
           remedies->index_check);
  consider(mix.operand_checks > 0, "tests each divisor or argument of a square root",
           remedies->operand_check);
  consider(mix.stored_sums > 0, "writes a running sum to memory in each round",
           "Keep the sum in a local variable, and store it after the loop.");
  consider(mix.sums > 0, "adds up a sum in strict order", remedies->sum);
  consider(mix.strided_accesses > 0,
           "steps through an array with gaps, or by a stride that the "
           "compiler does not know",
           remedies->stride);
  if (causes.empty()) {
    // With branches and no cause to name, there is too little to go by.
    if (mix.branches > 0) return std::nullopt;
    advice.push_back(remedies->unknown);
  }

  std::string text =
      fmt::format("A loop here works on one number at a time, though the CPU has {}-bit vectors.",
                  mix.cpu_bits);
  if (mix.vector_versions > 0) text += " The compiler made a vector version, but this one runs.";
  if (!causes.empty()) text += fmt::format(" It {}.", fmt::join(causes, ". It "));
  if (mix.sse_arithmetic > 0 && mix.cpu_bits > 128) text += remedies->old_target;
  return LoopVerdict{std::move(text), fmt::format("{}", fmt::join(advice, " "))};
}

}  // namespace hotline
