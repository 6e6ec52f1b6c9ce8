"""What the benchmarks share. Each is a script that prints Hotline's cost as a ratio to a peer's."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HOTLINE_BUILD", ROOT / "build"))
HOTLINE = BUILD / "bin" / "hotline"
WORKLOADS = ROOT / "tests" / "workloads"
IS_ROOT = os.geteuid() == 0
CACHE = Path("/var/cache" if IS_ROOT else Path.home() / ".cache") / "hotline-dev"

# Root runs as an ordinary user whatever works for one, as that is how it will be used.
USER = 61001
AS_USER = ["setpriv", "--reuid", USER, "--regid", USER, "--clear-groups"] if IS_ROOT else []


@dataclass
class Usage:
    wall: float  # Seconds.
    cpu: float  # Seconds, with the children that it waited for.
    memory: float  # Peak resident megabytes.


def conda_program(environment, name="python"):
    path = CACHE / environment / "bin" / name
    if not path.exists():
        sys.exit(f"{path} is missing; `tools/dev bench` installs it when micromamba is on PATH")
    return path


@contextlib.contextmanager
def scratch_directory():
    """Works in a new folder."""
    before = os.getcwd()
    with tempfile.TemporaryDirectory(prefix="hotline-bench-") as path:
        os.chdir(path)
        try:
            yield Path(path)
        finally:
            os.chdir(before)


@contextlib.contextmanager
def users_directory():
    """Works in a new folder, which is the home of that ordinary user."""
    with scratch_directory() as folder:
        if IS_ROOT:
            os.chown(folder, USER, USER)
        os.environ["HOME"] = str(folder)
        yield folder


def run(*command, stdout=subprocess.DEVNULL, **options):
    """Runs a command to its end, and returns what it used."""
    with tempfile.NamedTemporaryFile("r") as report, tempfile.TemporaryFile("w+") as errors:
        # Through GNU time: a child forked from here would start with our own peak memory.
        words = ["/usr/bin/time", "-f", "%M", "-o", report.name, *map(str, command)]
        began = time.monotonic()
        child = subprocess.Popen(words, stdout=stdout, stderr=errors, **options)
        _, status, used = os.wait4(child.pid, 0)
        wall = time.monotonic() - began
        if status != 0:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Usage(wall, used.ru_utime + used.ru_stime, int(report.read().split()[-1]) / 1024)


def compare(work, ours, theirs, unit, peer, at_most=None):
    """Prints one row: our cost, the peer's, their ratio, and whether it meets its target."""
    ratio = ours / theirs
    verdict = "" if at_most is None else \
        f"  (target {at_most:.3g}: {'holds' if ratio <= at_most else 'MISSED'})"
    print(f"{work}: {ours:.4g} {unit} against {theirs:.4g} for {peer}, ratio {ratio:.3g}{verdict}",
          flush=True)
