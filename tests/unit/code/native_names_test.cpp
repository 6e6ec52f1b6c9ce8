#include "code/native_names.h"

#include <random>

#include <gtest/gtest.h>

namespace hotline {
namespace {

TEST(NativeNameTest, IsWhatTheAuthorWrote) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {"main", "main"},
      {"dgemm_", "dgemm_"},
      {"memcpy@@GLIBC_2.14", "memcpy"},
      {"_Znwm@plt", "operator new@plt"},
      {"_Znam", "operator new[]"},
      {"solve.constprop.0.isra.0.cold", "solve"},
      {"solve._omp_fn.3", "solve"},
      {"solve.llvm.1234567", "solve"},
      {"runtime.main", "runtime.main"},
      {".omp_outlined.", ".omp_outlined."},
      {"_ZN4Grid4stepEid.part.0", "Grid::step"},
      {"_ZNK4Grid4nameB5cxx11Ev", "Grid::name"},
      {"_ZN12_GLOBAL__N_15relaxEl", "relax"},
      {"_Z3sumIdET_PKS0_m", "sum<double>"},
      {"_ZNSt6vectorIdSaIdEE9push_backERKd", "std::vector<...>::push_back"},
      {"_ZN4GridclEii", "Grid::operator()"},
      {"_ZN4GridltERKS_", "Grid::operator<"},
      {"_ZlsIdEvRT_", "operator<< <double>"},
      {"_ZZNK4Grid5solveEdENKUliE0_clEi", "Grid::solve::{lambda}::operator()"},
      {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
      {"__heat_MOD_step", "heat::step"},
      {"__heat_MOD_step._omp_fn.0", "heat::step"},
      {"heat_mp_step_", "heat::step"},
      {"_QMheatPstep", "heat::step"},
      {"_Znonsense", "_Znonsense"},
      {"", ""}};
  for (const auto& [symbol, name] : cases) EXPECT_EQ(native_name(symbol), name) << symbol;
}

TEST(NativeNameTest, IsTheSameFromDebugInfo) {
  EXPECT_EQ(native_name({.name = "step", .linkage_name = "_ZN4Grid4stepEid"}), "Grid::step");
  EXPECT_EQ(native_name({.name = "step", .scope = "heat"}), "heat::step");
  EXPECT_EQ(native_name({.name = "step._omp_fn.0", .scope = "step"}), "step");
  EXPECT_EQ(native_name({.name = "read", .linkage_name = "__GI_read"}), "read");
  EXPECT_EQ(native_name("malloc", {.name = "__libc_malloc"}), "malloc");
  EXPECT_EQ(native_name("MAIN__", {.name = "simulate"}), "simulate");
  EXPECT_EQ(native_name("dgemm_", {.name = "dgemm"}), "dgemm");
  EXPECT_EQ(native_name("edge.0", {.name = "edge", .scope = "heat::step"}), "heat::step::edge");
}

TEST(NativeNameTest, LeavesANameThatWouldExplode) {
  // Each template argument holds the one before it twice.
  std::string symbol = "_Z1fI1PIiiE";
  for (const char previous : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    symbol += fmt::format("S0_IS{0}_S{0}_E", previous);
  }
  symbol += "Evv";
  EXPECT_EQ(native_name(symbol), symbol);

  const auto nested = [](size_t depth) { return "_Z1fI" + std::string(depth, 'P') + "iEvv"; };
  EXPECT_EQ(native_name(nested(500)), "f<...>");
  EXPECT_EQ(native_name(nested(5000)), nested(5000));
}

TEST(NativeNameTest, LeavesANameThatWouldOverflowTheStack) {
  std::string symbol = "_Z1fI1bIJ";
  for (int i = 0; i < 480; ++i) symbol += "1aIE";
  symbol += "EJ";
  for (int i = 0; i < 680; ++i) symbol += "RT_";
  symbol += "EES1SH_E";  // All of b<...> once more.
  EXPECT_EQ(native_name(symbol), symbol);
}

TEST(NativeNameTest, LeavesANameThatWouldTakeForeverAndPrintNothing) {
  // The printer searches all of this for a parameter pack before it prints any of it.
  std::string search = "_Z1fIDp1PIS0_IiiE";
  for (const char previous : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    search += fmt::format("S0_IS{0}_S{0}_S{0}_E", previous);
  }
  search += "EEvv";
  EXPECT_EQ(native_name(search), search);

  // The parser reads each list of arguments in a conversion operator twice.
  std::string conversion = "_ZN1acv";
  for (int i = 0; i < 60; ++i) conversion += "T_I";
  conversion += 'i' + std::string(60, 'E') + "Ev";
  EXPECT_EQ(native_name(conversion), conversion);

  EXPECT_EQ(native_name("_ZZ1fIJidEEvDpT_EN1a1gEv"), "f<int, double>::a::g");
}

TEST(NativeNameTest, LeavesARustNameWithEndlessLifetimes) {
  EXPECT_EQ(native_name("_RNvC4core10CFGBuilder"), "core::CFGBuilder");
  EXPECT_EQ(native_name("_RNvMINvC1a1bFG0_EuEh1f"), "<u8>::f");
  const std::string_view endless = "_RNvMINvC1a1bFGzzzzzzzzzz_EuEh1f";
  EXPECT_EQ(native_name(endless), endless);
}

TEST(NativeNameTest, TakesAnyText) {
  std::mt19937 random(3);
  for (int round = 0; round < 20'000; ++round) {
    std::string symbol = "_ZZNKSt6vectorIdSaIdEE5solveB5cxx11EdENKUliE0_clEi.cold";
    for (int i = 0; i < 2; ++i) symbol[random() % symbol.size()] = static_cast<char>(random());
    EXPECT_FALSE(native_name(symbol).empty()) << symbol;
  }
}

}  // namespace
}  // namespace hotline
