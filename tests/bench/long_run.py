"""The memory and the file that a day of 128 threads needs, beside what it may have."""

from pathlib import Path

import measure

PROBE = measure.BUILD / "tests" / "probes" / "synthetic_day"
CASES = {"own": "each thread with its own stacks",
         "any": "every thread with every stack",
         "any+cpu": "the same with a second column"}


def main():
    with measure.scratch_directory():
        for case, meaning in CASES.items():
            with open("said", "w") as said:
                used = measure.run(PROBE, case, "day.pb.gz", stdout=said)
            print(f"a day, {meaning}: {Path('said').read_text().strip()}")
            measure.compare("  peak memory", used.memory * 2**20 / 1e6, 200, "MB", "the budget",
                            at_most=1)
            measure.compare("  file", Path("day.pb.gz").stat().st_size / 1e6, 20, "MB",
                            "the budget", at_most=1)


if __name__ == "__main__":
    main()
