# shellcheck shell=bash
## sanitize   The unit tests under ASan and UBSan, and those with threads under TSan.
## fuzz [SECONDS] [TARGET...]   Run each fuzz target under ASan and UBSan, by default for 300 s of CPU time.

# Clang 14 cannot compile libstdc++ 12's ranges.
sanitizer_packages=(
  clang-19
  libclang-rt-19-dev
  llvm-19
)

# build_sanitized address|thread [TARGET...]
build_sanitized() {
  debian_packages "${sanitizer_packages[@]}"
  configure "build/$1" -DHOTLINE_SANITIZER="$1" -DHOTLINE_WERROR=OFF \
    -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19
  compile "build/$1" "${@:2}"
}

dev_sanitize() {
  local programs
  mapfile -t programs < <(find tests/unit -name '*_test.cpp' | cut -d/ -f3 | sort -u)
  build_sanitized address fuzz_inputs_test replay_test "${programs[@]/%/_test}"
  UBSAN_OPTIONS=print_stacktrace=1 \
    ctest --test-dir build/address --output-on-failure --parallel "$(nproc)"
  # Only the sampler starts a thread.
  build_sanitized thread sampling_test
  ctest --test-dir build/thread --output-on-failure --tests-regex '^sampling$'
}

# fuzzing_progress LOG
fuzzing_progress() {
  awk '$3 == "cov:" { edges = $4 } /^stat::number_of_executed_units/ { inputs = $2 }
    END { print inputs " inputs, " edges " edges" }' "$1"
}

dev_fuzz() {
  local seconds=300 fuzzer=build/address/tests/fuzz/fuzzer work=build/fuzz
  if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
    seconds=$1
    shift
  fi
  build_sanitized address fuzzer
  mkdir -p "$work/corpus"
  "$fuzzer" --write-seeds="$work/corpus"

  local name names=("$@") status=0
  (($#)) || mapfile -t names < <(basename -a "$work"/corpus/*)
  for name in "${names[@]}"; do
    if UBSAN_OPTIONS=print_stacktrace=1 "$fuzzer" --target="$name" --cpu-seconds="$seconds" \
      -timeout=40 -print_final_stats=1 -artifact_prefix="$work/$name-" \
      "$work/corpus/$name" 2>"$work/$name.log"; then
      say "fuzz $name: no fault in $seconds s of CPU time; $(fuzzing_progress "$work/$name.log")"
    else
      tail -n 60 "$work/$name.log" >&2
      say "fuzz $name: failed; see $work/$name.log"
      status=1
    fi
  done
  return "$status"
}
