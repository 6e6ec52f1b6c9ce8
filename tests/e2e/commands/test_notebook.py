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
        page.send("spin", "pointerdown", "pointerup", "click")
        assert ("spin", 100) in page.boxes()
        page.send("<module>", "pointerover", "pointermove")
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
        "%%hotline -o missing/a.svg\nprint('ran')",
        "%%hotline -F 1\n6 * 7",
        "import psutil\npsutil.Process().children()")
    for outputs, error in [(failing, "ZeroDivisionError"), (interrupted, "KeyboardInterrupt")]:
        assert outputs["error"] == error
        assert "spin(0.1)" in outputs["display_data"]["text/plain"]
    assert "'fast' is not a whole number" in misused["stderr"] and "stdout" not in misused
    assert "missing" in unwritable["stderr"] and "stdout" not in unwritable
    assert "before the first sample" in idle["stderr"]
    assert idle["execute_result"]["text/plain"] == "42"
    assert children["execute_result"]["text/plain"] == "[]"


def test_help_needs_no_cell_and_runs_none(python):
    typed = "%load_ext hotline\n%%hotline --help\n\n\n%%hotline -h  # why?\nprint(6 * 7000)\n\n\n"
    printed = python("-m", "IPython", "--simple-prompt", input=typed)
    assert printed.count("Usage: %%hotline") == printed.count("  --wall") == 2
    assert "42000" not in printed and "--pid" not in printed


@pytest.mark.full
def test_a_comment_no_source_and_a_change_of_folder(notebook, workspace):
    commented, bare, moved = notebook(
        "%%hotline -o 'a #1.html'  # it's -o slow.svg\nspin(0.2)",
        "%%hotline --no-source -o bare.svg\nspin(0.2)  # secret",
        "%%hotline\nimport os\nos.chdir('/tmp')\nspin(0.2)  # moved")
    assert "spin(0.2)" in commented["display_data"]["text/plain"]
    assert (workspace / "a #1.html").exists() and not (workspace / "slow.svg").exists()
    for text in [*bare["display_data"].values(), (workspace / "bare.svg").read_text()]:
        assert "In[4]:2" in text and "secret" not in text and "range(20000)" not in text
    assert re.search(r"In\[5\][\s\S]*# moved", moved["display_data"]["text/plain"])


@pytest.mark.full
def test_wall_time_goes_to_the_cell_and_not_to_the_kernels_idle_threads(hotline, notebook):
    hotline.drop_root()
    [slept] = notebook("%%hotline --wall\ntime.sleep(3)")
    assert re.search(r"(9\d|100)\.\d% +2 │ time\.sleep\(3\)", slept["display_data"]["text/plain"])


@pytest.mark.full
def test_attaching_to_a_kernel_records_the_text_of_its_cells(hotline, notebook):
    hotline.drop_root()
    notebook(f"""import os, subprocess
recorder = subprocess.Popen(["{hotline.binary}", "record", "-p", str(os.getpid()), "-o", "k.pb.gz"],
                            stderr=subprocess.PIPE)
recorder.stderr.readline()""", "spin(0.5)  # größer", "recorder.terminate(); recorder.wait()")
    text = hotline.run("annotate", "k.pb.gz").stdout
    assert "spin(0.5)  # größer" in text and "sum(range(20000))" in text


def test_in_a_terminal_the_source_is_printed(python, workspace):
    typed = f"%load_ext hotline\nexec({SPIN!r})\n%%hotline -o cell.svg\nspin(0.3)\n\n\n"
    printed = python("-m", "IPython", "--simple-prompt", input=typed)
    assert re.search(r"In\[3\][\s\S]*(9\d|100)\.\d%.* spin\(0\.3\)", printed)
    assert "&lt;module&gt; (In[3]:2)" in (workspace / "cell.svg").read_text()
