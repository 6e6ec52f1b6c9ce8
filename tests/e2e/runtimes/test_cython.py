"""Cython's functions and .pyx lines, from modules built without profile=True."""

import functools
import os
import shutil
from dataclasses import dataclass

import pytest

from harness import DEBIAN_PYTHON, Workspace, conda_program, need
from harness.marked_lines import frame_at

SOURCE = "cython_work.pyx"
WORKLOAD = f"cython/{SOURCE}"
EVERY_KIND = [f"{part}=0.1" for part in
              ("split", "fused", "generator", "parallel", "recursion", "class")]


def at(name, mark):
    return frame_at(name, WORKLOAD, mark)


@dataclass
class Module:
    python: str
    folder: Workspace

    def cythonize(self, *flags):
        self.folder.run(self.python, "-m", "cython", *flags, SOURCE)

    def record(self, profiler, *parts, driver="cython_driver.py", options=()):
        profiler.workspace.copy(f"cython/{driver}")
        env = {"PYTHONPATH": str(self.folder.path), "OMP_WAIT_POLICY": "passive"}
        return profiler.launch(self.python, driver, *parts, options=options, env=env)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Builds the workload, once for each way of doing so."""
    @functools.cache
    def build(release, *cython_flags, debug="-g"):
        python = conda_program("numba") if release == "3" else DEBIAN_PYTHON
        module = Module(python, Workspace(tmp_path_factory.mktemp("cython")))
        source = module.folder / module.folder.copy(WORKLOAD)
        if release == "0.29":
            source.write_text(source.read_text().replace(" noexcept", ""))
        module.cythonize(*cython_flags)
        include, suffix = module.folder.run(python, "-c", (
            "import sysconfig as s; print(s.get_path('include'), s.get_config_var('EXT_SUFFIX'))"
        )).split()
        compiler, extension = ("g++", "cpp") if "--cplus" in cython_flags else ("gcc", "c")
        module.folder.run(compiler, "-O2", debug, "-fopenmp", "-shared", "-fPIC", "-I", include,
                          f"cython_work.{extension}", "-o", f"cython_work{suffix}")
        return module
    return build


def assert_each_function_once(stacks):
    stacks.assert_absent("__pyx_|__Pyx_", beside="^split ")
    for frames, _ in stacks.counts:
        names = [frame.partition(" ")[0] for frame in frames]
        for name in ("split", "fused", "read_rows", "Grid.run"):
            assert names.count(name) <= 1, frames


def full(*values):
    return pytest.param(values, marks=pytest.mark.full)


WITH_LINES = [("3",), ("0.29", "--cplus"), ("3", "--line-directives"), full("3", "--cplus"),
              full("0.29"), full("0.29", "--line-directives")]


def test_a_cdef_function_called_from_two_lines(profiler, build):
    stacks = build("3").record(profiler, "split=1.6").stacks
    caller = frame_at("<lambda>", "cython/cython_driver.py", "calls split")
    stacks.assert_split({(caller, at("split", "heavy"), "^kernel "): 75,
                         (caller, at("split", "light"), "^kernel "): 25})


@pytest.mark.parametrize("way", WITH_LINES, ids=" ".join)
def test_each_kind_of_function_has_its_name_and_line(hotline, build, way):
    recording = build(*way).record(hotline, *EVERY_KIND, "split=1.4")
    stacks = recording.stacks
    stacks.assert_split({at("split", "heavy"): 75, at("split", "light"): 25})
    kernel = [at("kernel", "calls damp"), at("damp", "damp")]
    for frames in ([at("fused", "calls fused"), at("decay", "fused")],
                   [at("read_rows", "generator"), *kernel],
                   [at("<module>", "module"), *kernel],
                   [at("parallel", "prange"), *kernel],
                   [*3 * [at("recurse", "recursion")], *kernel],
                   [at("Grid.run", "run"), at("Grid.step", "step"), *kernel]):
        assert stacks.through(*frames).total >= 10, f"{frames}\n{stacks}"
    stacks.assert_never(*4 * ["^recurse "])
    assert_each_function_once(stacks)
    assert ".pyx lines" not in recording.stderr


@pytest.mark.parametrize("way", [("3",), full("0.29"), full("3", "--cplus")], ids=" ".join)
def test_without_debug_info_names_remain_and_the_advice_is_cppflags(hotline, build, way):
    recording = build(*way, debug="-g0").record(hotline, *EVERY_KIND)
    for name in ("split", "fused", "read_rows", "parallel", "recurse", r"Grid\.(run|step)"):
        assert recording.stacks.through(rf"^{name} \(cython_work\)$").total >= 20, recording.stacks
    assert_each_function_once(recording.stacks)
    assert "CPPFLAGS=-g" in recording.stderr


@pytest.fixture
def editable(build):
    """The module of the other tests, whose files are put back afterwards."""
    module = build("3")
    saved = {path: path.read_bytes() for path in module.folder.path.iterdir() if path.is_file()}
    yield module
    for path, content in saved.items():
        path.write_bytes(content)


def assert_names_without_lines(recording, advice):
    stacks = recording.stacks
    assert stacks.through(r"^split \(cython_work\)$", r"^damp \(cython_work\)$").total > 20
    stacks.assert_absent(r"_work\.(pyx|c):", beside="^split ")
    assert advice in recording.stderr


def test_a_missing_c_file_costs_only_the_lines(hotline, editable):
    (editable.folder / "cython_work.c").unlink()
    assert_names_without_lines(editable.record(hotline, "split=0.1"), "--line-directives")


def test_a_c_file_from_a_later_edit_gives_no_wrong_lines(hotline, editable):
    source = editable.folder / SOURCE
    source.write_text(source.read_text().replace("return first +", "first += 1\n    return"))
    editable.cythonize()
    assert_names_without_lines(editable.record(hotline, "split=0.1"), "has changed since")


@pytest.mark.limit
def test_a_c_file_past_the_limit_is_refused(hotline, editable):
    with open(editable.folder / "cython_work.c", "ab") as file:
        file.truncate((64 << 20) + 1)
    assert_names_without_lines(editable.record(hotline, "split=0.1"), "64 MiB")


@pytest.mark.limit
@pytest.mark.parametrize("size, name", [(64 << 20, "read_rows"), ((64 << 20) + 1, "<generator>")])
def test_a_module_past_the_limit_loses_its_generators_names(hotline, editable, size, name):
    os.truncate(next(editable.folder.path.glob("cython_work.*.so")), size)
    stacks = editable.record(hotline, "generator=0.1").stacks
    assert stacks.through(at(name, "generator")).total >= 10, stacks


def test_a_project_that_has_moved_keeps_its_lines(hotline, editable):
    for path in editable.folder.path.glob("cython_work.*"):
        shutil.move(path, hotline.workspace.path)
    stacks = editable.record(hotline, "split=0.1").stacks
    assert stacks.through(r"^split \(cython_work\.pyx:\d+\)$").total > 20, stacks


@pytest.mark.parametrize("options", [[], ["--wall"]], ids=["cpu", "wall"])
def test_libc_calls_are_under_the_lines_that_make_them(profiler, build, options):
    stacks = build("3").record(profiler, "files=0.5", options=options).stacks
    for call in ("fwrite", "fread"):
        line = stacks.through(at("copy_file", call))
        assert line.share(at("copy_file", call), rf"^(_IO_)?{call} \(libc\.so") >= 90, line


@pytest.mark.full
def test_brief_waits_for_small_files_are_under_their_calls(user, build):
    readable = shutil.copytree(build("3").folder.path, user.workspace / "module")
    readable.chmod(0o755)
    module = Module(build("3").python, Workspace(readable))
    stacks = module.record(user, "small_files=1", options=["--wall"]).stacks
    sleep = stacks.through(r"^\[off-cpu\]$")
    need(sleep.total > 300, "a file system that waits for its disk")
    placed = sum(sleep.share(at("rewrite_file", call), call) for call in ("fopen", "fclose"))
    print(f"{placed:.1f}% of {sleep.total} samples of sleep are under fopen and fclose")
    assert placed >= 90, sleep


def test_wall_time_is_under_the_libc_call_and_the_line_that_wait(profiler, build):
    stacks = build("3").record(profiler, driver="cython_pipes.py", options=["--wall"]).stacks
    stacks.assert_split({(at("relay", "slow read"), r"read \(libc\.so", r"^\[off-cpu\]$"): 75,
                         (at("relay", "slow write"), r"write \(libc\.so", r"^\[off-cpu\]$"): 25})
