"""Numba's code with Hotline's line tables, against the same code without them."""

import json
import os
import subprocess

from measure import BUILD, WORKLOADS, compare, conda_program

KERNELS = ["helpers", "prange", "vectorize"]
ROUNDS = 3  # In turns, keeping the least time: other work on the machine can only add to it.
SETTINGS = {
    "plain": {},
    "hook": {"PYTHONPATH": str(BUILD / "share" / "hotline" / "python")},
}


def run_kernels(python, setting):
    # A pool thread that spins between regions would count as work.
    env = {**os.environ, "OMP_WAIT_POLICY": "passive", "PYTHONPATH": "", **setting}
    command = [python, "-B", WORKLOADS / "numba_kernels.py", "0.2", *KERNELS]
    return json.loads(subprocess.run(command, env=env, check=True, capture_output=True).stdout)


def measure(label, python):
    rounds = [{name: run_kernels(python, setting) for name, setting in SETTINGS.items()}
              for _ in range(ROUNDS)]
    debug = run_kernels(python, {"NUMBA_DEBUGINFO": "1"})

    def least(setting, kernel, key):
        return 1000 * min(each[setting][kernel][key] for each in rounds)

    for kernel in KERNELS:
        plain = least("plain", kernel, "least")
        compare(f"{label}, {kernel}, hook", least("hook", kernel, "least"), plain, "ms", "plain",
                at_most=1.05)
        compare(f"{label}, {kernel}, NUMBA_DEBUGINFO=1", 1000 * debug[kernel]["least"], plain,
                "ms", "plain")
    hook, plain = (sum(least(setting, kernel, "first") for kernel in KERNELS)
                   for setting in ("hook", "plain"))
    compare(f"{label}, compiling all three, hook", hook, plain, "ms", "plain")


if __name__ == "__main__":
    measure("conda-forge's Numba", conda_program("numba"))
    measure("Debian's Numba", "/usr/bin/python3")
