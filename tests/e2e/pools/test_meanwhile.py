"""What other threads and processes run goes under the line that waits, whatever connects them."""

import json

import pytest

from harness import conda_program
from harness.marked_lines import frame_at

WAITS = "pools/waits.py"
LIBRARIES = "pools/libraries.py"
MEANWHILE = r"^\[meanwhile\]$"


def record_waits(profiler, how, *options):
    command = [conda_program("numba"), profiler.workspace.copy(WAITS), how]
    return profiler.launch(*command, options=options).stacks


def assert_each_task_is_under_its_line(stacks, *between):
    for line, other in [("first", "second"), ("second", "first")]:
        task = stacks.through(f"^{line}_task ")
        assert task.total > 400, stacks
        assert task.share(frame_at("main", WAITS, line), MEANWHILE, *between) > 85, task
        assert task.share(frame_at("main", WAITS, other)) < 1, task
        assert task.share(frame_at("main", WAITS, "make")) == 0, task


@pytest.mark.parametrize("how", [
    "threads", "fork",
    *(pytest.param(how, marks=pytest.mark.full) for how in ["polling", "spawn", "forkserver"])])
def test_work_goes_under_the_line_that_waits(user, how):
    stacks = record_waits(user, how)
    assert_each_task_is_under_its_line(stacks)
    if how in ("threads", "fork"):
        assert stacks.share(MEANWHILE, "^python$") == 0, stacks


def test_another_program_keeps_its_name_and_its_own_labels(hotline):
    stacks = record_waits(hotline, "command", "-o", "out.pb.gz")
    assert_each_task_is_under_its_line(stacks, "^python$")
    rows = json.loads(hotline.run("report", "--by", "pid", "--json", "out.pb.gz").stdout)["rows"]
    assert len([row for row in rows if row["total"] > 400]) == 2, rows


def test_it_can_be_turned_off(hotline):
    stacks = record_waits(hotline, "fork", "--no-meanwhile")
    tasks = stacks.through("_task ")
    assert tasks.total > 1000 and stacks.share(MEANWHILE) == 0, stacks
    assert tasks.share("^main ") == 0 and tasks.share("_bootstrap ") > 95, tasks


def test_a_background_thread_is_not_under_a_line_that_computes(user):
    thread = record_waits(user, "background").through("^first_task ")
    caller = "beside_a_background_thread"
    assert thread.through(frame_at(caller, WAITS, "sleeps"), MEANWHILE).total > 350, thread
    assert thread.total - thread.through(MEANWHILE).total > 100, thread
    assert thread.share(frame_at(caller, WAITS, "computes")) < 2, thread


@pytest.mark.full
@pytest.mark.parametrize("library", ["joblib", "sklearn", "polars", "dask", "jax"])
def test_a_real_librarys_work_is_under_the_step_that_asked_for_it(hotline, library):
    hotline.sampler = "perf"
    hotline.drop_root()
    command = [conda_program("science"), hotline.workspace.copy(LIBRARIES), library]
    recording = hotline.launch(*command)
    timers = json.loads(recording.stdout)
    for step, seconds in timers.items():
        found = recording.stacks.through(frame_at("<module>", LIBRARIES, step)).total / 999
        assert abs(found - seconds) < 0.05 * sum(timers.values()), (step, timers, recording.stacks)
    # As each Python process exits it collects all its objects, and no line is running by then.
    before_exit = recording.stacks.where(lambda frames: frames[1:2] != ["[gc]"])
    assert before_exit.share(r"libraries\.py:") > 90, recording.stacks
