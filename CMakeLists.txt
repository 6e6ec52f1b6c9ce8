cmake_minimum_required(VERSION 3.25)
project(hotline VERSION 0.1.0 LANGUAGES C CXX)

option(HOTLINE_TESTS "Build the tests" ON)
option(HOTLINE_WERROR "Treat compiler warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/bpf.cmake)

add_subdirectory(lib)
add_subdirectory(flamegraph)
add_subdirectory(tools)
add_subdirectory(daemon)
add_subdirectory(packaging)

if(HOTLINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
