# Everything comes from the distribution; `tools/dev build` installs it on Debian.

find_package(absl REQUIRED)
find_package(Boost REQUIRED COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_package(ZLIB REQUIRED)
find_library(libiberty iberty REQUIRED)

# aarch64's instructions are regular enough to decode without one.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  find_package(zydis REQUIRED)
  set(instruction_decoder Zydis::Zydis)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(decompressors REQUIRED IMPORTED_TARGET libdeflate liblzma libzstd)
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf>=1.1)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
