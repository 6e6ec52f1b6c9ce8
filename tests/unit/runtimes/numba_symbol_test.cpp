#include <random>
#include <string>

#include <gtest/gtest.h>

#include "runtimes/numba/symbol.h"

namespace hotline {
namespace {

struct NumbaSymbolCase {
  std::string symbol;
  NumbaSymbol::Role role;
  std::string name;
  std::string module;
};

// As Numba 0.56 and 0.68 make them, with the tag that encodes the compiler's flags cut short.
std::vector<NumbaSymbolCase> numba_symbol_cases() {
  using enum NumbaSymbol::Role;
  const std::string tags = "B3v41B11c8tJTC_2fWQE";
  const std::string body = "_ZN13_3cdynamic_3e36__numba_parfor_gufunc_0x7fe573c0be00" + tags + "d";
  const std::string grid = "N8instance8jitclass36Grid_237fe573c0a510_3cx_3afloat64_3eE";
  const std::string next = "_ZN8__main__3gen4nextE31int64_20generator_28func_3d_29";
  return {
      {"_ZN8__main__5score" + tags + "5ArrayIdLi1E1CE", Function, "score", "__main__"},
      {"_ZN5numba2np9arraymath9array_sum12_3clocals_3e14array_sum_impl" + tags + "d", Function,
       "array_sum.<locals>.array_sum_impl", "numba.np.arraymath"},
      {"_ZN3sim4mesh4Grid4step" + tags + grid, Function, "Grid.step", "sim.mesh"},
      {"_ZN5Model5_Grid4make12_3clocals_3e1f" + tags, Function, "_Grid.make.<locals>.f", "Model"},
      {"_ZN3fit12_3clambda_3e" + tags + "x", Function, "<lambda>", "fit"},
      {"_ZN3fit18gr_c3_b6_c3_9fe_3c" + tags, Function, "größe_3c", "fit"},
      {"_ZN3fit13sum_2d_add_c3" + tags, Function, "sum_2d_add_c3", "fit"},
      {"_ZN3fit6method" + tags + grid, Function, "method", "fit"},
      {next, Function, "gen", "__main__"},
      {"__ufunc__._ZN3fit3vec" + tags + "d", Function, "vec", "fit"},
      {body, ParallelBody, "<prange>", "<dynamic>"},
      {"__gufunc__." + body, ParallelBody, "<prange>", "<dynamic>"},
      {"_ZN13_3cdynamic_3e6method" + tags + grid, Adapter, "Grid.<method>", "<dynamic>"},
      {"_ZN7cpython3fit5score" + tags + "d", Glue, "cpython::score", "fit"},
      {"cfunc._ZN3fit5score" + tags + "d", Glue, "cfunc::score", "fit"},
      {"finalize_" + next, Glue, "finalize::gen", "__main__"},
      {".kernel.140623449341328___gufunc__." + body, Glue, "parallel::<prange>", "<dynamic>"},
      {"_ZN13_3cdynamic_3e4ctor" + tags + "d", Glue, "ctor", "<dynamic>"},
      {"_ZN13_3cdynamic_3e33__numba_array_expr_0x7fe5728cfe30" + tags, Glue, "<array expression>",
       "<dynamic>"},
      {"NRT_decref", Support, "NRT_decref", "numba"},
      {"_Dtor.instance.jitclass.Grid#7fe573c0a510<x:float64>", Support, "_Dtor", "numba"},
      {"__excinfo_unwrap_args2a69829f126f", Support, "__excinfo_unwrap_args", "numba"},
  };
}

TEST(NumbaSymbol, GivesTheAuthorsNames) {
  for (const NumbaSymbolCase& expected : numba_symbol_cases()) {
    SCOPED_TRACE(expected.symbol);
    const auto symbol = parse_numba_symbol(expected.symbol);
    ASSERT_TRUE(symbol);
    EXPECT_EQ(symbol->role, expected.role);
    EXPECT_EQ(symbol->name, expected.name);
    EXPECT_EQ(symbol->module, expected.module);
  }
}

TEST(NumbaSymbol, ALoopNamesItsKernel) {
  EXPECT_EQ(parse_numba_symbol("__ufunc__._ZN3fit3vecB2v7Ed")->kernel, "_ZN3fit3vecB2v7Ed");
  EXPECT_EQ(parse_numba_symbol("__ufunc__._ZN3fit3vecB2v7Ed")->serial, 7);
  EXPECT_EQ(parse_numba_symbol("_ZN3fit3vecB2v7Ed")->kernel, "");
}

TEST(NumbaSymbol, LeavesOtherCodeAlone) {
  for (const char* symbol : {"", "main", "julia_sum_123", "_ZN3fit4nextEv", "_ZN3fit1fB5cxx11Ev",
                             "_ZNSt3__14swapB6v15006Ev", "cfunc.", "_ZN99999999999999999999a"}) {
    EXPECT_FALSE(parse_numba_symbol(symbol)) << symbol;
  }
}

TEST(NumbaSymbol, ADamagedSymbolIsRefusedOrNamed) {
  std::mt19937 random(1);
  for (const NumbaSymbolCase& sample : numba_symbol_cases()) {
    for (int round = 0; round < 300; ++round) {
      std::string text = sample.symbol.substr(0, 1 + random() % (2 * sample.symbol.size()));
      text[random() % text.size()] = "0123456789_.BE\xff"[random() % 15];
      const auto symbol = parse_numba_symbol(text);
      EXPECT_TRUE(!symbol || !(symbol->name.empty() || symbol->module.empty())) << text;
    }
  }
}

}  // namespace
}  // namespace hotline
