add_subdirectory(hotline)
add_subdirectory(python)
