"""The Pythons that tests run, and the C routines that their workloads call."""

import re
import subprocess

import pytest

from .machine import DEBIAN_PYTHON, conda_program
from .marked_lines import line_number

VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15"]
# Names for interpreter(). "numba" is the environment of Numba's tests, a recent Python.
PYTHONS = ["numba", pytest.param("debian", marks=pytest.mark.full),
           *(pytest.param(f"python{version}", marks=pytest.mark.full) for version in VERSIONS)]
CONDA_PYTHONS = [f"python{version}" for version in VERSIONS]
# Pairs of a sampler and a Python. A quick run takes the hardest: no root, and no symbols.
SAMPLED_PYTHONS = [
    ("perf", "debian"), pytest.param("bpf", "debian", marks=pytest.mark.full),
    *(pytest.param(sampler, python, marks=pytest.mark.full)
      for sampler in ("perf", "bpf") for python in CONDA_PYTHONS)]
UNKNOWN = r"^\[python\?\]$"


def interpreter(name):
    return DEBIAN_PYTHON if name == "debian" else conda_program(name)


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


def names(frames):
    """Without the process, files and lines, and the qualifiers that only newer versions give."""
    return [frame.split(" (")[0].rpartition(".")[2] for frame in frames[1:]]


def assert_stacks(stacks, pattern, expected):
    """Nine in ten samples through `pattern` have these functions one after another, and all but
    one in a hundred of the rest say that they lack some."""
    found = stacks.through(pattern)
    assert found.total > 50, stacks
    others = found.where(lambda frames: f" {expected} " not in f" {' '.join(names(frames))} ")
    assert others.total <= 0.1 * found.total, found
    assert others.total - others.through(UNKNOWN).total <= max(3, 0.01 * found.total), others
