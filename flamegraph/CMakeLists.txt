hotline_library(flamegraph USES profile)

# Each script comes after those that it imports.
set(scripts dom.js profile.js view.js layout.js state.js tooltip.js chart.js toolbar.js main.js)
list(TRANSFORM scripts PREPEND page/)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_custom_command(
  OUTPUT ${generated}/page_assets.h
  COMMAND ${CMAKE_COMMAND} "-Dscripts=${scripts}" -Dstyle=page/style.css
          -Doutput=${generated}/page_assets.h -P embed.cmake
  DEPENDS embed.cmake page/style.css ${scripts}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
add_custom_target(flamegraph_page DEPENDS ${generated}/page_assets.h)
add_dependencies(generated flamegraph_page)
add_dependencies(hotline_flamegraph flamegraph_page)
target_include_directories(hotline_flamegraph PRIVATE ${generated})
