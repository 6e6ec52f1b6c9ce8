# Helpers that turn a folder into a target.

# Files that the build writes and sources include; the linter needs them too.
add_custom_target(generated)

# Sets `result` to the sources under the given folders, less those of other architectures.
function(hotline_sources result)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
  foreach(architecture IN LISTS HOTLINE_ARCHITECTURES)
    if(NOT architecture STREQUAL CMAKE_SYSTEM_PROCESSOR)
      list(FILTER sources EXCLUDE REGEX "(^|/)${architecture}/")
    endif()
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Makes the current folder the library hotline::NAME. USES names the project's libraries that it
# may call, LINKS the outside ones.
function(hotline_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS")
  hotline_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
  list(TRANSFORM arg_USES PREPEND hotline::)
  add_library(hotline_${name} STATIC ${sources})
  add_library(hotline::${name} ALIAS hotline_${name})
  target_link_libraries(hotline_${name} PUBLIC ${arg_USES} ${arg_LINKS})
endfunction()
