# Builds everything under sanitizers, with Clang; `tools/dev sanitize` and `tools/dev fuzz` use it.

if(HOTLINE_SANITIZER STREQUAL "address")
  # With libFuzzer's coverage too, so that one build serves the unit tests and the fuzzers.
  set(sanitizers address,undefined,fuzzer-no-link)
elseif(HOTLINE_SANITIZER STREQUAL "thread")
  set(sanitizers thread)
else()
  message(FATAL_ERROR "HOTLINE_SANITIZER is address or thread, not ${HOTLINE_SANITIZER}")
endif()

add_compile_options(-O1 -gline-tables-only -fsanitize=${sanitizers} -fno-sanitize-recover=all)
add_link_options(-fsanitize=${sanitizers})
