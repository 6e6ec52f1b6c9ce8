"""An OpenMP program reads the same with every compiler and however its runtime is linked."""

import pytest

from harness.marked_lines import line_number

SOURCE = "native/two_regions.cpp"


def at(name, mark):
    return rf"^{name} \(two_regions.cpp:{line_number(SOURCE, f'line: {mark}$')}\)"


def record(profiler, compiler, flags, *arguments):
    workspace = profiler.workspace
    if flags == "libgomp.a":
        flags = "-O2 -g " + workspace.run(compiler, "-print-file-name=libgomp.a")
    program = workspace.compile(SOURCE, compiler=compiler, flags=["-fopenmp", *flags.split()])
    stacks = profiler.launch(program, *arguments,
                             env={"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0"}).stacks
    stacks.assert_absent("omp_outlined|omp_task_entry", beside="^sim::")
    return stacks


@pytest.mark.parametrize("compiler, flags", [
    ("clang++-14", "-O2 -g"), ("g++", "libgomp.a"),
    *(pytest.param(*build, marks=pytest.mark.full) for build in [
        ("g++", "-O2 -g"), ("g++", "-O2 -g -static"), ("clang++-14", "-O0 -g"),
        ("clang++-14", "-O2 -g -fno-pie -no-pie")])])
def test_a_region_has_its_functions_name_and_its_workers(user, compiler, flags):
    stacks = record(user, compiler, flags)
    relax = (at("main", "first"), at("sim::Grid::relax", "relax"))
    smooth = (at("main", "second"), at("sim::smooth", "smooth"))
    stacks.assert_split({relax: 75, smooth: 25})
    assert stacks.share(*relax) + stacks.share(*smooth) > 85, stacks
    assert stacks.share(relax[0], r"^\[worker]$", relax[1]) > 25, stacks
    stacks.assert_never(relax[0], "^sim::smooth")
    stacks.assert_never(smooth[0], "^sim::Grid::relax")


def test_clangs_regions_are_named_without_debug_info(hotline):
    stacks = record(hotline, "clang++-14", "-O2")
    assert stacks.share("^main ", "^sim::Grid::relax ", r"^\[worker]$", "^sim::Grid::relax ") > 25


def test_clangs_tasks_have_their_functions_name(hotline):
    stacks = record(hotline, "clang++-14", "-O2 -g", "tasks")
    work = stacks.through("^spin ")  # Loading the runtime can take as long.
    assert work.total > 200 and work.share(at("sim::Grid::refine", "refine")) > 99, stacks
