"""A warm unwind of 40 frames, beside libdw's unwinder on the same copy of the stack."""

import subprocess

from measure import BUILD, compare

PROBE = BUILD / "tests/probes/time_unwinders"

rounds = [subprocess.check_output([PROBE]).split() for _ in range(5)]
ours, libdw = (min(map(float, times)) / 1000 for times in zip(*rounds))
compare("A warm unwind of 40 frames", ours, libdw, "us", "libdw", at_most=1 / 10)
