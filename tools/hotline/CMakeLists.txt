hotline_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(hotline ${sources})
target_link_libraries(hotline PRIVATE
  Boost::program_options
  hotline::control
  hotline::flamegraph
  hotline::profile
  hotline::recorder
  hotline::report
  PkgConfig::ncurses
)
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS HOTLINE_VERSION="${PROJECT_VERSION}")
install(TARGETS hotline)
