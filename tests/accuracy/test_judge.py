"""The judge of `tools/dev accuracy`, on stacks whose verdict is known by construction."""

import os
import subprocess
import sys

import pytest

from harness import BUILD, need

from .calls import TracedCalls, count_julia_calls, count_native_calls
from .judge import References, score
from .runner import PYTHON_TRACER
from .stacks import Frame, Kind, Recording, Stack, read_recording

SCRIPT = """\
import gc, threading, weakref
def numbers():
    yield 1
def leaf():
    pass
def work():
    made = numbers()
    list(made)
    leaf()
    squares = (n * n for n in range(3))
    sum(squares)
def forget(reference):
    pass
def litter():
    cycle = lambda: None
    cycle.me = cycle
    return weakref.ref(cycle, forget)
work()
kept = litter()
gc.collect()
thread = threading.Thread(target=leaf)
thread.start()
thread.join()
"""
FIRST_LINES = {"<module>": 1, "numbers": 2, "leaf": 4, "work": 6, "<genexpr>": 10, "forget": 12}


def python(name, line):
    return Frame(Kind.PYTHON, name, "fit.py", line, FIRST_LINES.get(name, 99))


def native(name, module="libsolve.so"):
    return Frame(Kind.NATIVE, name, module=module)


def julia(name, line):
    return Frame(Kind.JIT, name, "fit.jl", line)


TOP = python("<module>", 18)
UNKNOWN_CALLER = Frame(Kind.MARKER, "[python?]")
COLLECTOR = Frame(Kind.MARKER, "[gc]")
DISPATCH = Frame(Kind.MARKER, "[dispatch]")
TRUNCATED = Frame(Kind.MARKER, "[truncated]")


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traced")
    (folder / "fit.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "-B", "fit.py"], cwd=folder, check=True,
                   env={**os.environ, "PYTHONPATH": PYTHON_TRACER.parent,
                        "ACCURACY_CALLS": "log"})
    sampled = [
        Stack((TOP, python("work", 8), native("dispatch"), native("axpy")), 1000),
        Stack((TOP, python("work", 9), native("dispatch"), native("norm")), 1000),
        Stack((TOP, python("work", 9), native("malloc", "libc.so.6")), 1000),
        Stack((TOP, python("work", 9), native("seldom")), 20),
        Stack((TOP, python("work", 9), native("popular")), 500),
        *(Stack((python("<module>", line), native("popular"))) for line in range(19, 24)),
        Stack((TOP, python("work", 7)), 1000),
        Stack((TOP, python("work", 10)), 20),
        Stack((julia("main", 2), COLLECTOR, native("mark")), 1000),
        Stack((julia("main", 3),), 1000),
    ]
    profiled = ["1000\tmain\t/a/fit.jl\t2\tsolve\t/a/fit.jl\t7", "1000\tmain\t/a/fit.jl\t3"]
    return References(TracedCalls((folder / "log").read_text().splitlines()),
                      count_julia_calls(profiled), count_native_calls(sampled))


def score_of(references, *stacks, cpu_seconds=1):
    return score(Recording(list(stacks), cpu_seconds), references, "fit.py", {"work": 1})


CASES = {
    "possible": {
        "call": [TOP, python("work", 9), python("leaf", 5)],
        "resumed generator": [TOP, python("work", 8), python("numbers", 3)],
        "native call": [TOP, python("work", 8), native("dispatch"), native("axpy")],
        "C library": [TOP, python("work", 8), native("malloc", "libc.so.6")],
        "call behind [dispatch]": [TOP, python("work", 9), DISPATCH, python("leaf", 5)],
        "Julia call": [julia("main", 2), julia("solve", 8)],
    },
    "impossible": {
        "next line": [TOP, python("work", 8), python("leaf", 5)],
        "next line behind [dispatch]": [TOP, python("work", 8), DISPATCH, python("leaf", 5)],
        "missing frame": [TOP, python("leaf", 5)],
        "generator at the root": [python("numbers", 3)],
        "unstarted generator at the root": [python("numbers", 2)],
        "generator running where it is made": [TOP, python("work", 7), python("numbers", 3)],
        "expression under another line": [TOP, python("work", 9), python("<genexpr>", 10)],
        "wrong call below a marker": [UNKNOWN_CALLER, python("work", 8), python("leaf", 5)],
        "behind a common dispatcher": [TOP, python("work", 8), native("dispatch"), native("norm")],
        "native call of a line that has none": [TOP, python("work", 7), native("axpy")],
        "native call without Python": [native("axpy")],
        "Julia's next line": [julia("main", 3), julia("solve", 8)],
    },
    "unchecked": {
        "marked root": [TRUNCATED, python("numbers", 3)],
        "marked caller": [UNKNOWN_CALLER, native("axpy")],
        "generator being made": [TOP, python("work", 7), python("numbers", 2)],
        "expression being made": [TOP, python("work", 10), python("<genexpr>", 10)],
        "called by the collector": [TOP, python("work", 9), python("forget", 13)],
        "function that was never traced": [TOP, python("stranger", 100), python("leaf", 5)],
        "seldom sampled callee": [TOP, python("work", 8), native("seldom")],
        "callee with many rare callers": [TOP, python("work", 8), native("popular")],
        "seldom sampled line": [TOP, python("work", 10), native("axpy")],
        "Julia's collector": [julia("main", 3), COLLECTOR, native("mark")],
    },
}


@pytest.mark.parametrize("verdict, case", [(key, case) for key in CASES for case in CASES[key]])
def test_verdict(references, verdict, case):
    result = score_of(references, Stack(tuple(CASES[verdict][case])))
    assert result.impossible == (verdict == "impossible"), result.faults
    assert result.checked == (verdict != "unchecked")


def test_threads_are_traced_from_their_root(references):
    roots = {name for (_, name, _), sites in references.python.callers.items() if None in sites}
    assert "_bootstrap" in roots and not roots & {"run", "leaf"}


def test_a_pool_thread_needs_no_line(references):
    assert score_of(references, Stack((native("axpy"),), in_main_thread=False)).impossible == 0


def test_shares(references):
    result = score_of(references, Stack((TOP, python("work", 7)), 70, 0.7),
                      Stack((UNKNOWN_CALLER, native("axpy")), 20, 0.2),
                      Stack((python("numbers", 3),), 10, 0.1), cpu_seconds=2)
    assert result.coverage == pytest.approx((0, 0, 0.4, 0.3))
    assert (result.marked, result.impossible, result.checked) == (0.2, 0.1, 0.8)
    assert result.faults == {"the root -> numbers (fit.py:2)": {(python("numbers", 3),): 10}}


@pytest.mark.parametrize("right, wrong, failure", [
    (3996, 4, None), (3995, 5, "impossible"), (2000, 0, "too few"), (0, 0, "too few")])
def test_limit(references, right, wrong, failure):
    result = score_of(references, Stack((TOP, python("work", 7)), right, 1),
                      Stack((python("numbers", 3),), wrong))
    assert failure in result.failure if failure else result.failure is None


@pytest.mark.parametrize("in_phase, in_script, failure", [
    (0.96, 0, None), (0.94, 0, "under the script"), (0.94, 0.06, "its timer")])
def test_limits_of_time(references, in_phase, in_script, failure):
    result = score_of(references, Stack((TOP, python("work", 7)), 4000, in_phase),
                      Stack((TOP,), 1, in_script))
    assert failure in result.failure if failure else result.failure is None


def test_start_up_and_spinning_are_set_apart(references):
    result = score_of(
        references, Stack((TOP, python("work", 7)), 1, 0.6, when=((3, 0.3), (5, 0.3))),
        Stack((native("init"),), 1, 0.5, when=((2, 0.2), (4, 0.2), (6, 0.1))),
        Stack((native("blas_thread_server"), native("sched_yield", "libc.so.6")), 1, 0.4, False,
              when=((4, 0.3), (7, 0.1))), cpu_seconds=1.5)
    assert result.coverage == pytest.approx((0.3 / 1.5, 0.4 / 1.5, 0.6 / 0.8, 0.1))


def test_what_runs_meanwhile_is_judged_as_a_stack_of_its_own(references):
    waiting = (TOP, python("work", 7), Frame(Kind.MARKER, "[meanwhile]"))
    for frame, impossible in [(native("axpy"), 0), (python("numbers", 3), 1)]:
        stack = Stack((*waiting, frame), in_main_thread=False)
        assert score_of(references, stack).impossible == impossible


def test_a_recording_reads_as_its_folded_text_says(tmp_path):
    need((BUILD / "bin/hotline").exists(), "a built hotline")
    (tmp_path / "fit.py").write_text(
        "import time\ndef work():\n    while time.process_time() < 0.3: sum(range(999))\nwork()\n")
    subprocess.run([BUILD / "bin/hotline", "record", "-e", "cpu-clock", "-F", "999", "-o",
                    "out.pb.gz", "-o", "out.folded", "--", sys.executable, "fit.py"],
                   cwd=tmp_path, check=True, capture_output=True)
    folded = [line.rpartition(" ") for line in (tmp_path / "out.folded").read_text().splitlines()]
    expected = sum(int(count) for text, _, count in folded if ";work (fit.py:3)" in text)
    stacks = [stack for stack in read_recording(tmp_path / "out.pb.gz").stacks
              if Frame(Kind.PYTHON, "work", "fit.py", 3, 2, "fit") in stack.frames]
    assert expected > 50 and all(stack.in_main_thread for stack in stacks)
    assert sum(stack.seconds for stack in stacks) == pytest.approx(expected / 999, rel=0.05)
    for stack in stacks:
        assert sum(seconds for _, seconds in stack.when) == pytest.approx(stack.seconds)
