"""Runs the programs under hotline, and makes and keeps their references."""

import hashlib
import math
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Optional, Union

from harness.machine import CACHE, ORDINARY_USER

from .calls import TracedCalls, count_julia_calls, count_native_calls
from .judge import References
from .stacks import read_recording

HERE = Path(__file__).resolve().parent
PROGRAMS = {path.stem: path for path in sorted((HERE / "programs").glob("*.*"))
            if path.stem != "timers"}
DRIVERS = {"generators", "short_calls"}  # Of one thread, and written to defeat a late read.
PYTHON_TRACER = HERE / "tracers/sitecustomize.py"
JULIA_TRACER = HERE / "tracers/profile.jl"
REFERENCES = CACHE / "accuracy"
SCIENCE = CACHE / "science"
JULIA = CACHE / "julia"
IS_ROOT = os.geteuid() == 0

# A sampled reference should have seen far more than the recording that it judges.
REFERENCE_HERTZ = 4999
REFERENCE_SECONDS = 5
TRACED_SECONDS = 2

# Compiling makes this one several times longer than the rest, so it is sampled that much slower.
RATE_DIVISORS = {"pynndescent_index": 4}

# These make a program take the same path in every run, and on every machine.
STEADY_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    **dict.fromkeys(["DASK_NUM_WORKERS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS",
                     "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "2"),
}

Words = Sequence[Union[str, Path]]


class ProgramFailed(Exception):
    pass


def on_separate_cpus(command: Words) -> Words:
    """On the target's CPU, as a busy machine may place it, hotline stops it and is never late."""
    cpus = sorted(os.sched_getaffinity(0))
    target = command.index("--") + 1
    return ["taskset", "-c", str(cpus[0]), *command[:target],
            "taskset", "-c", str(cpus[-1]), *command[target:]]


class Runner:
    def __init__(self, hotline: Path, python: Path, folder: Path) -> None:
        """Copies hotline and the programs into `folder`, where the ordinary user can reach them."""
        self.python = python
        self.folder = folder
        self.hotline = folder / "bin" / "hotline"
        self.hotline.parent.mkdir()
        shutil.copy(hotline, self.hotline)
        shutil.copytree(hotline.resolve().parents[1] / "share/hotline", folder / "share/hotline")
        shutil.copytree(HERE / "programs", folder / "programs")
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)

    def measure(self, program: Path, as_root: bool, hertz: int,
                seconds: float) -> tuple[Path, dict[str, float]]:
        """Returns a recording that lasts until the next run, and all processes' summed timers."""
        user = ORDINARY_USER if IS_ROOT and not as_root else None
        output = self.new_home(user) / "out.pb.gz"
        command = self.recorded(program, output, hertz, "bpf" if as_root else "perf")
        printed = self.run(on_separate_cpus(command) if program.stem in DRIVERS else command,
                           seconds, user)
        timers: dict[str, float] = defaultdict(float)
        for line in printed.splitlines():
            if line.startswith("timer "):
                _, phase, cpu_seconds = line.split()
                timers[phase] += float(cpu_seconds)
        return output, timers

    def references(self, program: Path, refresh: bool) -> References:
        """Only root can make the reference for native calls; without it they go unchecked."""
        def kept(suffix: str, make: Callable[[Path, Path], None], *tracer: Path) -> Path:
            path = REFERENCES / f"{program.stem}-{self.fingerprint(program, *tracer)}{suffix}"
            if refresh or not path.exists():
                print(f"accuracy: making {path}", file=sys.stderr)
                made = self.new_home() / path.name
                make(program, made)
                path.parent.mkdir(parents=True, exist_ok=True)
                Path(shutil.move(made, path.with_suffix(".part"))).replace(path)
            return path

        references = References()
        if program.suffix == ".jl":
            log = kept(".calls", self.profile_julia, JULIA_TRACER).read_text(encoding="utf-8")
            references.julia = count_julia_calls(log.splitlines())
        else:
            log = kept(".calls", self.trace_python, PYTHON_TRACER).read_text(encoding="utf-8")
            references.python = TracedCalls(log.splitlines())
        if IS_ROOT:
            recording = read_recording(kept(".pb.gz", self.record_with_bpf))
            references.native = count_native_calls(recording.stacks)
        return references

    def fingerprint(self, program: Path, *tracer: Path) -> str:
        """Changes with the program, the tracer or the installed runtime."""
        sources = [program, HERE / "programs/timers.py", *tracer]
        runtime = (JULIA / "bin/julia" if program.suffix == ".jl" else self.python).resolve()
        installed = f"{runtime} {runtime.stat().st_ctime}".encode()
        return hashlib.sha256(installed + b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]

    def trace_python(self, program: Path, log: Path) -> None:
        # Under hotline only for its Numba hook, which changes the path that compiling takes.
        command = self.recorded(program, log.with_name("unused.folded"), 1, "perf")
        self.run(command, TRACED_SECONDS, PYTHONPATH=str(PYTHON_TRACER.parent),
                 ACCURACY_CALLS=str(log))

    def profile_julia(self, program: Path, log: Path) -> None:
        julia, script = self.command(program)
        command: Words = ["timeout", "--signal=KILL", "90", julia, JULIA_TRACER, script]
        # The tracer avoids one deadlock of Julia's own profiler, but it may have others.
        for tries_left in reversed(range(3)):
            try:
                self.run(command, REFERENCE_SECONDS, ACCURACY_CALLS=str(log))
                return
            except ProgramFailed:
                if not tries_left:
                    raise

    def record_with_bpf(self, program: Path, output: Path) -> None:
        self.run(self.recorded(program, output, REFERENCE_HERTZ, "bpf"), REFERENCE_SECONDS)

    def recorded(self, program: Path, output: Path, hertz: int, sampler: str) -> Words:
        hertz = math.ceil(hertz / RATE_DIVISORS.get(program.stem, 1))
        return [self.hotline, "record", "-e", "cpu-clock", "-F", str(hertz), "--sampler", sampler,
                "-o", output, "--", *self.command(program)]

    def command(self, program: Path) -> Words:
        if program.suffix == ".jl":
            return [JULIA / "bin/julia", program.name]
        launcher: Words = [SCIENCE / "bin/mpiexec", "-n", "2"] if "mpi" in program.name else []
        return [*launcher, self.python, program.name]

    def new_home(self, user: Optional[int] = None) -> Path:
        """An empty one for each run, so that none finds another's caches."""
        home = self.folder / "home"
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        if user is not None:
            os.chown(home, user, user)
        return home

    def run(self, command: Words, seconds: float, user: Optional[int] = None, **more: str) -> str:
        home = self.folder / "home"
        environment = {
            "PATH": os.defpath, "HOME": str(home), "NUMBA_CACHE_DIR": str(home / "numba"),
            "HOTLINE_SOCKET": str(home / "no-daemon"), "ACCURACY_SECONDS": str(seconds),
            **STEADY_ENVIRONMENT, **more,
        }
        done = subprocess.run(command, env=environment, cwd=self.folder / "programs", user=user,
                              group=user, extra_groups=None if user is None else [],
                              stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
        if done.returncode != 0:
            raise ProgramFailed(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        return done.stdout
