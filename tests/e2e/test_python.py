"""CPython's functions and lines, woven into native stacks."""

import re
import subprocess

import pytest

from harness import DEBIAN_PYTHON, conda_program, need_root, program
from harness.machine import stolen_seconds
from harness.marked_lines import line_number

VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15"]
MATRIX = [pytest.param(f"python{version}", marks=pytest.mark.full) for version in VERSIONS]
UNKNOWN = r"^\[python\?\]$"


def interpreter(name):
    return DEBIAN_PYTHON if name == "debian" else conda_program(name)


@pytest.fixture(params=["debian", "numba", *MATRIX])
def python(request):
    return interpreter(request.param)


def ask(python, expression):
    script = f"import sys, sysconfig; print({expression})"
    return subprocess.check_output([python, "-c", script], text=True).strip()


def prepare(workspace, python, script):
    """Builds the C routines for this Python, and returns the command that runs the script."""
    include = ask(python, "sysconfig.get_path('include')")
    workspace.compile("python/routines.c", flags=("-O2", "-shared", "-fPIC", "-I", include),
                      output="routines.so")
    return python, workspace.copy(f"python/{script}")


def at(function, script, text):
    """The pattern for a function at the one line of a workload that holds `text`."""
    number = line_number(f"python/{script}", re.escape(text))
    return rf"^{function} \({script}:{number}\)$"


HEAVY, LIGHT = at("main", "split.py", "# heavy"), at("main", "split.py", "# light")


def names(frames):
    """Without the process, files and lines, and the qualifiers that only newer versions give."""
    return [frame.split(" (")[0].rpartition(".")[2] for frame in frames[1:]]


def assert_stacks(stacks, pattern, expected):
    """The samples through `pattern` have these functions one after another.

    Those with an unknown caller are let off: how many there are depends on the machine's load.
    """
    found = stacks.through(pattern)
    if "[python?]" not in expected:
        found = found.where(lambda frames: "[python?]" not in frames)
    assert found.total > 50, stacks
    right = found.where(lambda frames: f" {expected} " in f" {' '.join(names(frames))} ")
    assert right.total >= 0.95 * found.total, found


def assert_three_to_one(stacks):
    stacks.assert_split({(HEAVY, r"^work \(split.py:\d+\)$"): 75, (LIGHT, "^work "): 25})
    assert_stacks(stacks, "^work ", "<module> main work")


def test_pure_python_split(profiler, python):
    stacks = profiler.launch(python, profiler.workspace.copy("python/split.py")).stacks
    assert_three_to_one(stacks)
    # Neither the interpreter nor what started it shows.
    roots = {names(frames)[0] for frames, _ in stacks.through("^work ").counts}
    assert roots - {"[python?]"} == {"<module>"}
    loop = "|".join(at("work", "split.py", text) for text in ("in range(20000)", "total += "))
    assert stacks.through("^work ").share(loop) > 90


def test_attach_to_a_shared_interpreter(profiler):
    """Debian's python3 is static, so a program that embeds libpython stands in."""
    flags = ask(DEBIAN_PYTHON, "'-I' + sysconfig.get_path('include'), "
                "'-lpython' + sysconfig.get_python_version()").split()
    host = profiler.workspace.compile("python/host.c", flags=("-O2", *flags))
    stacks = profiler.attach(host, profiler.workspace.copy("python/split.py"), "--attach").stacks
    assert_three_to_one(stacks)
    assert_stacks(stacks, "^work ", "run_script <module> main work")


def test_in_a_pid_namespace(profiler):
    need_root()
    command = [program("unshare"), "--pid", "--fork", "--mount-proc",
               *prepare(profiler.workspace, DEBIAN_PYTHON, "shapes.py"), "threads"]
    stacks = profiler.attach(*command).stacks
    assert_stacks(stacks, "^spin ", "run interpreted spin")
    assert_stacks(stacks, "^without_gil ", "run native without_gil")


def pairings(stacks):
    """The percentages of the routines' samples that have the true caller, and a wrong one."""
    routines = stacks.through("^(first|second)_routine ")
    assert routines.total > 1000, stacks
    true = sum(routines.share(f"^calls_{which} ", f"^{which}_routine ")
               for which in ("first", "second"))
    wrong = max(0, 100 - true - routines.share(UNKNOWN))
    print(f"of {routines.total} samples, {true:.2f}% true and {wrong:.2f}% wrong")
    return true, wrong


@pytest.mark.parametrize("seconds", [50e-6, pytest.param(5e-6, marks=pytest.mark.full)])
def test_short_calls_get_no_wrong_caller(profiler, python, seconds):
    command = prepare(profiler.workspace, python, "alternate.py")
    true, wrong = pairings(profiler.launch(*command, seconds, 2).stacks)
    assert wrong <= 1
    if profiler.sampler == "bpf":
        assert true >= 99.5


def test_long_calls_get_their_caller(profiler, python):
    command = prepare(profiler.workspace, python, "alternate.py")
    stolen_before = stolen_seconds()
    true, wrong = pairings(profiler.launch(*command, 0.02, 2).stacks)
    # Calls end unread while a hypervisor keeps the ring's reader from its CPU.
    unread = 100 * (stolen_seconds() - stolen_before) / 2 if profiler.sampler == "perf" else 0
    assert true >= 95 - unread and wrong <= 1


def test_frames_that_change_during_the_read_are_not_mixed(profiler, python):
    stacks = profiler.launch(python, profiler.workspace.copy("python/tiny_calls.py")).stacks
    assert stacks.share("^(left|right)_helper ") > 2
    assert stacks.share("^left ", "^right") + stacks.share("^right ", "^left") < 1


def test_threads_generators_coroutines_callbacks_and_forks(profiler, python):
    stacks = profiler.attach(*prepare(profiler.workspace, python, "shapes.py"), "threads",
                             "generators", "coroutines", "callbacks", "methods", "forks").stacks
    assert_stacks(stacks, r"\binterpreted ", "_bootstrap _bootstrap_inner run interpreted spin")
    assert_stacks(stacks, r"\bnative ", "_bootstrap _bootstrap_inner run native without_gil")
    assert_stacks(stacks, r"\bproduce ", "<module> generators relay produce spin")
    assert_stacks(stacks, r"\binner ", "outer inner spin")
    assert_stacks(stacks.through("^spin "), "called_back ", "callbacks call_back called_back spin")
    assert_stacks(stacks, "innermost ",
                  "<module> callbacks call_back called_back call_back innermost without_gil")
    assert_stacks(stacks, "計算 ", "<module> methods __init__ 計算 spin")
    assert_stacks(stacks, "in_child ", "run fork in_child spin")
    if ask(python, "sys.version_info >= (3, 11)") == "True":
        assert stacks.through(r"^Größe\.計算 ").total > 100


@pytest.mark.limit
def test_deep_stacks(profiler, python):
    stacks = profiler.attach(*prepare(profiler.workspace, python, "shapes.py"),
                             "huge_frame", "recursion", "past_the_limit").stacks
    assert_stacks(stacks, "^burn ", {"perf": "[truncated] <module> huge_frame hold_array burn",
                                     "bpf": "<module> huge_frame with_huge_frame hold_array burn",
                                     }[profiler.sampler])
    assert_stacks(stacks, "^recursion ", f"<module> recursion {'recurse ' * 301}spin")
    assert stacks.through("^recursion ").truncated_share < 10
    too_deep = stacks.through("^spin ").where(lambda frames: len(frames) > 400)
    assert_stacks(too_deep, "^spin ", f"[python?] {'recurse ' * 999}spin")


def test_a_reused_code_address_never_shows_the_old_name(profiler, python):
    command = prepare(profiler.workspace, python, "shapes.py")
    stacks = profiler.attach(*command, "generated_code").stacks
    assert len({frame for frame in stacks.frames if re.match(r"(even|odd)_0", frame)}) >= 4
    assert stacks.through("call_even ", "^odd_").total == 0
    assert stacks.through("call_odd ", "^even_").total == 0


def test_scripts_that_follow_each_other_have_their_own_files_and_lines(profiler, python):
    script = profiler.workspace.copy("python/runs_scripts.py")
    frames = {frame for frame in profiler.launch(python, script).stacks.frames if "/s" in frame}
    assert frames >= {f"<module> (/s{line}.py:{line})" for line in range(1, 10)}


def test_internals_keep_their_order(profiler):
    command = prepare(profiler.workspace, interpreter("numba"), "shapes.py")
    stacks = profiler.attach(*command, "callbacks", options=["--internals"]).stacks
    loop = "^_PyEval_EvalFrameDefault "
    assert stacks.through("innermost ").share(
        "^_start ", "^Py_BytesMain ", loop, "^<module> ", "^callbacks ", "^call_back ", loop,
        "called_back ", "^call_back ", loop, "innermost ", "^without_gil ") > 90


def test_an_unknown_version_gives_native_frames_and_says_so(hotline):
    binary = hotline.workspace.compile("python/future.c", output="python3.99")
    recording = hotline.launch(binary)
    assert recording.stacks.share("^main ", "^PyEval_EvalFrameEx ") > 80
    assert "python3.99 is Python 3.99" in recording.stderr
    assert "CPython 3.9 to 3.15" in recording.stderr
