"""The wheel and the conda package: one install brings the program, the hook and the magic."""

import os
import shutil

import pytest

from harness import DEBIAN_PYTHON, ROOT, conda_program, program
from harness.machine import CACHE
from harness.packages import assert_fit_was_profiled

pytestmark = pytest.mark.full

CELLS = """
from IPython import InteractiveShell
shell = InteractiveShell.instance()
shell.run_cell("%load_ext hotline").raise_error()
shell.run_cell("%%hotline -o cell.folded\\nimport runpy; runpy.run_path('fit.py')").raise_error()
"""


def micromamba(workspace, verb, *arguments):
    workspace.run(program("micromamba"), verb, "--yes", "--prefix", workspace / "env", *arguments,
                  env={**os.environ, "MAMBA_ROOT_PREFIX": str(CACHE / "mamba"),
                       "CONDA_PKGS_DIRS": f"{workspace / 'packages'},{CACHE / 'mamba/pkgs'}"})


def with_wheel(release, workspace):
    """Returns what removes it again."""
    workspace.run(conda_program("numba"), "-m", "venv", "--system-site-packages", "env")
    pip = [workspace / "env/bin/pip", "--no-cache-dir", "--disable-pip-version-check"]
    workspace.run(*pip, "install", "--no-index", release[".whl"])
    return lambda: workspace.run(*pip, "uninstall", "--yes", "hotline")


def with_conda_package(release, workspace):
    micromamba(workspace, "create", "--override-channels", "--channel", "conda-forge",
               "python=3.13", "numba", "ipython")
    micromamba(workspace, "install", release[".conda"])
    return lambda: micromamba(workspace, "remove", "--force", "hotline")


@pytest.mark.parametrize("install", [with_wheel, with_conda_package])
def test_one_install_is_enough(release, hotline, workspace, install):
    remove = install(release, workspace)
    shutil.copy(ROOT / "examples/fit.py", workspace.path)
    python = workspace / "env/bin/python"
    hotline.binary = workspace / "env/bin/hotline"
    hotline.drop_root()

    def record(*arguments):
        assert_fit_was_profiled(hotline.run("record", "-o", "-", *arguments, "fit.py").stdout)

    record("--no-runtime-hooks", "--", python)  # As for a job that is attached to later.
    record("--", DEBIAN_PYTHON)  # A Python of another environment gets the hook too.

    kernel = hotline.spawn([python, "-c", CELLS])  # The program is not on its PATH.
    said = kernel.communicate()
    assert kernel.returncode == 0, said
    assert_fit_was_profiled((workspace / "cell.folded").read_text())

    remove()
    left = [path for path in (workspace / "env").rglob("*")
            if "hotline" in str(path.relative_to(workspace.path)) and path.is_file()]
    assert left == []
