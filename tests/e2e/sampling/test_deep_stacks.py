"""Stacks that are deeper than the kernel's copy are completed, and never with a wrong caller."""

import os
import resource

import pytest

from harness import conda_program, need

TRUNCATED = r"^\[truncated\]$"


def record_depth(profiler, depth, seconds):
    program = profiler.workspace.compile("unwinding/deep_stack.c")
    stacks = profiler.launch(program, depth, seconds).stacks.through("^bottom ")
    assert stacks.total > 1000 * seconds, stacks
    return stacks


def test_a_stack_within_the_copy_is_always_whole(user):
    depth = {"perf": 50, "bpf": 450}[user.sampler]
    assert record_depth(user, depth, 0.1).share("^top ", *["^descend "] * depth) == 100


def test_the_rest_of_any_threads_stack_is_read_later(user):
    depth = {"perf": 450, "bpf": 900}[user.sampler]
    assert record_depth(user, depth, 0.7).share("^top ", *["^descend "] * depth) > 70


@pytest.mark.limit
def test_a_stack_past_the_limit_keeps_its_inner_frames(user):
    depth, kept = {"perf": (1200, 50), "bpf": (1700, 450)}[user.sampler]
    assert record_depth(user, depth, 0.1).share(TRUNCATED, *["^descend "] * kept) == 100


@pytest.mark.parametrize("turn", [
    0.0003, 0.1, *(pytest.param(turn, marks=pytest.mark.full) for turn in [0.003, 0.02])])
def test_callers_that_take_turns_are_not_confused(hotline, turn):
    hotline.sampler = "perf"
    hotline.drop_root()
    program = hotline.workspace.compile("unwinding/deep_callers.c")
    stacks = hotline.launch(program, turn).stacks.through("^large_frame ", "_leaf ")
    assert stacks.total > 1000, stacks
    assert (stacks.share("^first_caller ", "^second_leaf ")
            + stacks.share("^second_caller ", "^first_leaf ")) < 1, stacks
    if turn == 0.1:
        assert stacks.share("^main ", "_caller ") > 80, stacks


@pytest.mark.parametrize("rate, is_crowded, turn, is_whole", [
    (199, True, 0.0001, True), (2999, False, 0.0001, True), (2999, True, 0.1, True),
    (2999, True, 0.0001, False)])
def test_copies_are_short_only_at_a_high_rate_on_crowded_cpus(hotline, rate, is_crowded, turn,
                                                              is_whole):
    hotline.sampler = "perf"
    hotline.drop_root()
    program = hotline.workspace.compile("unwinding/deep_callers.c", flags=["-O2", "-DFRAME_KB=40"])
    target = hotline.start(program, turn, os.cpu_count() if is_crowded else 0)
    recorder = hotline.begin_attach(
        target.pid, ["-F", rate],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (64 << 10, 64 << 10)))
    target.go()
    recording = hotline.end_attach(recorder)
    stacks = recording.stacks.through("^large_frame ", "_leaf ")
    assert stacks.total > rate, stacks
    assert (stacks.share("^first_caller ", "^second_leaf ")
            + stacks.share("^second_caller ", "^first_leaf ")) < 1, stacks
    if is_whole:
        assert stacks.share("^main ", "_caller ") > 80, stacks
    else:
        assert "copies only 16 KiB of stack. Lower -F" in recording.stderr


def test_threaded_blas_is_whole(user):
    need(len(os.sched_getaffinity(0)) > 1, "two CPUs")
    stacks = user.attach(conda_program("numba"), user.workspace.copy("sampling/linear_algebra.py"),
                         env={"OPENBLAS_NUM_THREADS": "2"}).stacks
    print(f"{stacks.truncated_share:.2f}% of {stacks.total} stacks are truncated")
    assert stacks.truncated_share < {"perf": 2, "bpf": 1}[user.sampler], stacks
    assert stacks.share("^multiply ", "cblas_dgemm") > 10 and stacks.share("^solve ", "dgesv") > 10
