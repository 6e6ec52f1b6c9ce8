# shellcheck shell=bash
## lint [PART...]   Linters: format, folders, tidy[=TARGET], aarch64, python, javascript, shell.
## format   Format the C and C++ sources in place.

# project_files PATTERN...: tracked or new, not ignored.
project_files() {
  local file
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    [[ ! -f $file ]] || echo "$file"
  done
}

clang_format() {
  debian_packages git clang-format-19
  project_files '*.cpp' '*.c' '*.h' | xargs clang-format-19 "$@"
}

lint_format() { clang_format --dry-run --Werror; }

lint_folders() {
  debian_packages git python3
  project_files | /usr/bin/python3 tools/lint/check_folders.py
}

# Each target is checked as one unit: parsing the libraries' headers is most of clang-tidy's time.
lint_tidy() {
  debian_packages clang-tidy-19
  configure build/lint -DHOTLINE_LINT=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
  compile build/lint generated
  # The largest units start first, so that the cores finish together.
  grep -oP '"file": "\K[^"]+' build/lint/compile_commands.json | grep -E "${1:-.}" |
    xargs -rd '\n' ls -S | xargs -rd '\n' -n 1 -P "$(nproc)" clang-tidy-19 -p build/lint --quiet
}

# The build leaves out the aarch64 folders on other processors. They need only the C and C++
# libraries' headers for Arm, as those of the other libraries are the same everywhere.
lint_aarch64() {
  debian_packages clang-tidy-19 libstdc++-12-dev-arm64-cross "${build_packages[@]}"
  mkdir -p build/lint
  project_files '*/aarch64/*.cpp' '*/aarch64/*.h' ':!*/bpf/program/*' |
    sed "s|.*|#include \"$PWD/&\"|" >build/lint/aarch64.cpp
  clang-tidy-19 --quiet build/lint/aarch64.cpp -- \
    --target=aarch64-linux-gnu -std=c++20 -I"$PWD" -I"$PWD/lib"
}

# These forms pass when a pattern matches nothing, or when there is nothing to check.
refuse_vacuous_checks() {
  local forms='assert all\(|\.through\(.*\)\.total == 0|\bnot [a-z_.]+\.through\(.*\)\.total\b'
  git grep --untracked -nE "$forms" -- tests/e2e tests/vm ':!tests/e2e/harness' || return 0
  say "write these checks with every(), assert_never() or assert_absent() of tests/e2e/harness"
  return 1
}

lint_python() {
  refuse_vacuous_checks
  debian_packages flake8 mypy
  project_files '*.py' | xargs /usr/bin/python3 -m flake8
  # Numba and IPython come without types, so they are not read.
  /usr/bin/python3 -m mypy --strict --python-version 3.9 --no-site-packages \
    --ignore-missing-imports --cache-dir build/mypy tools/python tools/lint packaging
}

lint_javascript() {
  # Other builds of Node.js bring their own npm, and conflict with Debian's.
  command -v npm >/dev/null || debian_packages nodejs npm
  (
    cd flamegraph/page || exit
    [[ node_modules/.package-lock.json -nt package-lock.json ]] ||
      npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
    node_modules/.bin/eslint
    node_modules/.bin/tsc
  )
}

lint_shell() {
  debian_packages shellcheck
  # The parts of tools/dev share variables, which shellcheck sees when it reads them as one.
  cat tools/dev tools/dev.d/*.sh | shellcheck -
  project_files .ci/run 'packaging/debian/p*' packaging/slurm-task-prolog '*.sh' ':!tools/dev.d' |
    xargs shellcheck
}

dev_lint() {
  local part parts=(format folders python javascript shell tidy aarch64)
  (($# == 0)) || parts=("$@")
  for part in "${parts[@]}"; do
    say "lint: $part"
    if [[ $part == *=* ]]; then "lint_${part%%=*}" "${part#*=}"; else "lint_$part"; fi
  done
}

dev_format() { clang_format -i; }
