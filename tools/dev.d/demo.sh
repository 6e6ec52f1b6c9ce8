# shellcheck shell=bash
## demo   Profile examples/fit.py, and print which of its lines make Numba's library code hot.

dev_demo() {
  debian_packages python3-numba
  dev_build hotline
  local out=$PWD/build/demo hotline=$PWD/build/bin/hotline
  mkdir -p "$out"
  say "profiling examples/fit.py"
  (cd examples && "$hotline" record -o "$out/fit.pb.gz" -o "$out/fit.svg" -- /usr/bin/python3 fit.py)
  echo
  say "hotline callers arraymath build/demo/fit.pb.gz"
  "$hotline" callers arraymath "$out/fit.pb.gz"
  echo
  say "open build/demo/fit.svg in a browser for the flame graph"
}
