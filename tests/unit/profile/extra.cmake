target_compile_definitions(profile_test PRIVATE PROFILE_FIXTURES="${CMAKE_CURRENT_LIST_DIR}")
