# Small programs that put one library where a benchmark or a test can compare it with a peer.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(symbolize symbolize.cpp)
target_link_libraries(symbolize PRIVATE hotline::code)

add_executable(synthetic_day synthetic_day.cpp)
target_link_libraries(synthetic_day PRIVATE hotline::profile)

add_executable(synthetic_job synthetic_job.cpp)
target_link_libraries(synthetic_job PRIVATE hotline::profile)

add_executable(synthetic_week synthetic_week.cpp)
target_link_libraries(synthetic_week PRIVATE hotline::daemon)

add_executable(walk_stopped walk_stopped.cpp stopped_process.cpp)
target_link_libraries(walk_stopped PRIVATE hotline::unwind hotline::jit)

add_executable(time_unwinders time_unwinders.cpp stopped_process.cpp
  ../unit/unwind/${CMAKE_SYSTEM_PROCESSOR}/registers_in_context.cpp)
target_link_libraries(time_unwinders PRIVATE hotline::unwind hotline::jit)
