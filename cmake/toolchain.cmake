# Language, optimisation and warnings for every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The build tree is laid out like the installed one, so programs find their data in either.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Without a build type: optimised, with line tables, so that Hotline can profile itself.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2 -g1 -DNDEBUG)
endif()

# We parse untrusted bytes, so the standard library's bounds checks stay on in every build.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(
  -Wall -Wextra -Wconversion -Wno-sign-conversion -Wshadow -Wno-missing-field-initializers
  -fstack-protector-strong -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
if(HOTLINE_WERROR)
  add_compile_options(-Werror)
endif()

set(HOTLINE_ARCHITECTURES x86_64 aarch64)
if(NOT CMAKE_SYSTEM_PROCESSOR IN_LIST HOTLINE_ARCHITECTURES)
  message(FATAL_ERROR "Hotline runs on ${HOTLINE_ARCHITECTURES}, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()
