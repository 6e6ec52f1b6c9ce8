# The fuzz targets. Every build replays their seeds and kept inputs; `tools/dev fuzz` searches.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(NOT HOTLINE_SANITIZER)
  add_compile_options(-O0)
endif()

hotline_sources(sources targets)
add_library(fuzz_targets STATIC target.cpp ${sources})
target_link_libraries(fuzz_targets PUBLIC hotline::daemon hotline::report)
add_dependencies(fuzz_targets code_sample)
target_compile_definitions(fuzz_targets PRIVATE
  SAMPLE_OBJECT="$<TARGET_OBJECTS:code_sample_object>" SAMPLE_PROGRAM="$<TARGET_FILE:code_sample>")

add_executable(fuzz_inputs_test inputs_test.cpp)
target_link_libraries(fuzz_inputs_test PRIVATE fuzz_targets GTest::gtest_main)
target_compile_definitions(fuzz_inputs_test PRIVATE KEPT_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
add_test(NAME fuzz_inputs COMMAND fuzz_inputs_test --gtest_brief=1)
set_tests_properties(fuzz_inputs PROPERTIES TIMEOUT 600)

# Compiled without libFuzzer too, so that the linter sees it.
add_library(fuzzer_object OBJECT fuzzer.cpp)
target_link_libraries(fuzzer_object PUBLIC fuzz_targets)
if(HOTLINE_SANITIZER STREQUAL "address")
  add_executable(fuzzer $<TARGET_OBJECTS:fuzzer_object>)
  target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()
