"""With --wall, the views set a library's idle threads aside, and the data keeps them."""

import json
import os
import re

import pytest

from harness import ORDINARY_USER

OF_THE_SLEEP = r"(\d+\.\d)% +main \(idle_helpers\.c:8\)"


def test_idle_threads_do_not_drown_the_line_that_sleeps(profiler, workspace):
    if profiler.sampler == "perf" and os.geteuid() == 0:
        profiler.become(ORDINARY_USER)
    recording = profiler.launch(workspace.compile("commands/idle_helpers.c"),
                                options=["--wall", "-o", "out.pb.gz", "-o", "out.svg"])

    def read(*words):
        return profiler.run(*words, "out.pb.gz").stdout

    data = json.loads(read("report", "--json", "--by", "line"))
    [sleep] = [row for row in data["rows"] if (row["file"], row["line"]) == ("idle_helpers.c", 8)]
    assert data["samples"] == pytest.approx(recording.stacks.total, abs=1)
    assert sleep["total"] > 1300 and data["samples"] > 3.7 * sleep["total"]

    for text in (recording.stderr, read("report")):
        aside = re.search(r"Set aside: the sleep of 3 idle threads \(([\d,]+) samples\)", text)
        assert aside, text
        aside = int(aside[1].replace(",", ""))
        assert aside > 2.7 * sleep["total"]
        share = 100 * sleep["total"] / (data["samples"] - aside)
        assert float(re.search(OF_THE_SLEEP, text)[1]) == pytest.approx(share, abs=2)
    assert "3 idle threads" in read("annotate")
    for graph in ((workspace / "out.svg").read_text(), read("flamegraph", "--mine")):
        assert "3 idle threads set aside" in graph
    assert "set aside" not in read("flamegraph", "--split", "thread")
    assert "none are compared" in read("report", "--by", "thread")
