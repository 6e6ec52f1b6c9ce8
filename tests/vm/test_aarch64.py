"""An Arm machine with a cycle counter and pointer authentication."""

import json
import re
from dataclasses import replace

import pytest

from guest import AS_USER, Platform, boot
from harness import BUILD, DEBIAN_PYTHON, ROOT, Stacks, program
from harness.machine import CACHE
from native.test_unwinding import assert_only_path
from sampling.test_default_event import assert_default_event

# qemu's own algorithm for signatures is many times faster to emulate than Arm's.
PLATFORM = Platform("arm64", "qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on",
                    "ttyAMA0", CACHE / "arm64", BUILD / "arm64")
WORKLOADS = ROOT / "tests" / "workloads"
# No package's script has run to choose among the BLAS libraries.
NUMBA_PYTHON = f"LD_LIBRARY_PATH=/usr/lib/aarch64-linux-gnu/openblas-pthread {DEBIAN_PYTHON}"
FROM_MAIN = "_start;__libc_start_main;[^;]*;main"  # Its libc has no debug symbols.
PATHS_TO_HOT = {
    "signal": f"{FROM_MAIN};interrupted;faults_at_once;__kernel_rt_sigreturn;handler;hot",
    "noreturn": f"{FROM_MAIN};ends_in_call;never_returns;hot",
    "recursion": f"{FROM_MAIN}(;recurse){{300}};hot",
    "context": "[^;]*;coroutine;hot",
}

each_sampler = pytest.mark.parametrize("sampler", ["perf", "bpf"])


def cross_compile(workspace, output, *sources):
    workspace.run(program("aarch64-linux-gnu-gcc"), *(WORKLOADS / source for source in sources),
                  "-I", WORKLOADS, "-Os", "-g", "-pthread", "-fomit-frame-pointer",
                  "-fno-toplevel-reorder", "-mbranch-protection=pac-ret+leaf", "-o", output)


@pytest.fixture(scope="module")
def guest():
    with boot(PLATFORM) as guest:
        cross_compile(guest.workspace, "leaf_callers", "unwinding/leaf_callers.c")
        cross_compile(guest.workspace, "awkward_stacks", "unwinding/awkward_stacks.c",
                      "unwinding/aarch64/no_cfi.S")
        guest.workspace.copy("python/split.py", "numba/numba_two_callers.py")
        guest.run("grep -qw paca /proc/cpuinfo")
        yield guest


def test_the_default_event_is_cycles(guest):
    cross_compile(guest.workspace, "counts_cycles", "sampling/counts_cycles.c")
    recording = guest.record("default", "-- ./counts_cycles")
    assert assert_default_event(recording) == "cycles"
    assert "lack their outer frames" not in recording.stderr


@pytest.mark.parametrize("name, sampler", [("cycles", "perf"), ("cycles-bpf", "bpf")])
def test_cycles_split_between_callers_without_frame_pointers(guest, name, sampler):
    recording = guest.record(name, f"--sampler {sampler} -F 499 -- ./leaf_callers 3")
    assert "samples of cycles" in recording.stderr
    assert f"with the {sampler} sampler" in recording.stderr
    recording.stacks.assert_split({("main", "heavy", "work"): 75, ("main", "light", "work"): 25})
    assert recording.stacks.through("^work").share("^_start") == 100
    recording.stacks.assert_absent(r"^\$", beside="^work")


def test_cycles_and_instructions_both_arrive(guest):
    guest.run("sysctl kernel.perf_event_paranoid=2")
    guest.record("two-events", "-e cycles,instructions -F 499 -- ./leaf_callers 3", AS_USER)
    profile = f"{PLATFORM.name}-two-events.pb.gz"
    for event in "cycles", "instructions":
        folded = guest.run(f"hotline convert --value {event} -o - {profile}").stdout
        Stacks.parse(folded).assert_split({"^heavy ": 75, "^light ": 25})
    table = guest.run(f"hotline report {profile}").stdout
    print(table)
    assert re.search(r" \d\.\d\d +\S+ work ", table), table


def test_a_users_cycles_give_the_kernel_its_share_of_the_time(guest):
    cross_compile(guest.workspace, "turns", "kernel/turns.c")
    guest.run("sysctl kernel.perf_event_paranoid=2")
    recording = guest.record("kernel-time", "-F 199 -- ./turns 10", AS_USER)
    assert "samples of cycles" in recording.stderr
    spent = json.loads(recording.stdout)
    in_kernel = 100 * spent["kernel"] / spent["all"]
    assert in_kernel > 30
    assert recording.stacks.share(r"^\[kernel\]$") == pytest.approx(in_kernel, abs=5)
    assert recording.stacks.through(r"^\[kernel\]$").share("^compute ") < 5


@each_sampler
def test_assembly_without_cfi_has_its_true_callers(guest, sampler):
    stacks = guest.record(f"assembly-{sampler}",
                          f"--sampler {sampler} -F 499 -- ./awkward_stacks assembly").stacks
    assert_only_path(stacks, "assembly", f"{FROM_MAIN};assembly")
    for callee in ("leaf_in_assembly", "hot"):
        assert_only_path(stacks, callee, f"{FROM_MAIN};assembly;{callee}")


@pytest.mark.parametrize("stack", PATHS_TO_HOT)
def test_awkward_stacks_are_whole(guest, stack):
    stacks = guest.record(stack, f"--sampler perf -F 499 -- ./awkward_stacks {stack}").stacks
    assert_only_path(stacks, "hot", PATHS_TO_HOT[stack])


def test_the_vdso_and_the_plt_are_under_their_caller(guest):
    stacks = guest.record("clock", "-F 1999 -- ./awkward_stacks clock").stacks
    for leaf in (r"\(vdso\)", "^clock_gettime@plt"):
        assert stacks.through(leaf).share("^main", "^reads_clock") == 100, stacks


@each_sampler
def test_python_has_lines(guest, sampler):
    stacks = guest.record(f"python-{sampler}",
                          f"--sampler {sampler} -F 199 -- {DEBIAN_PYTHON} -S split.py").stacks
    heavy, light = (stacks.share(rf"^main \(split\.py:{line}\)", r"^work \(split\.py:\d+\)")
                    for line in (17, 18))
    print(f"under line 17: {heavy:.0f}%; under line 18: {light:.0f}%")
    assert heavy > light > 15 and heavy + light > 70, stacks  # The rest is start-up.


def test_numba_has_named_frames_under_their_callers(guest):
    with guest.running(f"{NUMBA_PYTHON} numba_two_callers.py") as pid:
        for sampler in ("perf", "bpf"):
            stacks = guest.record(f"numba-{sampler}",
                                  f"--sampler {sampler} -F 199 -d 12 -p {pid}").stacks
            stacks.assert_split({(r"^main \(.*py:25\)", r"^heavy .*_\[j\]"): 75,
                                 (r"^main \(.*py:26\)", r"^light .*_\[j\]"): 25})


class TestTwoCpus:
    @pytest.fixture(scope="class")
    def guest(self):
        with boot(replace(PLATFORM, cpus=2)) as guest:
            cross_compile(guest.workspace, "many_threads", "sampling/many_threads.c")
            # Emulated interrupts are so slow that the kernel would lower the highest rate.
            guest.run("sysctl kernel.perf_event_paranoid=2 kernel.perf_cpu_time_max_percent=0")
            yield guest

    @each_sampler
    def test_200_new_threads_lose_no_samples_and_get_their_shares(self, guest, sampler):
        recording = guest.record(f"threads-{sampler}",
                                 f"--sampler {sampler} -F 499 -- ./many_threads",
                                 AS_USER if sampler == "perf" else "")
        assert "samples of cycles" in recording.stderr and " 0.0% lost" in recording.stderr
        assert not re.search("records were lost|throttled|other tools", recording.stderr)
        spent = json.loads(recording.stdout)
        shares = {f"^{name} ": round(100 * time / sum(spent["work"].values()), 1)
                  for name, time in spent["work"].items()}
        print(f"by its own clocks: {shares}")
        recording.stacks.assert_split(shares, tolerance=3)

        raw = guest.workspace.run(program("go"), "tool", "pprof", "-raw",
                                  f"{PLATFORM.name}-threads-{sampler}.pb.gz")
        assert "samples/count cpu/nanoseconds cycles/count" in raw
        seconds = sum(map(int, re.findall(r"^ +\d+ +(\d+) +\d+:", raw, re.M))) / 1e9
        assert seconds == pytest.approx(spent["all"], rel=0.05)
        uncovered = float(re.search(r"([\d.]+)% not covered", recording.stderr)[1])
        if sampler == "perf":
            # Only unfinished last periods may lack a sample. Each thread has one on each CPU.
            assert recording.stacks.total * uncovered / (100 - uncovered) < 200 * 2
        else:
            # Root's periods can also end while the kernel has interrupts off, and give no sample.
            assert uncovered < 8
