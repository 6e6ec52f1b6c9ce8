"""A warm unwind of 40 frames, beside libdw's unwinder on the same copy of the stack."""

import subprocess

from measure import BUILD, compare

rounds = [subprocess.check_output([BUILD / "tests/probes/time_unwinders"]).split() for _ in range(5)]
ours, libdw = (min(map(float, times)) / 1000 for times in zip(*rounds))
compare("A warm unwind of 40 frames", ours, libdw, "us", "libdw", at_most=1 / 10)
