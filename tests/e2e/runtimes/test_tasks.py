"""Threads by their Python names, asyncio's tasks, and Julia's under the line that waits."""

import json
import re

import pytest

from harness import DEBIAN_PYTHON, conda_program
from harness.marked_lines import line_number
from harness.python import SAMPLED_PYTHONS, interpreter

AWAITING, MEANWHILE, OFF_CPU = r"^\[awaiting\]$", r"^\[meanwhile\]$", r"^\[off-cpu\]$"
FULL = pytest.mark.full


def at(workload, mark):
    number = line_number(f"tasks/{workload}", f"# line: {mark}$")
    return rf" \({re.escape(workload)}:{number}\)"


def rows_by(user, label):
    """The share of each value of a label in out.pb.gz."""
    report = json.loads(user.run("report", "--by", label, "--json", "out.pb.gz").stdout)
    whole = sum(row["own"] for row in report["rows"])
    return {row["name"]: row["own"] / whole for row in report["rows"]}


@pytest.mark.parametrize("profiler, python", SAMPLED_PYTHONS, indirect=["profiler"])
def test_threads_have_their_python_names(user, python):
    python = interpreter(python)
    script = user.workspace.copy("tasks/named_threads.py")
    stacks = user.launch(python, script, options=["-o", "out.pb.gz"]).stacks
    [process] = {frames[0] for frames, _ in stacks.counts}
    names = {row.rpartition("/")[0] for row, share in rows_by(user, "thread").items()
             if share > 0.03}
    assert names == {process, "writer", "has-a-dict", "Größe, longer than the kernel allows",
                     "from-prctl", "pool_0"}
    assert process.startswith("python")


def test_processes_have_their_commands(hotline):
    hotline.drop_root()
    (hotline.workspace / "work.py").write_text("import time\nwhile time.process_time() < 0.2: pass")
    script = f"{DEBIAN_PYTHON} work.py --token=secret; {DEBIAN_PYTHON} -m work"
    stacks = hotline.launch("sh", "-c", script, options=["-o", "out.pb.gz"]).stacks
    commands = {row for row, share in rows_by(hotline, "command").items() if share > 0.1}
    assert commands == {"python3 work.py", "python3 -m work"}
    assert {frames[0] for frames, _ in stacks.through("work.py").counts} == {"python3"}


@pytest.mark.parametrize("profiler, python", SAMPLED_PYTHONS, indirect=["profiler"])
def test_a_sleeping_event_loop_shows_where_its_tasks_await(user, python):
    """A busy machine lengthens sleeps and delays reads, so the bounds here are one-sided."""
    script = user.workspace.copy("tasks/awaits.py")
    stacks = user.launch(interpreter(python), script, options=["--wall"]).stacks
    tasks = stacks.through(at(script, "run"), AWAITING, OFF_CPU)
    assert tasks.total == stacks.through(AWAITING).total

    def milliseconds(*marks):
        return tasks.through(AWAITING, *(at(script, mark) for mark in marks), "^sleep ").total

    assert milliseconds("alone", "fetch") > 250
    assert milliseconds("iterate", "in generator", "fetch") > 160
    assert milliseconds("long") > 150
    assert milliseconds("brief") < milliseconds("long")
    # Four tasks share one wait.
    consuming = tasks.through(at(script, "consume"), "get ").total
    assert milliseconds("produce") > 80
    assert consuming == pytest.approx(3 * milliseconds("produce"), rel=0.15)


@FULL
@pytest.mark.limit
@pytest.mark.parametrize("python", ["debian", "python3.14"])
def test_thousands_of_tasks_share_the_sleep_of_one_thread(hotline, python):
    hotline.drop_root()
    script = hotline.workspace.copy("tasks/many_tasks.py")
    recording = hotline.launch(interpreter(python), script, options=["--wall"])
    tasks = recording.stacks.through(AWAITING)
    tasks.assert_split({"^common ": 75, "^rare ": 25}, tolerance=8)
    assert tasks.total <= 1000 * float(recording.stdout)


JULIAS = [
    # The main thread runs tasks too.
    ("perf", "julia", "2,0"),
    pytest.param("perf", "julia", "2", marks=FULL), pytest.param("bpf", "julia", "2,0", marks=FULL),
    pytest.param("perf", "julia1.10", "2", marks=FULL)]


@pytest.mark.parametrize("profiler, julia, threads", JULIAS, indirect=["profiler"])
def test_julias_tasks_and_collector_are_under_the_line_that_waits(user, julia, threads):
    script = user.workspace.copy("tasks/waits.jl")
    stacks = user.attach(conda_program(julia, "julia"), f"--threads={threads}",
                         "--gcthreads=2", script, env={"ENABLE_GDBLISTENER": "1"}).stacks

    def share_under(mark, work):
        samples = stacks.through(work)
        assert samples.total > 100, stacks
        print(f"{work}: {samples.share(at(script, mark), MEANWHILE, work):.0f}% under '{mark}'")
        return samples.share(at(script, mark), MEANWHILE, work)

    assert share_under("threads", "^in_loop ") > 60
    assert share_under("fetch", "^in_task ") > 60
    # Loops of a few milliseconds take turns: their callers are certain, and which one waits is not.
    assert share_under("main", "^in_(first|second) ") > 60
    assert stacks.through(at(script, "first"), MEANWHILE, "^in_second ").total <= 80
    assert stacks.through(at(script, "second"), MEANWHILE, "^in_first ").total <= 80
    # The script does not wait for this task.
    background = stacks.through("^in_background ")
    assert background.total > 30 and background.share(MEANWHILE) < 30, background

    collector = stacks.through(r"^\[gc\]$").where(
        lambda frames: frames[1] == "[gc]" or "[meanwhile]" in frames)
    assert collector.total > 30, stacks
    assert collector.share(at(script, "collect"), MEANWHILE) > 60, collector


@FULL
def test_julias_tasks_stay_at_the_root_on_request(hotline):
    script = hotline.workspace.copy("tasks/waits.jl")
    stacks = hotline.attach(conda_program("julia", "julia"), "--threads=2", script,
                            options=["--no-meanwhile"]).stacks
    stacks.assert_absent(MEANWHILE, beside="^in_loop ")
