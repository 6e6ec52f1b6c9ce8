# shellcheck shell=bash
## capture [NAME...]   Make the captured runs of the replay tests anew, by default all of them.
## coverage   The lines of lib/recorder and lib/attribution that the replay tests run; 80% must.

# capture_command NAME: sets `command` to how that capture is sampled, and to its workload.
capture_command() {
  # fake_jit puts its code at 0x200000000.
  local jit=(cpu ./fake_jit anonymous 1) first=(early 0 0.12) second=(late 0 0.12)
  local child=(fork early 64 0.12)
  case $1 in
    execs) command=(cpu /usr/bin/setarch --addr-no-randomize ./first ./second ./second) ;;
    family) command=(wall ./family ./second ./liblate.so) ;;
    python) command=(wall /usr/bin/python3 -I -S job.py) ;;
    pool) command=(cpu ./pool) ;;
    short_regions) command=(cpu ./regions 400000 1) ;;
    perf_map) command=("${jit[@]}" write $'200000000 40 old\n' "${first[@]}"
      write $'200000000 40 new\n' "${second[@]}" write $'200000040 40 inherited\n' "${child[@]}") ;;
    jitdump) command=("${jit[@]}" dump 0 64 old "${first[@]}"
      dump 0 64 new "${second[@]}" dump 64 64 inherited "${child[@]}") ;;
    gdb_list) command=("${jit[@]}" register 0 old "${first[@]}"
      unregister register 0 new "${second[@]}" register 64 inherited "${child[@]}") ;;
    pieces) command=("${jit[@]}" write '200000000 40 whole' late 0 0.12 write $'_line\n'
      half-dump 64 whole_record) ;;
    *) say "there is no capture called $1" && return 1 ;;
  esac
}

# build_captured_workloads FOLDER: builds them as if in /tmp/job, where they run.
build_captured_workloads() {
  (
    local workloads=$PWD/tests/workloads
    rm -rf "$1" && mkdir -p "$1" && cd "$1" || exit
    cp "$workloads"/{workload.h,replay/*,jit/fake_jit.c,pools/regions.c,sampling/named_loop.c} .
    install -D {"$workloads",.}/jit/fake_jit_object.h
    local cc=(gcc -O2 -g1 -I. "-ffile-prefix-map=$PWD=/tmp/job")
    "${cc[@]}" -o family family.c
    "${cc[@]}" -o fake_jit fake_jit.c
    "${cc[@]}" -o pool pool.c -fopenmp
    "${cc[@]}" -o regions regions.c -fopenmp
    "${cc[@]}" -o first named_loop.c -DSECONDS=0.12 -DNAME=first -no-pie
    "${cc[@]}" -o second named_loop.c -DSECONDS=0.12 -DNAME=second -no-pie
    "${cc[@]}" -o liblate.so named_loop.c -DSECONDS=0.12 -DNAME=late -shared -fPIC
  )
}

dev_capture() {
  local name command names=("$@") work=build/tests/replay captures
  captures=tests/replay/captures/$(uname -m)
  (($#)) || names=(execs family python pool short_regions perf_map jitdump gdb_list pieces)
  dev_build capture_run
  build_captured_workloads "$work/job"
  mkdir -p "$captures"
  for name in "${names[@]}"; do
    capture_command "$name"
    # In namespaces of its own, a run learns nothing of this machine, and leaves nothing behind.
    # shellcheck disable=SC2016
    unshare --map-root-user --mount --pid --fork --mount-proc sh -ec '
      exec 3<"$1/capture_run" 4>"$1/new.capture"
      mount -t tmpfs none /tmp && cp -r "$1/job" /tmp && cd /tmp/job && shift
      exec env -i PWD=/tmp/job GOMP_SPINCOUNT=1000 /proc/self/fd/3 /proc/self/fd/4 "$@"
    ' sh "$work" "${command[@]}"
    mv "$work/new.capture" "$captures/$name.capture"
  done
  du -h --total "$captures"/*
}

# Prints the share of lines that ran, for each file and in all, from gcov's JSON for each unit.
# shellcheck disable=SC2016
coverage_report='
  [inputs.files[] | (.file | capture("(?<name>lib/(recorder|attribution)/.*(?<!cxx)$)").name) as $file
    | .lines[] | {$file, line_number, count}]
  | group_by(.file, .line_number) | map({file: .[0].file, ran: any(.count > 0)})
  | def share: 100 * (map(select(.ran)) | length) / length;
    (group_by(.file)[] | "\(share | floor)%\t\(length) lines\t\(.[0].file)"),
    "\(share | floor)%\t\(length) lines\tin all",
    if share < 80 then error("the replay tests must run 80% of these lines") else empty end'

dev_coverage() {
  local work=build/tests/replay
  debian_packages jq
  dev_build replay_coverage
  # The tests give up root, so they write their counts where anyone may.
  local counts
  counts=$(mktemp -d) && chmod 777 "$counts"
  GCOV_PREFIX=$counts GCOV_PREFIX_STRIP=99 "$work/replay_coverage" --gtest_brief=1
  find "$work" -name '*.gcno' -exec cp {} "$counts" ';'
  gcov --json-format --stdout "$counts"/*.gcda >"$work/coverage.json"
  rm -r "$counts"
  jq --null-input --raw-output "$coverage_report" "$work/coverage.json"
}
