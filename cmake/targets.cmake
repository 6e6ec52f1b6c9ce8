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

# Adds a program that users run. A static one is still loaded at a random address, and the linker's
# warning of a function that needs glibc's modules is an error.
function(hotline_program name)
  add_executable(${name} ${ARGN})
  if(HOTLINE_STATIC)
    target_link_options(${name} PRIVATE -static-pie LINKER:--fatal-warnings)
  endif()
endfunction()

# Shows clang-tidy the given targets as the one target NAME, so that it checks the headers that
# they share once. NAME is never built.
function(hotline_lint_together name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL)
  foreach(target IN LISTS ARGN)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    list(TRANSFORM sources PREPEND ${folder}/)
    target_sources(${name} PRIVATE ${sources})
    target_link_libraries(${name} PRIVATE ${libraries})
    target_compile_definitions(${name} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endforeach()
endfunction()
