# Language, optimisation and warnings for every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Otherwise GCC inlines no function that a shared library could replace, though we build none.
add_compile_options(-fno-semantic-interposition)

# Most of a file's compile time goes to headers, so files are compiled in groups. That takes
# file-local names to be unique within a target.
option(CMAKE_UNITY_BUILD "Compile a target's files in groups" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "Files in a group; 0 for all of a target's")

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
# Only Clang checks that data marked ABSL_GUARDED_BY is used under its lock. See also .clang-tidy.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>)
if(HOTLINE_WERROR)
  add_compile_options(-Werror)
endif()

set(HOTLINE_ARCHITECTURES x86_64 aarch64)
if(NOT CMAKE_SYSTEM_PROCESSOR IN_LIST HOTLINE_ARCHITECTURES)
  message(FATAL_ERROR "Hotline runs on ${HOTLINE_ARCHITECTURES}, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()
