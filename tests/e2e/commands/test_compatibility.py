"""An earlier release reads what this build writes, and gets the same totals."""

import contextlib
import gzip
import json

import pytest

from harness import Profiler, need
from harness.machine import CACHE, ROOT

pytestmark = pytest.mark.full

FIXTURES = ROOT / "tests" / "unit" / "profile"
TIMELINE_FIELD = b"\xd2\x3e"  # Protobuf's tag for a message in field 1002.


@pytest.fixture
def released(workspace):
    binary = CACHE / "release-e21fae9" / "bin" / "hotline"
    need(binary.exists(), "the build of commit e21fae9, which `tools/dev test-full` makes")
    with contextlib.closing(Profiler(binary, workspace)) as profiler:
        yield profiler


def totals(hotline, file):
    """The samples, each line's counts, and each thread's stacks."""
    report = json.loads(hotline.run("report", "--json", "--by", "line", file).stdout)
    rows = {(row["name"], row["file"], row["line"]): (row["own"], row["total"])
            for row in report["rows"]}
    stacks = hotline.run("convert", "--split", "thread", file, "-o", "-").stdout
    return report["samples"], rows, stacks


@pytest.mark.parametrize("options", [[], ["--wall"], ["--memory"]], ids=["cpu", "wall", "memory"])
def test_the_release_reads_a_new_recording(profiler, released, workspace, options):
    work = workspace.compile("native/two_callers.c")
    recording = profiler.launch(work, 0.5, options=[*options, "-o", "new.pb.gz"])
    assert recording.stacks.total > 300
    assert TIMELINE_FIELD in gzip.decompress((workspace / "new.pb.gz").read_bytes())
    assert totals(released, "new.pb.gz") == totals(profiler, "new.pb.gz")
    assert totals(released, "new.pb.gz")[0] == pytest.approx(recording.stacks.total, abs=1)


@pytest.mark.parametrize("fixture", ["version1.pb.gz", "version1_timed.pb.gz"])
def test_the_release_reads_a_converted_fixture(hotline, released, fixture):
    """One of them has CPU time beside its cycles, which few test machines can record."""
    hotline.run("convert", FIXTURES / fixture, "-o", "new.pb.gz")
    assert totals(released, "new.pb.gz") == totals(hotline, FIXTURES / fixture)
