hotline_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
list(REMOVE_ITEM sources main.cpp)
add_library(hotline_daemon STATIC ${sources})
add_library(hotline::daemon ALIAS hotline_daemon)
target_link_libraries(hotline_daemon
  PUBLIC hotline::control hotline::recorder
  PRIVATE absl::strings absl::time spdlog::spdlog_header_only)

hotline_program(hotlined main.cpp)
target_link_libraries(hotlined PRIVATE hotline::cli hotline::daemon)
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS HOTLINE_VERSION="${PROJECT_VERSION}")
# Optional, so that a tree in which only `hotline` was built can be installed.
install(TARGETS hotlined OPTIONAL)
