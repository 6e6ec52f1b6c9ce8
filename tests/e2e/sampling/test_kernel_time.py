"""An ordinary user cannot sample in the kernel, and still sees which lines spend time there."""

import json
import os
import platform
import re
from pathlib import Path

import pytest

from harness import DEBIAN_PYTHON, conda_program, need, need_root, program
from harness.marked_lines import frame_at

KERNEL = r"^\[kernel\]$"
STEPS = ["compute", "long_read", "page_faults"]
RATE = 999


@pytest.fixture
def user(undisturbed_user):
    need(int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) == 2,
         "a kernel that hides its own time from users")
    return undisturbed_user


def python_turns(hotline, seconds, *steps, options=()):
    script = hotline.workspace.copy("kernel/turns.py")
    return hotline.launch(DEBIAN_PYTHON, script, seconds, *steps, options=options)


def assert_steps_have_their_shares(recording):
    """Of all the samples, by the workload's own timers."""
    spent = json.loads(recording.stdout)
    whole, kernel = spent.pop("all"), spent.pop("kernel")
    assert recording.stacks.total / RATE == pytest.approx(whole, rel=0.1)
    # The timer counts ticks, so its own standard error is over 1% of the whole.
    assert recording.stacks.through(KERNEL).total / RATE == pytest.approx(kernel, abs=0.05 * whole)
    shares = {step: (round(recording.stacks.share(f"^{step} "), 1), round(100 * time / whole, 1))
              for step, time in spent.items()}
    print(f"sampled and timed shares: {shares}")
    for step in STEPS:
        sampled, timed = shares[step]
        assert sampled == pytest.approx(timed, abs=5), f"{shares}\n{recording.stacks}"


def assert_kernel_is_where_it_was_entered(stacks):
    assert stacks.through(KERNEL).share("^compute ") < 5, stacks
    assert stacks.through("^long_read ").share(KERNEL) > 90, stacks
    assert stacks.through(KERNEL).total == stacks.ending_in(KERNEL).total


def test_python_steps_that_take_turns_get_their_shares(user):
    recording = python_turns(user, 5, *STEPS)
    assert_steps_have_their_shares(recording)
    assert_kernel_is_where_it_was_entered(recording.stacks)
    assert not re.search("sudo|root|in no sample|cannot count", recording.stderr), recording.stderr


def test_native_steps_that_take_turns_get_their_shares(user):
    need(platform.machine() == "x86_64", "return addresses at known places in the stack")
    recording = user.launch(user.workspace.compile("kernel/turns.c"), 5)
    assert_steps_have_their_shares(recording)
    assert_kernel_is_where_it_was_entered(recording.stacks)


@pytest.mark.full
def test_large_temporaries_have_the_time_of_their_page_faults(user):
    recording = user.launch(conda_program("numba"), user.workspace.copy("kernel/temporaries.py"))
    spent = json.loads(recording.stdout)
    recording.stacks.assert_split(
        {f"^{step} ": 100 * time / sum(spent.values()) for step, time in spent.items()})
    assert recording.stacks.through("^temporaries ").share(KERNEL) > 20, recording.stacks


def test_an_ordinary_run_gets_no_notes(user):
    said = python_turns(user, 1.5, "compute").stderr
    assert "hotline: wrote" in said and "note" not in said and "sudo" not in said, said


@pytest.mark.full
def test_a_call_through_a_pointer_is_not_taken_for_the_one_before(user):
    recording = user.launch(user.workspace.compile("kernel/turns.c"), 5, "pointers")
    stacks, spent = recording.stacks, json.loads(recording.stdout)
    for step in ("compute", "page_faults"):
        assert stacks.share(f"^{step} ") == pytest.approx(100 * spent[step] / spent["all"], abs=5)
    assert stacks.share("^main ") > 90, stacks


def test_a_short_system_call_is_not_blamed_on_the_next_line(user):
    kernel = python_turns(user, 1.5, "short_calls").stacks.through(KERNEL)
    in_call = kernel.share(frame_at("short_calls", "kernel/turns.py", "kernel"))
    after_it = kernel.share(frame_at("short_calls", "kernel/turns.py", "user"))
    assert in_call > 50 and after_it < in_call / 4, kernel


def test_threads_keep_their_own_time_in_the_kernel(user):
    recording = python_turns(user, 2, "compute", "long_read&")
    assert_kernel_is_where_it_was_entered(recording.stacks)
    assert recording.stacks.through(KERNEL).share("^long_read ") > 75, recording.stacks


def test_wall_time_counts_nothing_twice(user):
    recording = python_turns(user, 1, "long_read", options=["--wall"])
    on_cpu = recording.stacks.total - recording.stacks.ending_in(r"^\[off-cpu\]$").total
    assert on_cpu / RATE == pytest.approx(json.loads(recording.stdout)["all"], rel=0.1)


def test_threads_too_short_for_a_sample_are_not_taken_for_the_kernel(user):
    recording = user.launch(user.workspace.compile("kernel/short_threads.c"), options=["-F", 20])
    spent = json.loads(recording.stdout)
    assert spent["user"] > 3 * spent["kernel"]
    assert recording.stacks.through(KERNEL).total / 20 <= spent["kernel"] + 0.15
    assert "raise -F" in recording.stderr and "root" not in recording.stderr, recording.stderr


def cpu_seconds_in(workspace, recording):
    """The total of the column `cpu`, as pprof reads it."""
    top = workspace.run(program("go"), "tool", "pprof", "-top", "-sample_index=cpu", "-unit=ms",
                        recording, env={**os.environ, "HOME": str(workspace.path)})
    return float(re.search(r"of ([\d.]+)ms total", top)[1]) / 1000


def test_another_event_comes_with_a_column_of_cpu_time(profiler):
    recording = python_turns(profiler, 1, "page_faults",
                             options=["-e", "page-faults", "-o", "out.pb.gz"])
    assert recording.stacks.share("^page_faults ") > 50 and recording.stacks.share(KERNEL) == 0
    assert cpu_seconds_in(profiler.workspace, "out.pb.gz") == \
        pytest.approx(json.loads(recording.stdout)["all"], rel=0.25)


def test_root_sees_the_kernel_itself(profiler):
    need_root()
    stacks = python_turns(profiler, 0.3, "long_read").stacks
    assert stacks.share("^long_read ", r"_\[k\]$") > 50 and stacks.share(KERNEL) == 0
