"""Every thread and child is sampled once, under its own names."""

import os
import re
import time
from pathlib import Path

import pytest

from harness import ORDINARY_USER, need, need_root
from harness.daemon import wait_until
from harness.machine import stolen_seconds


@pytest.fixture
def threads(workspace):
    return workspace.compile("sampling/threads.c")


def named_loop(workspace, name, seconds):
    """Programs built this way have different functions at the same addresses."""
    flags = ["-O2", "-no-pie", f"-DNAME={name}", f"-DSECONDS={seconds}"]
    return workspace.compile("sampling/named_loop.c", flags=flags, output=name)


def uncovered_share(recording):
    return float(re.search(r"([\d.]+)% not covered", recording.stderr)[1])


def assert_is_covered(recording, cpu_seconds, stolen_before):
    """Stolen time is excused only so far that the faults of these tests, at 75% or more, show."""
    stolen_share = 100 * (stolen_seconds() - stolen_before) / cpu_seconds
    assert uncovered_share(recording) < 20 + min(stolen_share, 35)


def test_threads_from_before_and_after_the_attach_have_like_shares(profiler, threads):
    stacks = profiler.attach(threads, "before-and-after").stacks
    stacks.assert_split({f"^{age}{i} ": 12.5 for age in ("early", "late") for i in range(4)}, 4)


def test_a_program_that_is_started_on_another_cpu_has_its_own_names(user, workspace):
    cpus = sorted(os.sched_getaffinity(0))
    need(len(cpus) > 1, "two CPUs")
    program = named_loop(workspace, "moved", 1)
    recording = user.launch("taskset", "-c", cpus[1], program,
                            preexec_fn=lambda: os.sched_setaffinity(0, cpus[:1]))
    assert recording.stacks.through("^moved$", "^main ", "^moved ").total > 700, recording.stacks


def record_crowd(hotline, threads, size, limits, *command):
    """Returns the hotline that attaches to that many threads under the shell's `limits`."""
    target = hotline.start(threads, "crowd", size, *command)
    recorder = hotline.spawn(["sh", "-c", f'{limits}; exec "$@"', "sh", hotline.binary, "record",
                              "-F", 999, "-o", "out.folded", "-p", target.pid])
    recorder.said_first = recorder.stderr.readline()
    target.go()
    return recorder


@pytest.mark.limit
def test_600_threads_beyond_both_limits_get_an_error_that_names_them(hotline, threads):
    hotline.become(ORDINARY_USER)
    recorder = record_crowd(hotline, threads, 600, "ulimit -n 1024; ulimit -l 64")
    need(os.cpu_count() in range(2, 20), "2 to 19 CPUs, whose allowance 600 rings exceed")
    assert recorder.wait() == 1
    assert "ulimit -n 1024" in recorder.said_first and "ulimit -l 64" in recorder.said_first


@pytest.mark.limit
def test_600_threads_within_few_descriptors_get_a_ring_each(hotline, threads):
    need_root()
    need(os.cpu_count() > 1, "two CPUs")
    recording = hotline.end_attach(record_crowd(hotline, threads, 600, "ulimit -n 1024"))
    assert "a moment late" in recording.stderr
    assert recording.stacks.through("^early0 ").total == pytest.approx(200, rel=0.25)
    assert 20 < recording.stacks.through("^late0 ").total < 250


def test_the_descendants_of_600_threads_have_their_own_names(hotline, workspace, threads):
    need_root()
    need(os.cpu_count() > 1, "two CPUs")
    first, second = named_loop(workspace, "first", 1.5), named_loop(workspace, "second", 0.5)
    recording = hotline.end_attach(
        record_crowd(hotline, threads, 600, "ulimit -n 1024", f"{first} | {second}; exec {second}"))
    assert "a moment late" in recording.stderr
    recording.stacks.assert_split({("^first$", r"^first \("): 60, ("^second$", r"^second \("): 40})


def test_the_descendants_of_600_threads_leave_no_counters_open(hotline, threads):
    need_root()
    need(os.cpu_count() > 1, "two CPUs")
    pipelines = "for i in $(seq 40); do sh -c 'sleep 0.05 | sleep 0.05'; done; touch done; read go"
    recorder = record_crowd(hotline, threads, 600, "ulimit -n 1024", pipelines)
    wait_until((hotline.workspace / "done").exists, "the last pipeline")
    descriptors = Path(f"/proc/{recorder.pid}/fd")
    wait_until(lambda: 600 < len(os.listdir(descriptors)) < 660, "the counters to be closed")


def test_200_brief_children_have_their_own_names(profiler, workspace, threads):
    programs = [named_loop(workspace, name, 0.02) for name in ("first", "second")]
    stacks = profiler.attach(threads, "children", 1, 200, *programs).stacks
    stacks.assert_split({("^first$", r"^first \("): 50, ("^second$", r"^second \("): 50})
    stacks.assert_never("^first$", "^second ")
    stacks.assert_never("^second$", "^first ")
    assert stacks.share(r"^main ", r"^(first|second) \(") > 85


def test_recording_goes_on_after_the_main_thread_has_exited(profiler, threads):
    launched = profiler.launch(threads, "outlive-main")
    attached = profiler.attach(threads, "outlive-main", "wait")
    for recording in launched, attached:
        assert recording.stacks.through("^survivor ").total == pytest.approx(300, rel=0.25)


def test_a_thread_keeps_its_samples_while_it_starts_brief_ones(profiler, threads):
    one_cpu = min(os.sched_getaffinity(0))  # So that they hand the CPU straight to each other.
    stacks = profiler.launch("taskset", "-c", one_cpu, threads, "spawner").stacks
    assert stacks.through("^spawner ").total > 250


@pytest.fixture
def cgroup(hotline):
    """A new cgroup, and a function that moves a process into it or one beside it."""
    need_root()
    mounts = [Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified")]
    root = next((path for path in mounts if (path / "cgroup.controllers").exists()), None)
    need(root and os.access(root, os.W_OK), "a writable cgroup2 mount")
    made = set()

    def enter(name):
        path = root / f"hotline-test-{os.getpid()}-{name}"
        path.mkdir(exist_ok=True)
        made.add(path)
        return f"echo $$ > {path}/cgroup.procs"

    yield enter
    hotline.close()
    for path in made:
        wait_until(lambda: not (path / "cgroup.procs").read_text(), "an empty cgroup")
        path.rmdir()


def in_shell(first, *command):
    """A workload that runs `first` before the attach, and `command` after it."""
    return "sh", "-c", f"{first}; echo ready; read go; {' '.join(command)}"


def test_the_time_of_threads_shorter_than_a_period_is_reported(hotline, threads):
    hotline.become(ORDINARY_USER)  # Who may not sample a cgroup.
    recording = hotline.launch(threads, "brief", options=["-e", "cpu-clock", "-F", "100"])
    assert uncovered_share(recording) > 50
    assert "than one period" in recording.stderr


def test_brief_threads_count_in_a_cgroup_of_their_own(profiler, threads, cgroup):
    stolen_before = stolen_seconds()
    recording = profiler.attach(*in_shell(cgroup("job"), threads, "brief"), options=["-F", "200"])
    assert recording.stacks.through("^brief ").total > 70  # 100 or more are due.
    assert_is_covered(recording, 0.5, stolen_before)


def test_a_job_whose_children_come_and_go_has_its_cgroup_to_itself(hotline, cgroup):
    churn = "while :; do /bin/true; done &"
    target = hotline.start("sh", "-c", f"{cgroup('job')}; {churn * 4} echo ready; read go")
    for _ in range(5):
        assert "cgroup to itself" in hotline.run("doctor", "-p", target.pid, status=None).stdout


def test_a_stranger_who_joins_the_cgroup_is_not_recorded(profiler, workspace, cgroup):
    stolen_before = stolen_seconds()
    ours, theirs = named_loop(workspace, "ours", 0.2), named_loop(workspace, "theirs", 0.6)
    target = profiler.start(*in_shell(cgroup("job"), ours))
    recorder = profiler.begin_attach(target.pid)
    profiler.spawn(["sh", "-c", f"{cgroup('job')}; exec {theirs}"]).wait()
    target.go()
    recording = profiler.end_attach(recorder)
    assert recording.stacks.total == pytest.approx(200, rel=0.25)
    assert recording.stacks.share("^ours ") > 90
    assert_is_covered(recording, 0.2, stolen_before)


def test_a_process_that_leaves_the_cgroup_is_still_sampled(profiler, workspace, cgroup):
    command = in_shell(cgroup("job"), f"{cgroup('other')};", named_loop(workspace, "moved", 1))
    assert 700 < profiler.attach(*command).stacks.through("^moved ").total < 1200


@pytest.mark.full
def test_the_binary_of_a_child_that_has_ended_is_let_go(hotline, workspace, threads):
    target = hotline.start(threads, "children", 2, 1, named_loop(workspace, "passing", 0.1))
    recorder = hotline.begin_attach(target.pid)
    maps = Path(f"/proc/{recorder.pid}/maps")
    target.go()
    wait_until(lambda: "/passing" in maps.read_text(), "the binary to be opened")
    wait_until(lambda: "/passing" not in maps.read_text(), "the binary to be closed")


@pytest.mark.full
def test_memory_and_descriptors_level_off_over_50000_processes(profiler, threads):
    target = profiler.start(threads, "children", 6, 10_000, "/bin/true")
    recorder = profiler.begin_attach(target.pid)
    used = []
    for _ in range(5):
        target.go()
        target.expect("ready")
        time.sleep(2)
        status = Path(f"/proc/{recorder.pid}/status").read_text()
        used.append((int(re.search(r"RssAnon:\s*(\d+)", status)[1]) // 1024,
                     len(os.listdir(f"/proc/{recorder.pid}/fd"))))
    print(f"megabytes and descriptors after each 10,000: {used}")
    assert used[-1][0] <= used[1][0] + 8
    assert used[-1][1] <= used[1][1] + 8
