"""A test's working directory, and the workloads built in it."""

import shutil
import subprocess

from .machine import ROOT, program

WORKLOADS = ROOT / "tests" / "workloads"
COMPILERS = {".c": "gcc", ".S": "gcc", ".cpp": "g++", ".f90": "gfortran"}


class Workspace:
    def __init__(self, path):
        self.path = path

    def __truediv__(self, name):
        return self.path / name

    def copy(self, *workloads):
        """Copies files from tests/workloads here, and returns the first one's name."""
        for workload in workloads:
            shutil.copy(WORKLOADS / workload, self.path)
        return (WORKLOADS / workloads[0]).name

    def compile(self, *workloads, flags=("-O2", "-g"), output=None, compiler=None):
        """Builds copies of files from tests/workloads, and returns the program's path."""
        self.copy(*workloads)
        sources = [WORKLOADS / workload for workload in workloads]
        built = self.path / (output or sources[0].stem)
        self.run(program(compiler or COMPILERS[sources[0].suffix]),
                 *(source.name for source in sources),
                 "-I", WORKLOADS, "-pthread", *flags, "-o", built)
        return str(built)

    def run(self, *command, **options):
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True, **options)
        assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
        return done.stdout
