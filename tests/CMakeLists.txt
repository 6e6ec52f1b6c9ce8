find_package(GTest REQUIRED)

add_subdirectory(probes)
add_subdirectory(unit)
add_subdirectory(replay)
add_subdirectory(fuzz)
