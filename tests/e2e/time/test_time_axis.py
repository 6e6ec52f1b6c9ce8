"""Recordings have times: cuts, phases, a late start, a block of a script, and saves on the way."""

import gzip
import json
import os
import random
import re
import signal
import subprocess
import time

import pytest

from harness import DEBIAN_PYTHON, ROOT, Stacks, conda_program, need, program
from harness.machine import CACHE

ACTS = ["first", "second", "third"]
FULL = pytest.mark.full


def record_acts(hotline, seconds, *options):
    """Returns when each act began and the last ended, in seconds from the recording's start."""
    script = hotline.workspace.copy("time/acts.py")
    done = hotline.run("record", "-o", "out.pb.gz", "-o", "out.json.gz", *options, "--",
                       DEBIAN_PYTHON, script, seconds)
    start = exported(hotline.workspace)["meta"]["startTime"] / 1000
    return [float(line) - start for line in done.stdout.split()]


def exported(workspace):
    return json.loads(gzip.decompress((workspace / "out.json.gz").read_bytes()))


def cut(hotline, *options):
    return Stacks.parse(hotline.run("convert", "-o", "-", *options, "out.pb.gz").stdout)


def test_each_cut_holds_its_own_act(hotline):
    hotline.drop_root()
    times = record_acts(hotline, 0.6, "-F", 999)
    for act, start, end in zip(ACTS, times, times[1:]):
        stacks = cut(hotline, "--from", start, "--to", end).through("^burn ")
        assert stacks.total > 400 and stacks.share(f"^{act} ") >= 95, stacks
    assert cut(hotline, "--from", -0.3).share("^first |^second ") == 0
    assert cut(hotline, "--to", 0.9).total + cut(hotline, "--from", 0.9).total == \
        pytest.approx(cut(hotline).total, abs=2)
    assert re.search(r"^Only 0\.[45]\d s to [01]\.\d\d s of the run",
                     hotline.run("report", "--from", 0.5, "--to", 1, "out.pb.gz").stdout, re.M)
    assert "It lasts" in hotline.run("tree", "--from", "1s", "--to", "9h", "out.pb.gz",
                                     status=1).stderr

    phases = json.loads(hotline.run("timeline", "--json", "out.pb.gz").stdout)["phases"]
    assert phases[-1]["name"] == "burn" and phases[-1]["memory"] > 3e6
    [thread] = exported(hotline.workspace)["threads"]
    assert sum(thread["samples"]["weight"]) == pytest.approx(cut(hotline).total, abs=2)
    assert thread["samples"]["time"] == sorted(thread["samples"]["time"])


@FULL
@pytest.mark.parametrize("options", [[], ["--wall"]])
def test_three_acts_are_three_phases(undisturbed_user, options):
    times = record_acts(undisturbed_user, 2, *options)
    phases = json.loads(undisturbed_user.run("timeline", "--json", "out.pb.gz").stdout)["phases"]
    assert [phase["from"] for phase in phases] == pytest.approx(times[:3], abs=0.2)
    assert [phase["cores"] for phase in phases] == pytest.approx([1, 1, 1], abs=0.1)
    for number, act in enumerate(ACTS):
        span = "--from", times[number], "--to", times[number + 1]
        share = cut(undisturbed_user, *span).share(f"^{act}")
        print(f"{act}: {share:.1f}% of its cut; its phase starts at {phases[number]['from']} s, "
              f"and it did at {times[number]:.3f} s")
        assert share >= 95


@pytest.mark.parametrize("command", [["report"], ["timeline"], ["explain"], ["flamegraph"]])
def test_a_file_without_times_gets_a_clear_message(hotline, workspace, command):
    (workspace / "a.folded").write_text("a;b 1\n")
    for file in "a.folded", ROOT / "tests/unit/profile/version1.pb.gz":
        said = hotline.run(*command, "--from", 0.001, file, status=1).stderr
        assert "does not say when its samples were taken" in said, said


def test_a_delay_skips_the_start(hotline):
    hotline.drop_root()
    times = record_acts(hotline, 0.3, "--delay", 0.2, "-F", 999)
    assert times[0] < -0.1 and cut(hotline).through("^third ").total > 100
    said = hotline.run("record", "--delay", 60, "--", "true", status=1).stderr
    assert "ended within the --delay of 60 s" in said


def test_a_block_of_a_script_is_profiled_alone(hotline, prefix, workspace):
    hotline.drop_root()
    script = hotline.spawn([DEBIAN_PYTHON, workspace.copy("time/acts.py"), 0.3, "block"],
                           env={"PYTHONPATH": str(prefix / "share/hotline/python")})
    said = script.communicate()[1]
    assert script.returncode == 0 and "wrote block.folded, block.svg" in said, said
    stacks = Stacks.parse((workspace / "block.folded").read_text())
    assert stacks.through("^second ").total > 200
    stacks.assert_absent("^(first|third|_stop) ", beside="^second ")


@pytest.mark.parametrize("kills", [2, pytest.param(50, marks=FULL)])
def test_a_killed_job_leaves_all_but_its_last_interval(undisturbed_user, workspace, kills):
    user, chance, interval = undisturbed_user, random.Random(1), 0.25
    script, most_missing = workspace.copy("time/acts.py"), 0
    for _ in range(kills):
        for name in "out.pb.gz", "out.svg":
            (workspace / name).unlink(missing_ok=True)
        job = user.spawn([user.binary, "record", "-o", "out.pb.gz", "-o", "-", "-o", "out.svg",
                          "--save-every", interval, "--", DEBIAN_PYTHON, script, 600])
        began = float(job.stdout.readline())
        while not (workspace / "out.svg").exists():
            time.sleep(0.01)
        time.sleep(chance.uniform(0, 4 * interval))
        killed = time.time()
        os.killpg(job.pid, signal.SIGKILL)
        assert job.communicate()[0] == "", "a stream is written only at the end"

        assert "saved before the recording ended" in user.run("report", "out.pb.gz").stdout
        assert (workspace / "out.svg").read_text().endswith("</svg>\n")
        user.run("convert", "out.pb.gz", "-o", "out.json.gz")
        profile = exported(workspace)
        last = (profile["meta"]["startTime"] + profile["threads"][0]["samples"]["time"][-1]) / 1000
        assert last > began
        most_missing = max(most_missing, killed - last)
    print(f"at most {most_missing:.3f} s were missing")
    if kills > 2:  # Beside the interval, a batch of samples is always on its way.
        assert most_missing < interval + 0.15


def test_saves_do_not_replace_the_file_of_another_rank(hotline, workspace):
    # The other rank writes the file before the first save is due.
    script = f"echo other 1 >out.folded; exec {DEBIAN_PYTHON} {workspace.copy('time/acts.py')} 0.5"
    said = hotline.run("record", "-o", "out.folded", "--save-every", 0.6, "--", "sh", "-c",
                       script).stderr
    assert said.count("another process wrote") == 1, said
    assert (workspace / "out.folded").read_text() == "other 1\n"
    [ours] = workspace.path.glob("out.*.folded")
    assert "third" in ours.read_text()


@FULL
def test_the_firefox_profilers_own_tool_gives_our_totals(hotline, workspace):
    node, tool = conda_program("node", "node"), CACHE / "node" / "bin" / "profiler-cli"
    need(tool.exists(), "the Firefox Profiler's command-line tool")
    record_acts(hotline, 0.5, "-F", 999)

    def ask(*words):
        return workspace.run(node, tool, *words, stdin=subprocess.DEVNULL,
                             env={"HOME": str(workspace.path), "PATH": os.path.dirname(node)})

    ask("load", "out.json.gz")
    try:
        ask("thread", "select", "t-0")
        theirs = json.loads(ask("thread", "functions", "--json", "--limit", "100000"))["functions"]
        assert "Memory" in ask("counter", "list")
    finally:
        ask("stop")
    ours = json.loads(hotline.run("report", "--json", "out.pb.gz").stdout)["rows"]
    assert {row["name"]: (row["selfSamples"], row["totalSamples"]) for row in theirs
            if "acts.py" in row["name"]} == \
        {f"{row['name']} (acts.py)": (row["own"], row["total"]) for row in ours
         if row["file"] == "acts.py"}
    assert len(theirs) == len(ours)


def test_since_points_to_from_where_it_takes_a_long_recording(hotline, workspace):
    hotline.run("record", "-o", "out.pb.gz", "-o", "out.json.gz", "--wall", "--",
                program("sleep"), 2.2)
    start = exported(workspace)["meta"]["startTime"] / 1000
    second = time.strftime("%FT%TZ", time.gmtime(start + 1))
    assert "--from and --to cut" in hotline.run("report", "--since", second, "out.pb.gz").stderr
    assert hotline.run("report", "--since", "1h", "out.pb.gz").stderr == ""
