"""Numba's code with Hotline's line tables, against the same code without them."""

import json
import os
import subprocess

from measure import BUILD, WORKLOADS, compare, conda_program

KERNELS = ["helpers", "prange", "vectorize"]
ROUNDS = 3  # In turns, keeping the least time: other work on the machine can only add to it.
COMPILE_ROUNDS = 9
SETTINGS = {
    "plain": {},
    "hook": {"PYTHONPATH": str(BUILD / "share" / "hotline" / "python")},
}
# Waits for a line, then prints the CPU time of the kernels' first calls. It collects garbage first,
# or the imports would decide in which of two runs a full collection falls.
COMPILE = """
import gc, sys
from numba_kernels import KERNELS, cpu_time_of
gc.collect()
print("ready", flush=True)
sys.stdin.readline()
print(sum(cpu_time_of(KERNELS[name]) for name in sys.argv[1:]))
"""


def environment(setting):
    # A pool thread that spins between regions would count as work.
    return {**os.environ, "OMP_WAIT_POLICY": "passive", "PYTHONPATH": "", **setting}


def compile_side_by_side(python):
    """Seconds for each setting. They share one CPU, so a drift in its speed slows both alike."""
    children = {name: subprocess.Popen([python, "-B", "-c", COMPILE, *KERNELS],
                                       cwd=WORKLOADS / "numba", env=environment(setting), text=True,
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
                for name, setting in SETTINGS.items()}
    for child in children.values():
        child.stdout.readline()
        os.sched_setaffinity(child.pid, {min(os.sched_getaffinity(0))})
    for child in children.values():
        print(file=child.stdin, flush=True)
    return {name: float(child.communicate()[0]) for name, child in children.items()}


def run_kernels(python, setting):
    env = environment(setting)
    command = [python, "-B", WORKLOADS / "numba/numba_kernels.py", "0.2", *KERNELS]
    return json.loads(subprocess.run(command, env=env, check=True, capture_output=True).stdout)


def measure(label, python):
    rounds = [{name: run_kernels(python, setting) for name, setting in SETTINGS.items()}
              for _ in range(ROUNDS)]
    debug = run_kernels(python, {"NUMBA_DEBUGINFO": "1"})

    def least(setting, kernel):
        return 1000 * min(each[setting][kernel]["least"] for each in rounds)

    for kernel in KERNELS:
        plain = least("plain", kernel)
        compare(f"{label}, {kernel}, hook", least("hook", kernel), plain, "ms", "plain",
                at_most=1.05)
        compare(f"{label}, {kernel}, NUMBA_DEBUGINFO=1", 1000 * debug[kernel]["least"], plain,
                "ms", "plain")

    pairs = [compile_side_by_side(python) for _ in range(COMPILE_ROUNDS)]
    median = sorted(pairs, key=lambda pair: pair["hook"] / pair["plain"])[COMPILE_ROUNDS // 2]
    compare(f"{label}, compiling all three, hook", 1000 * median["hook"], 1000 * median["plain"],
            "ms", "plain", at_most=1.05)


if __name__ == "__main__":
    measure("conda-forge's Numba", conda_program("numba"))
    measure("Debian's Numba", "/usr/bin/python3")
