"""The report page: its delays for an hour on 128 ranks, and its size for a run of 10 s."""

import sys
import time
from pathlib import Path

from flamegraph import busy_seconds
from measure import BUILD, HOTLINE, ROOT, compare, conda_program, run, scratch_directory

sys.path.append(str(ROOT / "tests" / "e2e"))
from harness.browser import ENTER, ESCAPE, ReportPage, chromium  # noqa: E402

ROUNDS = 3  # The median counts.


def time_steps(page, path):
    """The CPU time of the page's main thread for each step, in ms."""
    steps = {
        "drag over the timeline": lambda: page.drag(0.2, 0.9),
        "point at the timeline": lambda: page.hover(page.find(".surface")),
        "leave out an activity": lambda: page.click(page.find(".key:last-child")),
        "back to the whole run": lambda: page.click(page.find(".scope .chip")),
        "go to a line": lambda: page.click(page.find(".heaviest .line")),
        "point at a box": lambda: page.hover("dot"),
        "zoom": lambda: page.click("dot"),
        "zoom out": lambda: page.press(ESCAPE),
        "search": lambda: page.press("/", "7", ENTER),
        "only my code": lambda: page.press("m"),
        "all code": lambda: page.press("m"),
        "callers of the matches": lambda: page.click(page.find("button.callers")),
        "go to a line's stacks": lambda: page.click(page.find(".heaviest .stacks")),
    }
    page.driver.get("about:blank")
    page.driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    began = time.monotonic()
    page.open(path).settle()
    times = {"open, wall time": 1000 * (time.monotonic() - began),
             "open": 1000 * busy_seconds(page.driver)}
    for name, step in steps.items():
        before = busy_seconds(page.driver)
        step()
        page.settle()
        times[name] = 1000 * (busy_seconds(page.driver) - before)
    page.driver.execute_cdp_cmd("Performance.disable", {})
    return times


def measure_delays(folder):
    run(BUILD / "tests" / "probes" / "synthetic_job", "128", "3600", "wide", "hour.pb.gz")
    used = run(HOTLINE, "convert", "hour.pb.gz", "-o", "hour.html")
    path = folder / "hour.html"
    print(f"an hour on 128 ranks: {path.stat().st_size / 1e6:.1f} MB, written in {used.cpu:.1f} s")
    with chromium() as driver:
        rounds = [time_steps(ReportPage(driver), path) for _ in range(ROUNDS)]
    for name in rounds[0]:
        median = sorted(times[name] for times in rounds)[ROUNDS // 2]
        compare(f"  {name}", median, 2000 if "open" in name else 100, "ms", "the budget", at_most=1)


def measure_size():
    """Imports and Numba's compiler give this program many distinct stacks."""
    run(HOTLINE, "record", "-d", "10", "-o", "run.html", "--", conda_program("numba"),
        ROOT / "examples" / "fit.py")
    compare("the page of examples/fit.py", Path("run.html").stat().st_size / 1e3, 500, "kB",
            "the budget", at_most=1)


def main():
    with scratch_directory() as folder:
        measure_delays(folder)
        measure_size()


if __name__ == "__main__":
    main()
