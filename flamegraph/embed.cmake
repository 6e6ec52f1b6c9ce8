# Writes the header `output`, which holds the files `scripts` and `style` as strings.
#
# An SVG cannot import modules from itself, so they are joined into one scope. Names at their top
# level must therefore differ.

foreach(file IN LISTS scripts)
  file(READ ${file} module)
  string(APPEND script "\n${module}")
endforeach()
string(REGEX REPLACE "\nimport [^\n]*" "" script "${script}")
string(REPLACE "\nexport " "\n" script "${script}")
file(READ ${style} css)

file(WRITE ${output} "#pragma once

#include <string_view>

namespace hotline {
inline constexpr std::string_view page_script = R\"asset((() => {'use strict';${script}})();)asset\";
inline constexpr std::string_view page_style = R\"asset(${css})asset\";
}  // namespace hotline
")
