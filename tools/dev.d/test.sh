# shellcheck shell=bash
## test [PYTEST ARG...]   Unit tests, and end-to-end tests on one version of each runtime.
## test-full [PYTEST ARG...]   Also every runtime version, the sanitizers, systemd and Slurm.

test_packages=(
  binutils
  bpftool
  chromium
  chromium-driver
  cython3
  dwz
  gdb
  gfortran
  golang-go
  groff-base
  libc6-dbg
  libdevel-nytprof-perl
  libomp-14-dev
  libssl-dev
  lld
  llvm-14
  nodejs
  openmpi-bin
  python3-dev
  python3-numba
  python3-pytest
  python3-selenium
  r-base-core
  tmux
  xz-utils
)

install_test_runtimes() {
  debian_packages "${test_packages[@]}"
  conda_environment numba python=3.13 numba numpy 'libblas=*=*openblas' cython setuptools \
    ipython ipykernel pip tbb scipy greenlet
  conda_environment julia julia=1.12
}

# Its command-line tool, which needs a newer Node.js than Debian's.
install_firefox_profiler() {
  conda_environment node nodejs=24
  [[ -d $cache/node && ! -e $cache/node/bin/profiler-cli ]] || return 0
  PATH=$cache/node/bin:$PATH npm install --global --prefix "$cache/node" --ignore-scripts \
    --loglevel=error @firefox-devtools/profiler-cli@0.10.0
}

install_memory_peers() { conda_environment memory-peers python=3.11 numpy memray scalene=1.5; }

install_every_runtime() {
  install_test_runtimes
  install_container
  install_release_tools
  install_old_system
  install_science_libraries
  install_firefox_profiler
  debian_packages libopenmpi-dev python3-mpi4py
  debian_packages firefox-esr
  conda_environment geckodriver geckodriver
  conda_environment jupyter python=3.13 jupyterlab
  install_memory_peers
  conda_environment julia1.10 julia=1.10
  local version
  for version in 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do
    conda_environment "python$version" "python=$version"
  done
  conda_environment python3.14t python=3.14 python-freethreading
}

# install_release COMMIT: builds an earlier release from the history, into $cache/release-COMMIT.
install_release() {
  local prefix=$cache/release-$1 tree
  [[ -x $prefix/bin/hotline ]] && return
  if ! git cat-file -e "$1" 2>/dev/null; then
    say "commit $1 is not in this checkout, so the tests against that release will be skipped"
    return
  fi
  say "building the release of commit $1"
  debian_packages libsystemd-dev
  tree=$(mktemp -d)
  git archive "$1" | tar -x -C "$tree"
  (cd "$tree" && configure build -DHOTLINE_TESTS=OFF -DHOTLINE_WERROR=OFF && compile build)
  cmake --install "$tree/build" --prefix "$prefix" >/dev/null
  rm -rf "$tree"
}

run_tests() {
  dev_build all
  ctest --test-dir build --output-on-failure --parallel "$(nproc)"
  /usr/bin/python3 -m pytest "$@"
}

dev_test() {
  install_test_runtimes
  run_tests "$@"
}

dev_test_full() {
  install_every_runtime
  install_release e21fae9
  run_tests -m '' "$@"
  dev_test_vm releases
  dev_coverage
  dev_sanitize
}
