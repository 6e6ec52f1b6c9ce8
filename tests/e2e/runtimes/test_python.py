"""CPython's functions and lines, woven into native stacks."""

import re

import pytest

from harness import DEBIAN_PYTHON, need_root, program
from harness.python import PYTHONS, ask, assert_stacks, at, interpreter, names, prepare

HEAVY, LIGHT = at("main", "split.py", "# heavy"), at("main", "split.py", "# light")


@pytest.fixture(params=PYTHONS)
def python(request):
    return interpreter(request.param)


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


def test_threads_generators_coroutines_callbacks_and_forks(profiler, python):
    stacks = profiler.attach(*prepare(profiler.workspace, python, "shapes.py"), "threads",
                             "generators", "coroutines", "callbacks", "methods", "forks").stacks
    assert_stacks(stacks, r"\binterpreted ", "_bootstrap _bootstrap_inner run interpreted spin")
    assert_stacks(stacks, r"\bnative ", "_bootstrap _bootstrap_inner run native without_gil")
    assert_stacks(stacks, r"\bproduce ", "<module> generators relay produce spin")
    assert_stacks(stacks, r"\binner \(shapes", "outer inner spin")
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
    assert_stacks(stacks, "^burn ", "<module> huge_frame with_huge_frame hold_array burn")
    assert_stacks(stacks, "^recursion ", f"<module> recursion {'recurse ' * 301}spin")
    assert stacks.through("^recursion ").truncated_share < 10
    # Up to 3.10 the sample itself shows every frame, so there the limit does not apply.
    too_deep = stacks.through("^spin ").where(lambda frames: len(frames) > 400)
    is_limited = ask(python, "sys.version_info >= (3, 11)") == "True"
    assert_stacks(too_deep, "^spin ", f"{'[python?] ' * is_limited}{'recurse ' * 999}spin")


def test_a_reused_code_address_never_shows_the_old_name(profiler, python):
    command = prepare(profiler.workspace, python, "shapes.py")
    stacks = profiler.attach(*command, "generated_code").stacks
    assert len({frame for frame in stacks.frames if re.match(r"(even|odd)_0", frame)}) >= 4
    stacks.assert_never("call_even ", "^odd_")
    stacks.assert_never("call_odd ", "^even_")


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
