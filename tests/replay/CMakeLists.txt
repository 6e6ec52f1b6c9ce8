# Tests that replay captured runs through the real recorder, and the tool that captures them.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(NOT HOTLINE_SANITIZER)
  add_compile_options(-O0)
  set(test_main capped_main)
else()
  set(test_main GTest::gmock_main)
endif()

add_library(capture STATIC capture.cpp)
target_link_libraries(capture PUBLIC hotline::recorder PRIVATE PkgConfig::decompressors)

hotline_sources(tool_sources tool)
add_executable(capture_run ${tool_sources})
target_link_libraries(capture_run PRIVATE capture)

# A capture holds one architecture's registers and machine code.
set(captures ${CMAKE_CURRENT_SOURCE_DIR}/captures/${CMAKE_SYSTEM_PROCESSOR})
if(NOT EXISTS ${captures})
  return()
endif()

hotline_sources(sources support cases)
add_library(replay_cases OBJECT ${sources})
target_link_libraries(replay_cases PUBLIC capture hotline::report GTest::gmock)
target_compile_definitions(replay_cases PRIVATE CAPTURES_FOLDER="${captures}")

add_executable(replay_test)
target_link_libraries(replay_test PRIVATE replay_cases ${test_main})
add_test(NAME replay COMMAND replay_test --gtest_brief=1)
set_tests_properties(replay PROPERTIES TIMEOUT 600)

if(HOTLINE_LINT)
  hotline_lint_together(replay_tests capture replay_cases)
endif()

# The same tests for `tools/dev coverage`. The linker prefers these instrumented copies of the two
# libraries' objects to the ones in their archives.
if(NOT HOTLINE_LINT)
  hotline_sources(measured ../../lib/recorder ../../lib/attribution)
  add_library(measured_libraries OBJECT EXCLUDE_FROM_ALL ${measured})
  target_compile_options(measured_libraries PRIVATE --coverage)
  target_link_libraries(measured_libraries PUBLIC hotline::recorder)
  target_link_options(measured_libraries PUBLIC --coverage)
  add_executable(replay_coverage EXCLUDE_FROM_ALL)
  target_link_libraries(replay_coverage PRIVATE measured_libraries replay_cases ${test_main})
endif()
