# Writes the header `output`, which holds the script and the style sheet of the SVG (`page_scripts`,
# `page_styles`) and of the report page (`report_scripts`, `report_styles`) as strings.
#
# One file cannot import modules from itself, so they are joined into one scope. Names at their top
# level must therefore differ, and each import must be one line.

function(join result)
  foreach(file IN LISTS ARGN)
    file(READ page/${file} part)
    string(APPEND joined "\n${part}")
  endforeach()
  set(${result} "${joined}" PARENT_SCOPE)
endfunction()

foreach(name page report)
  join(script ${${name}_scripts})
  string(REGEX REPLACE "\nimport [^\n]*" "" script "${script}")
  string(REPLACE "\nexport " "\n" script "${script}")
  join(css ${${name}_styles})
  string(APPEND constants "
inline constexpr char ${name}_script[] = R\"asset((() => {'use strict';${script}})();)asset\";
inline constexpr char ${name}_style[] = R\"asset(${css})asset\";
")
endforeach()

file(WRITE ${output} "#pragma once

#pragma GCC system_header  // The strings are longer than the standard promises to allow.

namespace hotline {${constants}}  // namespace hotline
")
