if(HOTLINE_SANITIZER STREQUAL "thread")
  add_library(tsan_forks OBJECT support/tsan_forks.cpp)
  target_link_libraries(sampling_test PRIVATE tsan_forks)
endif()

# The sampler's thread must keep up with its rings.
set_tests_properties(sampling PROPERTIES RUN_SERIAL TRUE)
