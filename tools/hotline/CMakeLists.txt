hotline_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
hotline_program(hotline ${sources})
target_link_libraries(hotline PRIVATE
  hotline::cli
  hotline::control
  hotline::flamegraph
  hotline::profile
  hotline::recorder
  hotline::report
  PkgConfig::ncurses
)
target_compile_definitions(hotline PRIVATE HOTLINE_VERSION="${PROJECT_VERSION}")
install(TARGETS hotline)
