"""5,000 addresses of Julia's sys.so with their inline chains, cold, beside llvm-symbolizer."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

from measure import BUILD, compare, conda_program, run, scratch_directory

IMAGE = conda_program("julia", "julia").parents[1] / "lib/julia/sys.so"


def random_addresses(count):
    """Spread evenly over the bytes of its functions."""
    symbols = (line.split() for line in subprocess.check_output(["nm", "-S", IMAGE]).splitlines())
    functions = [range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))
                 for row in symbols if len(row) == 4 and row[2] in b"tT"]
    chooser = random.Random(1)
    return [chooser.choice(function)
            for function in chooser.choices(functions, map(len, functions), k=count)]


def comparable(chain):
    """Pairs of a name and a place. Code without debug info has no place; columns are dropped."""
    lines = chain.splitlines()
    places = (re.match(r"(.*?):(\d+)(:\d+)?$", line).groups() for line in lines[1::2])
    return [(name, f"{os.path.normpath(file)}:{line}" if int(line) or len(lines) > 2 else None)
            for name, (file, line, _) in zip(lines[::2], places)]


def symbolize(*command):
    """The least that three runs used, and the chain of names and places for each address."""
    usages = []
    for _ in range(3):
        with open("addresses") as addresses, open("answers", "w") as answers:
            usages.append(run(*command, stdin=addresses, stdout=answers))
    chains = [comparable(chain) for chain in Path("answers").read_text().split("\n\n")[:-1]]
    return min(usage.cpu for usage in usages), min(usage.memory for usage in usages), chains


with scratch_directory():
    Path("addresses").write_text("".join(f"{address:#x}\n" for address in random_addresses(5000)))
    time, memory, ours = symbolize(BUILD / "tests/probes/symbolize", IMAGE)
    peer_time, peer_memory, theirs = symbolize("llvm-symbolizer", "--no-demangle", "-e", IMAGE)

differing = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
work = "5,000 addresses of Julia's sys.so"
print(f"{work}: {sum(map(len, ours))} frames; {len(differing)} chains differ", *differing[:5],
      sep="\n")
compare(work, time, peer_time, "s", "llvm-symbolizer", at_most=1)
compare(work, memory, peer_memory, "MB", "llvm-symbolizer", at_most=1)
sys.exit(1 if differing else 0)
