# One small program with full debug info, both as an object and linked.
add_library(code_sample_object OBJECT ${PROJECT_SOURCE_DIR}/tests/workloads/native/inlined.cpp)
target_include_directories(code_sample_object PRIVATE ${PROJECT_SOURCE_DIR}/tests/workloads)
target_compile_options(code_sample_object PRIVATE -O2 -g -fno-sanitize=all)
set_target_properties(code_sample_object PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
add_executable(code_sample $<TARGET_OBJECTS:code_sample_object>)
target_link_options(code_sample PRIVATE -fno-sanitize=all)

add_dependencies(code_test code_sample)
target_compile_definitions(code_test PRIVATE
  SAMPLE_OBJECT="$<TARGET_OBJECTS:code_sample_object>" SAMPLE_PROGRAM="$<TARGET_FILE:code_sample>")
