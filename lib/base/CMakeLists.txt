hotline_library(base LINKS absl::flat_hash_map absl::flat_hash_set fmt::fmt tl::expected)
target_link_libraries(hotline_base PRIVATE absl::strings)
target_include_directories(hotline_base PUBLIC ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR})
