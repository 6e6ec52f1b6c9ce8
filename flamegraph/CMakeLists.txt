hotline_library(flamegraph USES profile report)
target_link_libraries(hotline_flamegraph PRIVATE absl::strings)

# Each script comes after those that it imports.
set(shared_scripts dom.js profile.js view.js search.js layout.js zoom.js state.js tooltip.js
                   chart.js toolbar.js graph.js)
set(page_scripts ${shared_scripts} main.js)
set(report_scripts activities.js recording.js lines.js verdict.js lanes.js plots.js timeline.js
                   source.js main.js)
list(TRANSFORM report_scripts PREPEND report/)
list(PREPEND report_scripts ${shared_scripts})
set(page_styles style.css)
set(report_styles style.css report/style.css)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)

set(assets ${report_scripts} main.js ${report_styles})
list(TRANSFORM assets PREPEND page/)
add_custom_command(
  OUTPUT ${generated}/page_assets.h
  COMMAND ${CMAKE_COMMAND} "-Dpage_scripts=${page_scripts}" "-Dpage_styles=${page_styles}"
          "-Dreport_scripts=${report_scripts}" "-Dreport_styles=${report_styles}"
          -Doutput=${generated}/page_assets.h -P embed.cmake
  DEPENDS embed.cmake ${assets}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
add_custom_target(flamegraph_page DEPENDS ${generated}/page_assets.h)
add_dependencies(generated flamegraph_page)
add_dependencies(hotline_flamegraph flamegraph_page)
target_include_directories(hotline_flamegraph PRIVATE ${generated})
