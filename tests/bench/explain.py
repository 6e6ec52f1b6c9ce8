"""`explain` beside `report`, on 1,000 ranks and on a week of the daemon's windows."""

import os

import measure

PROBE = measure.BUILD / "tests" / "probes" / "synthetic_week"
INPUTS = {"ranks": "1,000 ranks", "week": "10,080 windows"}


def best_of_three(*arguments):
    return min((measure.run(measure.HOTLINE, *arguments) for _ in range(3)),
               key=lambda used: used.cpu)


def main():
    with measure.scratch_directory():
        for folder, meaning in INPUTS.items():
            os.mkdir(folder)
            measure.run(PROBE, folder)
            report = best_of_three("report", folder)
            for words in ["explain"], ["explain", "--by", "job"]:
                used, work = best_of_three(*words, folder), f"{' '.join(words)} of {meaning}"
                measure.compare(work, used.cpu, report.cpu, "CPU s", "report", at_most=2)
                measure.compare(work, used.memory, report.memory, "MiB", "report")


if __name__ == "__main__":
    main()
