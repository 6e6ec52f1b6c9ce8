"""`hotline diff` lines two real runs up across an edit."""

import json
import re

import pytest

from harness import DEBIAN_PYTHON
from harness.browser import GraphPage, chromium

BEFORE = """\
import time
def until(stop):
    return time.thread_time() < stop
def fit():
    stop = time.thread_time() + 0.3
    while until(stop): sum(range(9000))  # untouched
    stop = time.thread_time() + 0.6
    while until(stop): max(range(9000))  # slow
def main():
    fit()
main()
"""
AFTER = "# A new line.\n\n" + BEFORE.replace("+ 0.6", "+ 0.06").replace("# slow", "# quick") \
    .replace("def fit():\n", "def fit():\n    'Another.'\n")
UNCHANGED = "#e8e6e1"


@pytest.fixture
def runs(hotline, workspace):
    (workspace / "python").symlink_to(DEBIAN_PYTHON)
    for name, text, python in [("fit", BEFORE, DEBIAN_PYTHON), ("fit2", AFTER, "./python")]:
        (workspace / f"{name}.py").write_text(text)
        hotline.run("record", "-F", 999, "-o", f"{name}.pb.gz", "-o", f"{name}.folded", "--",
                    python, f"{name}.py")
    return "fit.pb.gz", "fit2.pb.gz"


def test_only_the_edited_line_and_its_callers_have_changed(hotline, workspace, runs):
    done = hotline.run("diff", "--by", "line", "--sort", "total", "--json", *runs)
    result = json.loads(done.stdout)
    changed = {(row["name"], row["file"], row["line"]): row for row in result["rows"]
               if not row["noise"] and row["file"].endswith("fit2.py") and row["name"] != "until"}
    assert done.stderr == "" and result["scale"] == "time"
    assert set(changed) == {("fit", "fit2.py", 11), ("main", "fit2.py", 13),
                            ("<module>", "fit2.py", 14)}, result
    assert changed["fit", "fit2.py", 11]["before"] > 5 * changed["fit", "fit2.py", 11]["after"] > 0
    assert re.search(r"s +\d+\.\d% .* -\d\d%  fit \(fit2\.py:11\)",
                     hotline.run("diff", "--by", "line", *runs).stdout)

    def totals(*options):
        lines = hotline.run("diff", "-o", "-", *options, *runs).stdout.splitlines()
        return [sum(int(line.split()[column]) for line in lines) for column in (-2, -1)]

    before, after = totals("--scale", "time")
    assert before > 2 * after and totals() == pytest.approx([after, after], abs=1)

    hotline.run("diff", "-o", "diff.svg", *runs)
    fills = dict(re.findall(r'<title>(fit \S+) .*?</title><rect [^>]*fill="(#\w+)"',
                            (workspace / "diff.svg").read_text()))
    assert fills["fit (fit2.py:9)"] == UNCHANGED != fills["fit (fit2.py:11)"]
    with chromium() as driver:
        page = GraphPage(driver).open(workspace / "diff.svg")
        page.hover("fit")
        assert page.text(".tooltip .current").endswith("# untouched")
        assert "within noise" in page.text(".tooltip") and page.errors() == []

    said = hotline.run("diff", "--by", "line", "fit.folded", "fit2.folded").stderr
    assert "cannot be lined up without their source" in said
    assert "only counts" in hotline.run("diff", "--scale", "time", "fit.folded", "fit2.folded",
                                        status=1).stderr
