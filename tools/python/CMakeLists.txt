# Lays the package out as pip would, so that PYTHONPATH alone lets Numba find its entry point.
# That folder comes before the user's site-packages, so nothing else may go into it.

file(STRINGS dist-info/METADATA version REGEX "^Version: ")
if(NOT version STREQUAL "Version: ${PROJECT_VERSION}")
  message(FATAL_ERROR "tools/python/dist-info/METADATA must say 'Version: ${PROJECT_VERSION}'")
endif()

set(folder share/hotline/python)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  hotline/*.py hotline/py.typed dist-info/*)
foreach(file IN LISTS files)
  string(REGEX REPLACE "^dist-info" hotline-${PROJECT_VERSION}.dist-info copy ${file})
  configure_file(${file} ${PROJECT_BINARY_DIR}/${folder}/${copy} COPYONLY)
  cmake_path(GET copy PARENT_PATH parent)
  install(FILES ${file} DESTINATION ${folder}/${parent})
endforeach()
