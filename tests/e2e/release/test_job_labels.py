"""A process that writes its title over its environment keeps its job and its rank."""

import json

import pytest

from harness import program

JOB = {"LSB_JOBID": "77", "LSB_JOBINDEX": "4", "PMIX_RANK": "2"}
# Perl pads the title with spaces, and has a copy of `environ` of its own.
PERL = """$| = 1; $0 = "worker"; print "ready\\n"; <STDIN>; 1 while (times)[0] < 0.3"""


def values_of(hotline, label, profile):
    report = json.loads(hotline.run("report", "--by", label, "--json", profile).stdout)
    return [row["name"] for row in report["rows"]]


@pytest.mark.parametrize("language", ["c", "perl"])
def test_attaching_after_the_title_was_set(hotline, workspace, language):
    hotline.drop_root()
    command = [program("perl"), "-e", PERL] if language == "perl" else \
        [workspace.compile("commands/sets_title.c")]
    target = hotline.start(*command, env=JOB)
    with open(f"/proc/{target.pid}/environ", "rb") as environment:
        assert b"LSB_JOBID" not in environment.read()
    recorder = hotline.begin_attach(target.pid, ["-o", "%j.%r.pb.gz"])
    target.go()
    hotline.end_attach(recorder)
    assert values_of(hotline, "job", "77_4.2.pb.gz") == ["77_4"]
    assert values_of(hotline, "rank", "77_4.2.pb.gz") == ["2"]


def test_a_launched_program_and_its_children(hotline, workspace):
    workload = workspace.compile("commands/sets_title.c")
    hotline.launch(workload, options=["-o", "out.pb.gz"], env=JOB, input="go\n")
    assert len(values_of(hotline, "pid", "out.pb.gz")) >= 2
    assert values_of(hotline, "job", "out.pb.gz") == ["77_4"]
