"""A runtime's own costs are one frame each: [gc], [gil] and [dispatch]."""

import json
import re
import shutil
import subprocess

import pytest

from harness import DEBIAN_PYTHON, ORDINARY_USER, conda_program, program
from harness.marked_lines import line_number
from harness.python import CONDA_PYTHONS, SAMPLED_PYTHONS, ask, interpreter

GC, GIL, DISPATCH = r"^\[gc\]$", r"^\[gil\]$", r"^\[dispatch\]$"
OFF_CPU = r"^\[off-cpu\]$"
FULL = pytest.mark.full


def at(workload, mark):
    number = line_number(f"overheads/{workload}", f"# line: {mark}$")
    return rf" \({re.escape(workload)}:{number}\)"


def assert_nothing_shows_under(stacks, marker):
    """But for the kernel, and for the other markers."""
    def is_hidden(frames):
        place = next(index for index, frame in enumerate(frames) if re.search(marker, frame))
        return all(re.search(r"^\[[a-z-]+\]$|_\[k\]$", frame) for frame in frames[place:])
    marked = stacks.through(marker)
    assert marked.where(is_hidden).total >= 0.97 * marked.total, marked


def assert_collector_matches_timer(stacks, output):
    """An ordinary user gets no samples of the kernel, whose time may belong to either part."""
    seconds = json.loads(output)
    assert stacks.total > 700, stacks
    unsampled = max(0, 1 - stacks.total / 999 / seconds["all"])
    timed = seconds["collector"] / seconds["all"]
    print(f"[gc] has {stacks.share(GC):.1f}%, and the timer {timed:.1%}")
    assert timed > 0.15
    assert stacks.share(GC) / 100 == pytest.approx(timed, abs=0.07 + unsampled), stacks
    # The script's timer is a callback of the collector, and rightly shows under it.
    assert_nothing_shows_under(
        stacks.where(lambda frames: "time_collection " not in "".join(frames)), GC)


def check_python_collector(user, python, **options):
    recording = user.launch(python, user.workspace.copy("overheads/garbage.py"), **options)
    building = recording.stacks.through("^build_for ")
    assert_collector_matches_timer(building, recording.stdout)
    assert building.through(GC).share(at("garbage.py", "build"), "^build ", GC) > 90

    finalizing = recording.stacks.through("__del__ ")
    assert finalizing.total > 30
    assert finalizing.share(at("garbage.py", "collect"), GC, "__del__ ") > 95


@pytest.mark.parametrize("profiler, python", SAMPLED_PYTHONS, indirect=["profiler"])
def test_pythons_collector_has_the_time_that_its_callbacks_measure(user, python):
    check_python_collector(user, interpreter(python))


@FULL
@pytest.mark.parametrize("python", CONDA_PYTHONS)
def test_the_collector_is_found_in_a_stripped_python(hotline, python):
    python = interpreter(python)
    stripped = shutil.copy(python, hotline.workspace / "python")
    subprocess.run([program("strip"), stripped], check=True)
    hotline.become(ORDINARY_USER)
    check_python_collector(hotline, stripped, env={"PYTHONHOME": ask(python, "sys.prefix")})


@FULL
def test_the_collector_is_found_in_a_stripped_libpython(hotline):
    flags = ask(DEBIAN_PYTHON, "'-I' + sysconfig.get_path('include'), "
                "'-lpython' + sysconfig.get_python_version()").split()
    hotline.become(ORDINARY_USER)
    check_python_collector(hotline, hotline.workspace.compile("python/host.c", flags=flags))


@pytest.mark.parametrize("profiler, python", SAMPLED_PYTHONS, indirect=["profiler"])
def test_threads_that_take_turns_wait_under_gil(user, python):
    python = interpreter(python)
    script = user.workspace.copy("overheads/contention.py")
    stacks = user.launch(python, script, options=["--wall"]).stacks
    computing = stacks.through("^compute ")
    if ask(python, "sysconfig.get_config_var('Py_GIL_DISABLED')") == "1":
        assert stacks.share(GIL) == 0
        return
    # While one computes, three wait. They sleep for no other reason.
    assert computing.share(GIL) > 60
    assert computing.through(OFF_CPU).share(GIL) > 97
    assert_nothing_shows_under(stacks, GIL)
    # What waits for something else needs the GIL only once, as it wakes.
    idle = stacks.through(at("contention.py", "idle"), OFF_CPU)
    assert idle.total > 300 and idle.share(GIL) < 25, idle


@pytest.mark.parametrize("profiler, python", [
    ("perf", "numba"), pytest.param("perf", "debian", marks=FULL),
    pytest.param("bpf", "numba", marks=FULL)], indirect=["profiler"])
def test_numbas_choice_of_an_overload_is_dispatch_and_the_overload_is_not(user, python):
    script = user.workspace.copy("overheads/numba_dispatch.py")
    stacks = user.launch(interpreter(python), script, env={"OPENBLAS_NUM_THREADS": "1"}).stacks
    repeated = stacks.through(at(script, "repeat"))
    tiny = repeated.through(at(script, "tiny"))
    assert tiny.share(DISPATCH) > 25
    assert_nothing_shows_under(tiny, DISPATCH)
    assert repeated.through(at(script, "slowly typed")).share(DISPATCH) > 70
    assert repeated.through(at(script, "long")).share(DISPATCH) < 3
    assert stacks.through("_compile_for_args ").total > 100
    stacks.assert_never(DISPATCH, r"_compile_for_args |_\[j\]$")


@pytest.mark.parametrize("profiler, julia", [
    ("perf", "julia"), pytest.param("bpf", "julia", marks=FULL),
    pytest.param("perf", "julia1.10", marks=FULL)], indirect=["profiler"])
def test_julias_dispatch_and_collector(user, julia):
    script = user.workspace.copy("overheads/overheads.jl")
    user.workspace.compile("overheads/collection_timer.c", flags=("-shared", "-fPIC"),
                           output="collection_timer.so")
    recording = user.launch(conda_program(julia, "julia"), "--gcthreads=1", script)
    stacks = recording.stacks

    dynamic = stacks.through(at(script, "dynamic")).where(
        lambda frames: "jl_compile_method_internal " not in "".join(frames))
    assert dynamic.total > 200 and dynamic.share(DISPATCH) > 50, dynamic
    assert_nothing_shows_under(dynamic, DISPATCH)
    assert stacks.through(at(script, "passes through"), "^slow ").total > 150
    stacks.assert_never(DISPATCH, "^(slow|instant|jl_compile_method_internal) ")

    assert_collector_matches_timer(stacks.through(at(script, "churn")), recording.stdout)
    assert stacks.through(at(script, "collect"), GC, "^slow_finalizer ").total > 10
