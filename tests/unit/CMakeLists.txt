# One program for each folder, which tests the library of that name: build/tests/unit/NAME_test.

# The tests' own code is not worth optimising: it would double the time to build them.
add_compile_options(-O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The sanitizers map terabytes and take many times as long, so they run without caps.
if(HOTLINE_SANITIZER)
  set(test_main GTest::gmock_main)
else()
  add_library(capped_main OBJECT support/capped_main.cpp)
  target_link_libraries(capped_main PUBLIC GTest::gmock)
  set(test_main capped_main)
endif()

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp */*/*_test.cpp)
list(TRANSFORM tests REPLACE "/.*" "" OUTPUT_VARIABLE libraries)
list(REMOVE_DUPLICATES libraries)

foreach(library IN LISTS libraries)
  hotline_sources(sources ${library})
  add_executable(${library}_test ${sources})
  target_link_libraries(${library}_test PRIVATE hotline::${library} ${test_main})
  add_test(NAME ${library} COMMAND ${library}_test --gtest_brief=1)
  set_tests_properties(${library} PROPERTIES TIMEOUT 600)
  # A folder's extra.cmake adds what only its tests need.
  include(${library}/extra.cmake OPTIONAL)
endforeach()

if(HOTLINE_LINT)
  list(TRANSFORM libraries APPEND _test OUTPUT_VARIABLE programs)
  hotline_lint_together(unit_tests ${programs} capped_main)
endif()
