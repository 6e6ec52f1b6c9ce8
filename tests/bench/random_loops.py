"""How often `record --memory` gets a line wrong, in loops that keep some arrays and free others.

Each loop has two to four lines, with arrays of 0.2 to 25 MB. The argument is the first seed.
"""

import json
import math
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from measure import AS_USER, HOTLINE, compare, conda_program, run, users_directory

LOOPS = 200
MAKERS = ["source[:{}] * 2", "source[:{}] + 2", "np.ones({})", "source[:{}].copy()"]
OPENING = """import time
import numpy as np
source, kept = np.ones(3_200_000), []
for _ in range({turns}):
"""
# The peak must come after the loop, when no temporary is left.
ENDING = """last = np.ones(5_000_000)
time.sleep(0.3)
"""
# Otherwise glibc reuses the memory of temporaries, which then rightly stays with their lines.
RETURN_FREED_MEMORY = "MALLOC_TRIM_THRESHOLD_=65536"


@dataclass
class Line:
    megabytes: float
    is_kept: bool
    maker: str

    def __str__(self):
        array = self.maker.format(round(self.megabytes * 1e6 / 8))
        return f"    kept.append({array})\n" if self.is_kept else f"    ({array}).sum()\n"


def write_loop(seed, script):
    """Returns the megabytes that each of its lines holds in the end, by line number."""
    chance = random.Random(seed)
    lines = [Line(math.exp(chance.uniform(math.log(0.2), math.log(25))), chance.random() < 0.55,
                  chance.choice(MAKERS)) for _ in range(chance.randint(2, 4))]
    lines[-1].is_kept |= not any(line.is_kept for line in lines)
    turns = int(min(300 / sum(line.megabytes for line in lines if line.is_kept),
                    2500 / sum(line.megabytes for line in lines)))
    script.write_text(OPENING.format(turns=turns) + "".join(map(str, lines)) + ENDING)
    return {number: turns * line.megabytes * line.is_kept
            for number, line in enumerate(lines, OPENING.count("\n") + 1)}


def record(script):
    run(*AS_USER, "env", RETURN_FREED_MEMORY, HOTLINE, "record", "--memory", "-o", "loop.pb.gz",
        "--", conda_program("numba"), script)
    report = subprocess.check_output([HOTLINE, "report", "--memory", "--by", "line", "--json",
                                      "loop.pb.gz"])
    return {row["line"]: row["total"] / 1e6 for row in json.loads(report)["rows"]
            if Path(row["file"]).name == script.name}


def wrong_lines(seed):
    """Each is a pair of the megabytes found and the true ones."""
    script = Path("loop.py")
    truth = write_loop(seed, script)
    found = record(script)
    return [(round(found.get(number, 0)), round(true)) for number, true in truth.items()
            if abs(found.get(number, 0) - true) > max(20, true / 10)]


with users_directory():
    first = int(sys.argv[1]) if sys.argv[1:] else 0
    wrong = {seed: lines for seed in range(first, first + LOOPS) if (lines := wrong_lines(seed))}
    for seed, lines in wrong.items():
        print(f"Seed {seed}:", ", ".join(f"{found} MB for {true}" for found, true in lines))
    compare("Loops with a line off by over 10% and 20 MB", len(wrong), LOOPS, "loops", "all")
