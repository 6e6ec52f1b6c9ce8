"""Builds Hotline's packages, and checks what an installed one has recorded."""

import os
import subprocess
from pathlib import Path

from .machine import ROOT
from .stacks import Stacks


def build_packages(command, folder, revision=1):
    """Runs `tools/dev package` or `release`, and returns the files by their last suffix."""
    printed = subprocess.run([ROOT / "tools/dev", command, folder], check=True, text=True,
                             env={**os.environ, "HOTLINE_REVISION": str(revision)},
                             stdout=subprocess.PIPE).stdout
    paths = [Path(line) for line in printed.splitlines()]
    assert sorted(paths) == sorted(folder.iterdir())
    return {path.suffix: path for path in paths}


def assert_fit_was_profiled(folded):
    """A recording of examples/fit.py has lines in Python, in Numba and in Numba's library."""
    stacks = Stacks.parse(folded)
    line = r"[(/]fit.py:\d+\)"
    assert stacks.through(line + "$", line + r"_\[j\]", "numba/").total > 100, stacks
