"""`hotline flamegraph` beside flamegraph.pl on 100,000 stacks, and the page's delays."""

import random
import sys

from measure import HOTLINE, ROOT, compare, run, scratch_directory

sys.path.append(str(ROOT / "tests" / "e2e"))
from harness.browser import GraphPage, chromium  # noqa: E402

FLAMEGRAPH_PL = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
STACKS = 100_000
ROUNDS = 5  # Hotline's run is short enough for one hiccup to matter, so the median counts.


def write_profile(path, callees):
    """Walks through 5,000 frames, of which each calls one of `callees` others: about 90 MB."""
    chance = random.Random(1)
    frames = [f"function_{index} ({chance.choice(['src', 'site-packages'])}/module_{index % 97}.py:"
              f"{chance.randrange(1, 999)})" for index in range(5000)]
    calls = {frame: chance.sample(frames, callees) for frame in frames}
    stacks = set()
    while len(stacks) < STACKS:
        stack = frames[:1]
        for _ in range(chance.randint(12, 30)):
            stack.append(chance.choice(calls[stack[-1]]))
        stacks.add(";".join(stack))
    path.write_text("".join(f"python;{stack} {int(chance.paretovariate(1.2))}\n"
                            for stack in sorted(stacks)))


def write_shuffled_profile(path):
    """Stacks of up to 40 frames, each drawn from 4,000 names, in no order: about 20 MB."""
    chance = random.Random(1)
    names = [f"func_{index}" for index in range(4000)]
    stacks = (";".join(chance.choices(names, k=chance.randint(1, 40))) for _ in range(STACKS))
    path.write_text("".join(f"{stack} {chance.randint(1, 100)}\n" for stack in stacks))


def draw(*command):
    """Both programs print the graph, and it goes to a file."""
    with open("out.svg", "wb") as svg:
        return run(*command, "in.folded", stdout=svg)


def compare_programs(shape, path, wall_at_most=None):
    work = f"{shape} ({path.stat().st_size / 1e6:.0f} MB)"
    theirs = draw("perl", FLAMEGRAPH_PL)
    runs = sorted((draw(HOTLINE, "flamegraph") for _ in range(ROUNDS)), key=lambda used: used.wall)
    ours = runs[ROUNDS // 2]
    compare(f"{work}, wall time", ours.wall, theirs.wall, "s", "flamegraph.pl", wall_at_most)
    compare(f"{work}, CPU time", ours.cpu, theirs.cpu, "s", "flamegraph.pl", at_most=1 / 20)
    compare(work, ours.memory, theirs.memory, "MB", "flamegraph.pl", at_most=1 / 2)


def busy_seconds(driver):
    """The CPU time of the page's main thread."""
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def time_page(path):
    with chromium() as driver:
        page = GraphPage(driver)
        steps = {
            "open": lambda: driver.get(path.as_uri()),
            "hover": lambda: page.hover("function_0"),
            "zoom": lambda: page.click("function_0"),
            "search": lambda: page.press("/", "7", "\n"),
            "only my code": lambda: page.press("m"),
            "callers": lambda: (page.hover("python"), page.press("c")),
        }
        page.emulate(1200, 700)
        driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        for name, step in steps.items():
            before = busy_seconds(driver)
            step()
            page.settle()
            print(f"  page, {name}: {1000 * (busy_seconds(driver) - before):.0f} ms", flush=True)


def main():
    with scratch_directory() as folder:
        write_shuffled_profile(folder / "in.folded")
        compare_programs("shuffled stacks", folder / "in.folded", wall_at_most=1 / 30)
        for shape, callees in [("stacks that share much", 2), ("stacks that share little", 30)]:
            write_profile(folder / "in.folded", callees)
            compare_programs(shape, folder / "in.folded")
            time_page(folder / "out.svg")


if __name__ == "__main__":
    main()
