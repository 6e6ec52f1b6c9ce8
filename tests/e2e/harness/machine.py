"""Finds what a test needs on this machine, or skips the test and says why."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("HOTLINE_BUILD", ROOT / "build"))
DEBIAN_PYTHON = "/usr/bin/python3"
ORDINARY_USER = 61001  # An id without an account, so that the tests change nothing in /etc.

# Where tools/dev keeps conda-forge's runtimes. Root's are readable by the ordinary user too.
CACHE = Path("/var/cache" if os.geteuid() == 0 else Path.home() / ".cache") / "hotline-dev"


def need(condition, what):
    if not condition:
        pytest.skip(f"needs {what}")


def need_root():
    need(os.geteuid() == 0, "root")


def program(name):
    path = shutil.which(name)
    need(path, f"{name} on PATH")
    return path


def conda_program(environment, name="python"):
    path = CACHE / environment / "bin" / name
    need(path.exists(), f"conda-forge's {environment}, which tools/dev installs with micromamba")
    return str(path)


def stolen_seconds():
    """By a hypervisor, from all CPUs since boot. They are counted, but most get no samples."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")
