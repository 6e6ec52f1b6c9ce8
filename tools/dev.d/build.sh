# shellcheck shell=bash
## build [TARGET...]   Build, optimised, into build/bin.

build_packages=(
  ca-certificates
  ccache
  clang-14
  cmake
  g++
  libabsl-dev
  libboost-program-options-dev
  libdeflate-dev
  libbpf-dev
  libdw-dev
  libexpected-dev
  libgmock-dev
  libgtest-dev
  libiberty-dev
  libncurses-dev
  libprotozero-dev
  libre2-dev
  libspdlog-dev
  libzstd-dev
  libsystemd-dev
  libzydis-dev
  ninja-build
  nlohmann-json3-dev
  pkg-config
  python3
  zlib1g-dev
)

# configure FOLDER [CMAKE OPTION...]
configure() {
  debian_packages "${build_packages[@]}"
  [[ -f $1/CMakeCache.txt ]] && (($# == 1)) && return
  local generator=(-G Ninja)
  [[ -f $1/CMakeCache.txt ]] && generator=()
  cmake -S . -B "$1" "${generator[@]}" --log-level=WARNING -DHOTLINE_WERROR=ON \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${@:2}"
}

# compile FOLDER [TARGET...]
compile() {
  cmake --build "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"}
}

dev_build() {
  configure build
  compile build "$@"
}
