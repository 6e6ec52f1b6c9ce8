#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hotline::v8 {

struct ScriptFunction {
  std::string name;
  std::string file;   // A path, or a name such as "node:fs". Empty for eval().
  uint32_t line = 0;  // Where the function starts.

  bool operator==(const ScriptFunction&) const = default;
};

// Reads V8's name for the code of a function, such as "JS:*work /a/b.js:3:14". The result is the
// same whichever tier compiled it. Nothing for other names.
std::optional<ScriptFunction> parse_code_name(std::string_view text);

}  // namespace hotline::v8
