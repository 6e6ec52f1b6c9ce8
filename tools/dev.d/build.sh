# shellcheck shell=bash
## build [TARGET...]   Build, optimised, into build/bin.

# What the programs link, on every architecture.
library_packages=(
  libabsl-dev
  libboost-program-options-dev
  libbpf-dev
  libdeflate-dev
  libdw-dev
  libexpected-dev
  libfmt-dev
  libiberty-dev
  liblzma-dev
  libncurses-dev
  libprotozero-dev
  libre2-dev
  libspdlog-dev
  libzstd-dev
  nlohmann-json3-dev
  zlib1g-dev
)

build_packages=(
  "${library_packages[@]}"
  ca-certificates
  ccache
  clang-14
  cmake
  g++
  libbz2-dev
  libcereal-dev
  libgmock-dev
  libgtest-dev
  libzydis-dev
  ninja-build
  pkg-config
  python3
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

# is_static FOLDER
is_static() { grep -q '^HOTLINE_STATIC:BOOL=ON' "$1/CMakeCache.txt"; }

# The build is static wherever it can be, so that the tests run the programs that are released.
dev_build() {
  configure build
  install_archives
  if has_archives && ! is_static build; then
    configure build -DHOTLINE_STATIC=ON -DCMAKE_LIBRARY_PATH="$cache/archives"
  fi
  compile build "$@"
}
