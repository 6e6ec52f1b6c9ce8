"""What `record --memory` costs a job that allocates all the time, and Hotline for a large one."""

import contextlib
import mmap
import os
import random
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from measure import AS_USER, HOTLINE, WORKLOADS, compare, conda_program, users_directory

ROUNDS = int(os.environ.get("ROUNDS", 9))
PYTHON = conda_program("memory-peers")
RECORD_MEMORY = [HOTLINE, "record", "--memory", "-o", "memory.pb.gz"]
MOST_IN_A_STEP = 400 << 20
SMALL_PAGES = "NUMPY_MADVISE_HUGEPAGE=0"
FLOOR = "a sampler of page faults that never gets to a sample"
BYSTANDER = "beside a counter of page faults"


class JobFailed(Exception):
    def __init__(self, name, status):
        super().__init__(f"{name} ended with {status}: " + Path(f"{name}.err").read_text())
        self.name = name


def warm_free_memory():
    """A VM's host takes back memory that stays free, and then makes its next use ten times slower.

    That would drown what is measured. The pages that were freed last are handed out first.
    """
    with mmap.mmap(-1, MOST_IN_A_STEP, mmap.MAP_PRIVATE) as block:
        block.madvise(mmap.MADV_HUGEPAGE)
        block[::mmap.PAGESIZE] = bytes(MOST_IN_A_STEP // mmap.PAGESIZE)


@contextlib.contextmanager
def counter_on_another_process():
    command = ["perf", "stat", "-e", "page-faults:u", "--", "sh", "-c", "echo; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as counting:
        if not counting.stdout.readline():
            sys.exit("perf cannot count page faults")
        yield


def time_steps_in_turns(commands):
    """The jobs take turns at their steps, so that a drift in the machine's speed hits all alike."""
    with contextlib.ExitStack() as stack:
        jobs = {name: stack.enter_context(subprocess.Popen(
                    map(str, [*AS_USER, *command]), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                    stderr=stack.enter_context(open(f"{name}.err", "w")), text=True, bufsize=1))
                for name, command in commands.items()}

        def answer_of(name):
            if not (line := jobs[name].stdout.readline()):
                raise JobFailed(name, jobs[name].wait())
            return line.strip()

        for name in jobs:
            answer_of(name)
        steps = {name: [] for name in jobs}
        while True:
            for name in random.sample(list(jobs), len(jobs)):
                beside = counter_on_another_process if name == BYSTANDER else contextlib.nullcontext
                with beside():
                    warm_free_memory()
                    print(file=jobs[name].stdin)
                    answer = answer_of(name)
                if not answer:
                    return steps
                steps[name].append(float(answer))


def one_round(commands):
    """Scalene crashes now and then while it imports NumPy."""
    for _ in range(2):
        try:
            return time_steps_in_turns(commands)
        except JobFailed as failure:
            if failure.name != "Scalene":
                raise
            print(f"repeating a round, as {failure}", file=sys.stderr)
    return time_steps_in_turns(commands)


def paired_time(rounds, name):
    """Compares each step with the plain job's of the same round, which ran moments away."""
    total = 0
    by_round = (zip(steps[name], steps["nothing"], strict=True) for steps in rounds)
    for pairs in zip(*by_round, strict=True):
        total += (statistics.median(plain for _, plain in pairs)
                  * statistics.median(took / plain for took, plain in pairs))
    return total


def slowdown(title, kind, *settings):
    job = ["churn.py", kind]
    ways = {"nothing": [PYTHON, *job],
            "nothing again": [PYTHON, *job],
            FLOOR: ["perf", "record", "-qe", "page-faults:u", "-c", 10**9, "-o", "perf.data", "--",
                    PYTHON, *job],
            "record": [HOTLINE, "record", "-o", "time.pb.gz", "--", PYTHON, *job],
            "record --memory": [*RECORD_MEMORY, "--", PYTHON, *job],
            "memray": [PYTHON, "-m", "memray", "run", "-qfo", "memray.bin", *job],
            "Scalene": [PYTHON, "-m", "scalene", "--cli", "--json", "--outfile", "scalene.json",
                        *job]}
    # Scalene fails if it may not enter a folder of PATH.
    commands = {name: ["env", f"PATH={os.defpath}", *settings, *command]
                for name, command in ways.items()}
    rounds = [one_round(commands) for _ in range(ROUNDS)]
    took = {name: paired_time(rounds, name) for name in ways}
    alone = took.pop("nothing")

    # While any such counter is open, Linux looks for counters at each fault of every process. So
    # Hotline has slowed the plain job too, by as much as a second set of rounds shows.
    plain = dict.fromkeys(["nothing", BYSTANDER], commands["nothing"])
    rounds = [one_round(plain) for _ in range(ROUNDS)]
    hidden = paired_time(rounds, BYSTANDER) / paired_time(rounds, "nothing")
    took[BYSTANDER] = alone * hidden
    for name in FLOOR, "record", "record --memory":
        took[name] *= hidden

    for name, seconds in took.items():
        compare(f"{title}, {name}", seconds, alone, "s", "no profiler",
                1.05 if name == "record --memory" else None)


def own_cost():
    # The shell outlives the job, so that Hotline's figures can still be read.
    script = '"$@"; grep VmHWM /proc/$PPID/status; cat /proc/$PPID/stat'
    command = [*AS_USER, "env", SMALL_PAGES, *RECORD_MEMORY, "--", "sh", "-c", script, "sh",
               PYTHON, "churn.py", "hold"]
    _, job, _, peak, stat = subprocess.run(list(map(str, command)), input="\n", text=True,
                                           capture_output=True, check=True).stdout.splitlines()
    compare("Hotline's memory for a job of 10 GB", int(peak.split()[1]) * 1024 / 1e6, 100, "MB",
            "the limit", 1)
    ticks = sum(map(int, stat.split()[13:15]))
    compare("Hotline's CPU time while that job fills its memory", ticks / os.sysconf("SC_CLK_TCK"),
            float(job), "s", "the job")


with users_directory():
    shutil.copy(WORKLOADS / "memory" / "churn.py", ".")
    slowdown("Small objects", "objects")
    slowdown("Temporary arrays in huge pages", "arrays")
    slowdown("Temporary arrays in small pages", "arrays", SMALL_PAGES)
    slowdown("Kept arrays amid temporaries", "growth", "MALLOC_MMAP_THRESHOLD_=131072")
    own_cost()
