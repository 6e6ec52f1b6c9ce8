#include <random>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "runtimes/v8/code_name.h"

namespace hotline::v8 {
namespace {

TEST(V8CodeName, IsTheSameInEveryTier) {
  for (const char* kind :
       {"JS:~", "JS:^", "JS:+", "JS:*", "JS:*'", "LazyCompile:*", "Function:^"}) {
    EXPECT_EQ(parse_code_name(fmt::format("{}work /a/b.js:3:14", kind)),
              (ScriptFunction{"work", "/a/b.js", 3}));
  }
}

TEST(V8CodeName, TellsTheNameFromTheScript) {
  const std::vector<std::pair<std::string, ScriptFunction>> cases = {
      {"JS:~get size /my files/a.js:2:47", {"get size", "/my files/a.js", 2}},
      {"JS:^ node:internal/validators:161:40", {"<anonymous>", "node:internal/validators", 161}},
      {"JS:*f file:///my%20files/a.mjs:1:2", {"f", "/my files/a.mjs", 1}},
      {"LazyCompile:*f /a.js:7", {"f", "/a.js", 7}},
      {"JS:~f [eval]:1:9", {"f", "[eval]", 1}},
      {"Eval:~ :1:1", {"<anonymous>", "", 1}},
      {"JS:wasm-function[3]-liftoff", {"wasm-function[3]-liftoff"}},
  };
  for (const auto& [text, function] : cases) EXPECT_EQ(parse_code_name(text), function) << text;
}

TEST(V8CodeName, LeavesOtherNamesAlone) {
  for (const char* text : {"RegExp:ab+c", "Builtin:JSEntry", "py::f:/a.py", "work", ""}) {
    EXPECT_EQ(parse_code_name(text), std::nullopt) << text;
  }
}

TEST(V8CodeName, NamesEveryFunction) {
  const std::vector<std::string> pieces = {" ", ":", "1", "%", "*", "/", "f", " file://", "\xFF"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text = "JS:";
    while (random() % 8 != 0) text += pieces[random() % pieces.size()];
    ASSERT_NE(parse_code_name(text).value().name, "") << text;
  }
}

}  // namespace
}  // namespace hotline::v8
