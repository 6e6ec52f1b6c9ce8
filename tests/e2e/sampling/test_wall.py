"""With --wall, sleep counts under the stack that slept, in the same unit as running."""

import re
import time

import pytest

from harness import DEBIAN_PYTHON, ORDINARY_USER, conda_program, need_root

WALL = ["--wall"]
OFF_CPU = r"^\[off-cpu\]$"


@pytest.fixture
def sleeper(workspace):
    return workspace.compile("sampling/sleeper.c")


def located_sleep(stacks):
    """A busy machine stretches brief sleeps by waits for a CPU, during which no stack is read."""
    return stacks.through(OFF_CPU).where(lambda frames: "[truncated]" not in frames)


def excused_seconds(recording):
    """The workload's stolen time, up to half of its computing, so that losing all of that fails."""
    return min(float(recording.stdout), 0.4)


def sleep_share(recording):
    """The true one and its tolerance: 60 and 5, unless the host has taken time from computing.

    Only short stretches of such time have samples, so the truth lies between all and none of it.
    """
    doubt = (100 * 1.2 / (2 - excused_seconds(recording)) - 60) / 2
    return 60 + doubt, 5 + doubt


def assert_sixty_forty(recording):
    asleep, tolerance = sleep_share(recording)
    recording.stacks.assert_split({("^main ", "^nap ", "nanosleep", OFF_CPU): asleep,
                                   ("^main ", "^compute "): 100 - asleep}, tolerance)


def test_sleeping_60_and_computing_40_percent(profiler, sleeper):
    recording = profiler.launch(sleeper, "naps", 0.03, options=WALL)
    assert_sixty_forty(recording)
    assert 1800 - 1000 * excused_seconds(recording) <= recording.stacks.total <= 2200


def test_the_same_beside_threads_that_switch_too_often_to_record(profiler, sleeper):
    recording = profiler.launch(sleeper, "both", 0.03, options=WALL)
    assert_sixty_forty(recording)
    assert recording.stacks.through("^p[io]ng ").total > 100


def test_an_ordinary_user_sees_the_same(hotline, sleeper):
    hotline.become(ORDINARY_USER)
    assert_sixty_forty(hotline.launch(sleeper, "naps", 0.03, options=WALL))


def test_brief_naps_keep_their_total_and_with_bpf_their_stack(profiler, sleeper):
    recording = profiler.launch(sleeper, "naps", 0.0001, options=WALL)
    stacks = recording.stacks
    asleep, tolerance = sleep_share(recording)
    assert stacks.share(OFF_CPU) == pytest.approx(asleep, abs=tolerance)
    stacks.assert_never("^compute ", OFF_CPU)
    if profiler.sampler == "bpf":
        assert located_sleep(stacks).share("^nap ") > 95


@pytest.mark.full
def test_an_ordinary_user_gets_the_caller_of_brief_naps(hotline, sleeper):
    hotline.drop_root()
    sleep = hotline.launch(sleeper, "naps", 0.0001, options=WALL).stacks.through(OFF_CPU)
    placed = sleep.share("^main ", "^nap ")
    print(f"{placed:.1f}% of {sleep.total} samples of sleep have their caller")
    assert sleep.total > 1000 and placed >= 90, sleep


def test_an_idle_thread_of_blas_leaves_nothing_uncovered(hotline):
    hotline.drop_root()
    recording = hotline.launch(conda_program("numba"), "-c", "import numpy, time; time.sleep(1)",
                               options=WALL, env={"OPENBLAS_NUM_THREADS": "2"})
    assert float(re.search(r"([\d.]+)% not covered", recording.stderr)[1]) < 10, recording.stderr
    assert "in no sample" not in recording.stderr
    assert recording.stacks.through(r"^<module> \(<string>:1\)", OFF_CPU).total > 900


def test_without_wall_sleep_does_not_count(profiler, sleeper):
    profiler.launch(sleeper, "naps", 0.001).stacks.assert_absent(OFF_CPU, beside="^compute ")


def test_a_sleep_that_began_before_the_attach_and_outlasts_the_recording(profiler):
    script = "import sys\ndef wait(): sys.stdin.read()\nprint('ready', flush=True)\nwait()"
    target = profiler.start(DEBIAN_PYTHON, "-c", script)
    began = time.monotonic()
    stacks = profiler.end_attach(profiler.begin_attach(target.pid, [*WALL, "-d", "1"])).stacks
    assert 950 < stacks.total < 1000 * (time.monotonic() - began)
    assert stacks.share(r"^<module> \(<string>:4\)", r"^wait \(<string>:2\)", OFF_CPU) > 90


def test_bpf_samples_a_ping_pong_without_loss(hotline, sleeper):
    need_root()
    recording = hotline.launch(sleeper, "ping-pong", 20_000, options=[*WALL, "--sampler", "bpf"])
    assert " 0.0% lost" in recording.stderr
    assert located_sleep(recording.stacks).share("^p[io]ng ", r"read \(libc") > 80
