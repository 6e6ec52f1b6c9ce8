"""The work of pool threads goes under the line that launched it, or under none."""

import pytest

from harness import DEBIAN_PYTHON, conda_program
from harness.marked_lines import line_number

TWO_THREADS = {"NUMBA_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
LOOPS = ("^for_first ", "^for_second ")
WORK = {"prange": LOOPS, "blas": ("^dgemm_kernel", "^sgemm_kernel")}
# The launching thread does about half of the work itself, and those samples need no join.
LAUNCHERS_OWN = 20


def frame_of_line(source, comment):
    number = line_number(f"pools/{source}", f"(#|//) {comment}$")
    return rf"\({source}:{number}\)"


def attribution(stacks, source, first_work, second_work):
    """The percentages of working samples that are under the right line, and the wrong one."""
    first, second = frame_of_line(source, "first"), frame_of_line(source, "second")
    working = stacks.through(first_work).total + stacks.through(second_work).total
    right = stacks.through(first, first_work).total + stacks.through(second, second_work).total
    wrong = stacks.through(first, second_work).total + stacks.through(second, first_work).total
    assert working > 1000, stacks
    print(f"{working} working samples: {right / working:.1%} right, {wrong / working:.2%} wrong")
    return 100 * right / working, 100 * wrong / working


def openmp(profiler, workspace, iterations, env=None):
    program = workspace.compile("pools/regions.c", flags=["-O2", "-g", "-fopenmp"])
    stacks = profiler.launch(program, iterations, 1.5, env=env).stacks
    return stacks, attribution(stacks, "regions.c", *LOOPS)


def python(profiler, workspace, interpreter, kind, size, layer=None, seconds=3):
    script = workspace.copy("pools/regions.py")
    hooks = dict(line.removeprefix("export ").split("=", 1)
                 for line in profiler.run("env").stdout.splitlines())
    env = {**TWO_THREADS, **hooks, **({"NUMBA_THREADING_LAYER": layer} if layer else {})}
    stacks = profiler.attach(interpreter, script, kind, size, seconds, env=env).stacks
    return attribution(stacks, script, *WORK[kind])


@pytest.mark.full
@pytest.mark.parametrize("iterations", range(100_000, 6_000_000, 370_000))
def test_short_openmp_regions(profiler, workspace, iterations):
    # On a busy machine, threads that spin at each barrier would leave few working samples.
    stacks, (right, wrong) = openmp(profiler, workspace, iterations, {"GOMP_SPINCOUNT": "1000"})
    assert right >= LAUNCHERS_OWN and wrong <= 1, stacks


@pytest.mark.parametrize("layer", [
    "omp", *(pytest.param(name, marks=pytest.mark.full) for name in ("tbb", "workqueue"))])
def test_long_prange_regions(profiler, workspace, layer):
    right, wrong = python(profiler, workspace, conda_program("numba"), "prange", 300_000, layer)
    assert right >= 90 and wrong <= 1


@pytest.mark.full
def test_long_prange_regions_with_debians_numba(profiler, workspace):
    right, wrong = python(profiler, workspace, DEBIAN_PYTHON, "prange", 300_000)
    assert right >= 90 and wrong <= 1


def test_long_openblas_regions(profiler, workspace):
    right, wrong = python(profiler, workspace, conda_program("numba"), "blas", 2000)
    assert right >= 90 and wrong <= 1


@pytest.mark.full
@pytest.mark.parametrize("kind, size", [
    ("prange", 100), ("prange", 1000), ("prange", 10_000), ("blas", 200), ("blas", 500)])
def test_short_python_regions(profiler, workspace, kind, size):
    # Long enough for a busy machine, where nine samples in ten find a thread spinning.
    right, wrong = python(profiler, workspace, conda_program("numba"), kind, size, seconds=20)
    assert right >= LAUNCHERS_OWN and wrong <= 1
