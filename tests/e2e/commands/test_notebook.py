"""`%%hotline` in a real Jupyter kernel, and in IPython's own shell."""

import json
import re

import pytest

from harness import Stacks, conda_program
from harness.browser import GraphPage, chromium
from harness.profiler import TIMEOUT

SPIN = """\
import time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(20000))
"""
NUMBA = """\
import numpy as np
from numba import njit
@njit
def score(grid):
    return np.sum(grid)
grid = np.ones((1000, 1000))
score(grid)
"""


@pytest.fixture
def python(hotline, prefix):
    def run(*words, input):
        child = hotline.spawn([conda_program("numba"), *words],
                              env={"PYTHONPATH": str(prefix / "share/hotline/python")})
        stdout, stderr = child.communicate(input, timeout=TIMEOUT)
        assert child.returncode == 0, stderr
        return stdout

    return run


@pytest.fixture
def notebook(python, workspace):
    """Runs cells from In[3] on, and returns their outputs."""
    def run(*cells):
        cells = json.dumps(["%load_ext hotline", SPIN, *cells])
        return json.loads(python(workspace.copy("commands/run_cells.py"), input=cells))[2:]

    return run


def test_a_cell_gets_its_graph_and_annotated_source(notebook, workspace):
    cell = "%%hotline -o cell.folded\n\nspin(1.2)\nspin(0.4)  # <b>\nanswer = 41\nanswer + 1"
    profiled, later = notebook(cell, "answer")
    assert profiled["execute_result"]["text/plain"] == "42"
    assert later["execute_result"]["text/plain"] == "41"

    stacks = Stacks.parse((workspace / "cell.folded").read_text())
    stacks.assert_split({r"<module> \(In\[3\]:3\)": 75, r"<module> \(In\[3\]:4\)": 25})
    assert stacks.share(r"In\[3\]", r"spin \(In\[2\]:5\)") > 80
    # Neither the frames that run the cell, nor the profiler itself.
    assert stacks.where(lambda frames: "In[3]" in "".join(frames[:2])).total > 0.9 * stacks.total
    stacks.assert_absent("^hotline$", beside="^spin ")
    assert re.search(r"7\d\.\d%.* spin\(1\.2\)", profiled["display_data"]["text/plain"])

    (workspace / "cell.html").write_text(profiled["display_data"]["text/html"], encoding="utf-8")
    with chromium() as driver:
        page = GraphPage(driver).open(workspace / "cell.html")
        assert "spin(0.4)  # <b>" in page.text("pre")
        page.enter_frame("spin")
        page.click("spin")
        assert ("spin", 100) in page.boxes()
        page.hover("<module>")
        assert page.text(".tooltip .current") == "3spin(1.2)"
        assert page.errors() == []


def test_an_ordinary_user_gets_the_numba_lines_of_an_earlier_cell(hotline, notebook):
    hotline.drop_root()
    cell = ("%%hotline\nend = time.thread_time() + 0.5\n"
            "while time.thread_time() < end:\n    score(grid)\ngrid;")
    outputs = notebook(NUMBA, cell)[1]
    assert "execute_result" not in outputs
    text = outputs["display_data"]["text/plain"]
    assert re.search(r"In\[3\][\s\S]*(9\d|100)\.\d%.* return np\.sum\(grid\)", text)


def test_failures_keep_the_profile_and_leave_no_process(notebook):
    failing, interrupted, misused, unwritable, idle, children = notebook(
        "%%hotline\nspin(0.1)\n1 / 0",
        "%%hotline\nspin(0.1)\nprint('interrupt me', flush=True)\nspin(400)",
        "%%hotline --frequency fast\nprint('ran')",
        "%%hotline -o missing/a.svg\nspin(0.1)",
        "%%hotline -F 1\n6 * 7",
        "import psutil\npsutil.Process().children()")
    for outputs, error in [(failing, "ZeroDivisionError"), (interrupted, "KeyboardInterrupt")]:
        assert outputs["error"] == error
        assert "spin(0.1)" in outputs["display_data"]["text/plain"]
    assert "'fast' is not a whole number" in misused["stderr"] and "stdout" not in misused
    assert "missing" in unwritable["stderr"] and "display_data" in unwritable
    assert "before the first sample" in idle["stderr"]
    assert idle["execute_result"]["text/plain"] == "42"
    assert children["execute_result"]["text/plain"] == "[]"


def test_in_a_terminal_the_source_is_printed(python, workspace):
    typed = f"%load_ext hotline\nexec({SPIN!r})\n%%hotline -o cell.svg\nspin(0.3)\n\n\n"
    printed = python("-m", "IPython", "--simple-prompt", input=typed)
    assert re.search(r"In\[3\][\s\S]*(9\d|100)\.\d%.* spin\(0\.3\)", printed)
    assert "&lt;module&gt; (In[3]:2)" in (workspace / "cell.svg").read_text()
