# shellcheck shell=bash
## bench [NAME...]   Measure Hotline beside its peers; NAME is a script in tests/bench.

bench_packages=(
  linux-perf
  llvm
  time
)

dev_bench() {
  install_test_runtimes
  debian_packages "${bench_packages[@]}"
  conda_environment peers python=3.11 py-spy pyinstrument samply
  conda_environment austin 'austin>=3.7'  # It is built for another Python.
  install_memory_peers
  debian_packages cpio
  prepare_x86_64_guest
  dev_build all
  local name names=("$@")
  (($#)) || mapfile -t names < <(basename -s .py tests/bench/*.py | grep -vx measure)
  for name in "${names[@]}"; do
    say "bench: $name"
    /usr/bin/python3 "tests/bench/$name.py"
  done
}
