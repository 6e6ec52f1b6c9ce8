"""record -e A,B: each event is a value of its own."""

import json
import re

import pytest

from commands.test_reading import go
from harness import DEBIAN_PYTHON

PROGRAM = """\
import mmap, time
def touch():
    for _ in range(40):
        with mmap.mmap(-1, 1 << 24, flags=mmap.MAP_PRIVATE) as pages:
            pages.madvise(mmap.MADV_NOHUGEPAGE)
            pages[::4096] = bytes(4096)
def spin():
    end = time.process_time() + 1
    while time.process_time() < end:
        sum(range(10000))
touch()
spin()
"""


def share_of(function, report):
    report = json.loads(report.stdout)
    total = sum(row["total"] for row in report["rows"] if row["name"] == function)
    return total / report["samples"]


@pytest.mark.full
def test_time_and_page_faults(user, workspace):
    (workspace / "two.py").write_text(PROGRAM)
    recording = user.launch(DEBIAN_PYTHON, "two.py",
                            options=["-e", "cpu-clock,page-faults", "--memory", "-o", "out.pb.gz"])
    assert "samples of cpu-clock" in recording.stderr
    assert share_of("spin", user.run("report", "--json", "out.pb.gz")) > 0.3
    faults = user.run("report", "--json", "--value", "page-faults", "out.pb.gz")
    assert share_of("touch", faults) > 0.9

    def total(column):
        top = go(workspace, "tool", "pprof", "-top", "-sample_index", column, "-unit",
                 {"cpu": "ms", "memory": "B"}.get(column, "count"), "out.pb.gz")
        return float(re.search(r"of ([\d.]+)\w* total", top)[1])

    assert total("page-faults") == pytest.approx(40 * 4096, rel=0.15)
    assert total("page-faults-samples") == json.loads(faults.stdout)["samples"]
    assert total("cpu") > 900 and total("samples") > 900
    memory = user.run("report", "--json", "--memory", "out.pb.gz")
    assert total("memory") == json.loads(memory.stdout)["samples"]


@pytest.mark.parametrize("events, complaint", [
    ("cpu-clock,faults", "unknown event 'faults'"),
    ("cpu-clock,cpu-clock", "named twice"),
    ("cpu-clock,page-faults,minor-faults,major-faults,cycles", "up to 4 events"),
])
def test_a_bad_list_is_refused(hotline, events, complaint):
    done = hotline.run("record", "-e", events, "--", "true", status=None)
    assert done.returncode != 0 and complaint in done.stderr
