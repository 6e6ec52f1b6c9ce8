"""What `record --memory` costs a job that allocates all the time, and Hotline for a large one."""

import os
import shutil
import statistics
import subprocess

from measure import HOTLINE, WORKLOADS, compare, conda_program, scratch_directory

ROUNDS = int(os.environ.get("ROUNDS", 7))
PYTHON = conda_program("memory-peers")
RECORD = [HOTLINE, "record", "--sampler", "perf", "-o", "out.pb.gz"]
SMALL_PAGES = {**os.environ, "NUMPY_MADVISE_HUGEPAGE": "0"}


def cpu_seconds(command, environment):
    """As the job measures them, so with all that a profiler does inside it."""
    done = subprocess.run(list(map(str, command)), capture_output=True, check=True, env=environment)
    return float(done.stdout.split()[0])


def slowdown(title, job, environment=None):
    ways = {"nothing": [PYTHON, "churn.py", job],
            "record": [*RECORD, "--", PYTHON, "churn.py", job],
            "record --memory": [*RECORD, "--memory", "--", PYTHON, "churn.py", job],
            "memray": [PYTHON, "-m", "memray", "run", "-qfo", "memray.bin", "churn.py", job],
            "Scalene": [PYTHON, "-m", "scalene", "--cli", "--json", "--outfile", "scalene.json",
                        "churn.py", job]}
    took = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, command in ways.items():
            took[name].append(cpu_seconds(command, environment))
    alone = statistics.median(took.pop("nothing"))
    for name, seconds in took.items():
        compare(f"{title}, {name}", statistics.median(seconds), alone, "s", "no profiler",
                1.05 if name == "record --memory" else None)


def own_cost():
    # The shell outlives the job, so that Hotline's figures can still be read.
    script = '"$@"; grep VmHWM /proc/$PPID/status; cat /proc/$PPID/stat'
    command = [*RECORD, "--memory", "--", "sh", "-c", script, "sh", PYTHON, "churn.py", "hold"]
    job, peak, stat = subprocess.run(list(map(str, command)), capture_output=True, check=True,
                                     text=True, env=SMALL_PAGES).stdout.splitlines()
    compare("Hotline's memory for a job of 10 GB", int(peak.split()[1]) * 1024 / 1e6, 100, "MB",
            "the limit", 1)
    ticks = sum(map(int, stat.split()[13:15]))
    compare("Hotline's CPU time while that job fills its memory", ticks / os.sysconf("SC_CLK_TCK"),
            float(job), "s", "the job")


with scratch_directory():
    shutil.copy(WORKLOADS / "memory" / "churn.py", ".")
    slowdown("Small objects", "objects")
    slowdown("Temporary arrays in huge pages", "arrays")
    slowdown("Temporary arrays in small pages", "arrays", SMALL_PAGES)
    own_cost()
