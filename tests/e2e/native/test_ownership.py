"""Whose code a frame is, and how a user overrides that."""

import json
import re
import shutil

import pytest

from harness import DEBIAN_PYTHON, ORDINARY_USER, ROOT, need_root, program

MODEL = ROOT / "tests" / "workloads" / "ownership" / "model.py"
INSTALLED = "env/lib/python3.11/site-packages/grid/model.py"
BARE_NAMES = """\
java;org.example.Grid.step_[j];scala.collection.Iterator.foreach_[j] 60
solver;solver::main;core::iter::Iterator::collect;page_fault_[k] 40
"""


@pytest.fixture
def script(workspace):
    return workspace.copy("ownership/calls_modules.py")


def place_models(workspace, *paths):
    for path in paths:
        (workspace / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(MODEL, workspace / path)
    return paths


def record(profiler, *command, options=(), **spawn_options):
    return profiler.launch(*command, options=["-o", "out.pb.gz", *options], **spawn_options)


def rows(hotline, *arguments, **options):
    return json.loads(hotline.run("report", "--json", *arguments, **options).stdout)["rows"]


def my_files(hotline, *arguments, **options):
    return {row["file"] for row in rows(hotline, "--mine", *arguments, **options)} - {""}


def test_folders_named_like_libraries_are_mine(profiler, workspace, script):
    models = place_models(workspace, "julia/model.py", "stdlib/model.py", INSTALLED)
    record(profiler, DEBIAN_PYTHON, script, *models)
    for output in ("out.pb.gz", "out.folded"):
        assert my_files(profiler, output) == {script, "julia/model.py", "./stdlib/model.py"}


def test_a_project_that_is_its_own_virtual_environment(hotline, workspace, script):
    workspace.run(DEBIAN_PYTHON, "-m", "venv", "--without-pip", ".")
    models = place_models(workspace, "lib/model.py", "lib/python3.11/site-packages/model.py")
    hotline.become(ORDINARY_USER)
    record(hotline, "bin/python", script, *models)
    assert my_files(hotline, "out.pb.gz") == {script, "lib/model.py"}


def test_the_launched_script_is_mine_even_among_packages(hotline, workspace, script):
    [model] = place_models(workspace, INSTALLED)
    installed_script = (workspace / script).rename((workspace / model).with_name(script))
    hotline.become(ORDINARY_USER)
    record(hotline, DEBIAN_PYTHON, installed_script, model)
    assert my_files(hotline, "out.pb.gz") == {f"site-packages/grid/{script}"}


def test_a_project_in_usr_src_and_libraries_in_opt(hotline, workspace, script):
    need_root()
    place_models(workspace, "src/app/model.py", "opt/intel/model.py", "opt/x/1.0/lib/model.py")
    (workspace / script).rename(workspace / "src" / "app" / script)
    hotline.caps = [program("unshare"), "--mount", "sh", "-c",
                    'mount --bind src /usr/src && mount --bind opt /opt && exec "$@"', "sh"]
    stacks = record(hotline, DEBIAN_PYTHON, f"/usr/src/app/{script}",
                    "/usr/src/app/model.py", "/opt/intel/model.py",
                    "/opt/x/1.0/lib/model.py").stacks
    assert stacks.share(r"^spin \(/opt/") > 30
    for output in ("out.pb.gz", "out.folded"):
        assert my_files(hotline, output) == {f"/usr/src/app/{script}", "/usr/src/app/model.py"}


def test_a_file_has_one_name_though_processes_change_folder(profiler, workspace):
    script = workspace.copy("ownership/changes_folder.py", "ownership/model.py")
    record(profiler, DEBIAN_PYTHON, script)
    for function, file in (("simulate", script), ("spin", "model.py")):
        [row] = [row for row in rows(profiler, "out.pb.gz") if row["name"] == function]
        assert row["file"] == file and row["total"] > 900


OVERRIDES = {
    "flags": (["--my-code", "grid", "--library-code", "./vendor"], {}),
    "variables": ([], {"HOTLINE_MY_CODE": "other:grid", "HOTLINE_LIBRARY_CODE": "vendor"}),
    "flag over variable": (["--my-code", "grid"], {"HOTLINE_LIBRARY_CODE": "grid:vendor"}),
}


@pytest.mark.parametrize("flags, variables", OVERRIDES.values(), ids=OVERRIDES)
def test_overrides_when_recording_and_when_reading(hotline, workspace, script, flags, variables):
    command = [DEBIAN_PYTHON, script, *place_models(workspace, "vendor/model.py", INSTALLED)]
    overridden = {script, "site-packages/grid/model.py"}
    hotline.become(ORDINARY_USER)
    record(hotline, *command, options=flags, env=variables)
    assert my_files(hotline, "out.pb.gz") == overridden

    record(hotline, *command)
    for output in ("out.pb.gz", "out.folded"):
        assert my_files(hotline, output) == {script, "vendor/model.py"}
        assert my_files(hotline, *flags, output, env=variables) == overridden
    # Only the recording has the true path.
    assert "site-packages/grid/model.py" in \
        my_files(hotline, "--my-code", (workspace / INSTALLED).parent, "out.pb.gz")


def test_overrides_reach_a_recording_that_has_no_true_paths(hotline):
    old = ROOT / "tests" / "unit" / "profile" / "version1.pb.gz"
    assert my_files(hotline, old) == {"fit.py"}
    assert my_files(hotline, "--my-code", "a.py", "--library-code", "fit", old) == \
        {"site-packages/a.py"}


def test_a_place_that_holds_nothing_is_pointed_out(hotline):
    done = hotline.run("report", "--my-code", "slover", "-", input=BARE_NAMES)
    assert "no frame is from 'slover'" in done.stderr
    assert "needs a folder" in hotline.run("report", "--my-code", "", "-", status=2).stderr


def test_bare_names_get_no_owner_until_the_user_names_one(hotline):
    svg = hotline.run("flamegraph", "--colors", "mine", "-", input=BARE_NAMES).stdout
    legend, _ = json.JSONDecoder().raw_decode(svg.partition('"legend":')[2])
    assert [label for label, _ in legend] == ["Other code", "Kernel"]
    assert not re.search(r"\d  \* ", hotline.run("report", "-", input=BARE_NAMES).stdout)
    assert "--my-code" in hotline.run("report", "--mine", "-", input=BARE_NAMES).stderr

    mine = hotline.run("convert", "--mine", "--my-code", "org.example", "--my-code", "solver", "-",
                       "-o", "-", input=BARE_NAMES).stdout
    assert mine == "java;org.example.Grid.step_[j] 60\nsolver;solver::main 40\n"
