"""Merging and rendering 1,000 of the daemon's windows, beside 100 of them."""

import random
from datetime import datetime, timedelta
from pathlib import Path

import measure

SAMPLES_PER_WINDOW = 19 * 60  # A minute of one busy thread at the daemon's rate.


def sample_stack(chance):
    """Of a program with a few hot paths and a long tail, so that every window has new stacks."""
    frames = ["python"]
    for level in range(chance.randint(15, 30)):
        choice = int(chance.expovariate(2.5))
        folder = "" if level < 6 else "site-packages/numpy/"
        frames.append(f"function_{level}_{choice} ({folder}module_{level}.py:{10 + 7 * choice})")
    return ";".join(frames)


def write_windows(folder, count):
    chance = random.Random(1)
    stacks = [sample_stack(chance) for _ in range(50_000)]
    folder.mkdir()
    for minute in range(count):
        samples = (stacks[int(len(stacks) * chance.random() ** 8)]
                   for _ in range(SAMPLES_PER_WINDOW))
        Path("window.folded").write_text("".join(f"{stack} 1\n" for stack in samples))
        start = datetime(2026, 1, 1) + timedelta(minutes=minute)
        measure.run(measure.HOTLINE, "convert", "window.folded",
                    "-o", folder / f"{start:%Y%m%dT%H%M%SZ}.pb.gz")


def best_of_three(*arguments):
    return min(measure.run(measure.HOTLINE, *arguments).cpu for _ in range(3))


def main():
    with measure.scratch_directory():
        write_windows(Path("windows"), 1000)
        for command in ("flamegraph", "report"):
            hundred = best_of_three(command, "windows", "--until", "2026-01-01T01:40Z")
            measure.compare(f"{command} of 1,000 windows", best_of_three(command, "windows"),
                            hundred, "CPU s", "100 windows", at_most=12)


if __name__ == "__main__":
    main()
