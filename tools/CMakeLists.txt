add_subdirectory(hotline)
