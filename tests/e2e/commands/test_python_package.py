"""The package in tools/python: how it is installed, and that it never breaks a program."""

import os
import subprocess
import sys
import tarfile

import pytest

from harness import ROOT, conda_program

PACKAGE = ROOT / "tools" / "python"

# Prints the result, and whether the code has line tables.
PROGRAM = """
import warnings
import numba
from numba.core import caching, ir, lowering
{change}
warnings.simplefilter("error")
double = numba.njit(lambda x: 2 * x)
print(double(21), "DILocation" in double.inspect_llvm(double.signatures[0]))
"""


def run_program(path, change=""):
    return subprocess.run([conda_program("numba"), "-c", PROGRAM.format(change=change)],
                          env={**os.environ, "PYTHONPATH": str(path)},
                          check=True, capture_output=True, text=True)


@pytest.fixture
def installed(prefix):
    return prefix / "share" / "hotline" / "python"


def test_the_installed_folder_can_shadow_no_other_module(installed):
    assert [path.name.split("-")[0] for path in installed.iterdir()] == ["hotline", "hotline"]


def test_pip_installs_it_offline(workspace):
    workspace.run(conda_program("numba"), "-B", "-m", "pip", "install", "--no-index",
                  "--no-cache-dir", "--disable-pip-version-check", "--target", "site", PACKAGE)
    done = run_program(workspace / "site")
    assert (done.stdout, done.stderr) == ("42 True\n", "")


def test_the_source_archive_builds_the_same_wheel(workspace):
    def build(kind, source):
        code = f"import build_backend; print(build_backend.build_{kind}('.'))"
        name = workspace.run(sys.executable, "-B", "-c", code, env={"PYTHONPATH": str(source)})
        return workspace / name.strip()

    wheel = build("wheel", PACKAGE).read_bytes()
    with tarfile.open(build("sdist", PACKAGE)) as archive:
        archive.extractall(workspace / "unpacked")
    [source] = (workspace / "unpacked").iterdir()
    assert build("wheel", source).read_bytes() == wheel


@pytest.mark.parametrize("change, cause", [
    ("numba.__version__ = '0.50.1'", "0.56 or later"),
    ("caching.IndexDataCacheFile.load = lambda self, key, mode: None", "takes other arguments"),
    ("import llvmlite.ir; del llvmlite.ir.DIValue", "DIValue"),
], ids=["too old", "other arguments", "fails while compiling"])
def test_on_an_unknown_numba_it_does_nothing_and_says_so_once(installed, change, cause):
    done = run_program(installed, change)
    assert done.stdout == "42 False\n"
    [message] = done.stderr.splitlines()
    assert message.startswith("hotline: no line numbers with Numba") and cause in message


@pytest.mark.full
@pytest.mark.parametrize("version", [*(f"3.{minor}" for minor in range(9, 16)), "3.14t"])
def test_every_interpreter_finds_the_entry_point(installed, workspace, version):
    code = """
import importlib.metadata, pathlib, hotline
[entry] = importlib.metadata.distribution("hotline").entry_points
print(entry.group, entry.name, entry.load().__name__)
for path in pathlib.Path(hotline.__file__).parent.rglob("*.py"):
    compile(path.read_bytes(), path, "exec")
"""
    said = workspace.run(conda_program(f"python{version}"), "-c", code,
                         env={"PYTHONPATH": str(installed)})
    assert said == "numba_extensions init init\n"
