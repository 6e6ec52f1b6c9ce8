"""`hotline dump` says where every thread is."""

import re
import time

import pytest

from harness import DEBIAN_PYTHON, ORDINARY_USER, program
from harness.marked_lines import line_number


def quoted(function, workload, mark):
    name = workload.rpartition("/")[2]
    return f"• {function} ({name}:{line_number(workload, f'# line: {mark}$')})   "


def assert_shows_the_deadlock(text):
    groups = text.split("\n\n")[1:]
    for name in "writer", "reader":
        [group] = [each for each in groups if quoted(name, "time/stuck.py", name) in each]
        assert group.startswith(f"1 thread, asleep: name {name};") and ".acquire()" in group, text
    assert groups[-1].startswith("3 threads, running: name compute;"), text
    assert quoted("compute", "time/stuck.py", "compute") in groups[-1], text


def test_a_deadlock_shows_both_its_lines(hotline, workspace):
    hotline.drop_root()
    target = hotline.start(DEBIAN_PYTHON, workspace.copy("time/stuck.py"))
    assert_shows_the_deadlock(hotline.run("dump", "-p", target.pid).stdout)
    assert_shows_the_deadlock(hotline.run("dump", "--mine", "-p", target.pid).stdout)

    hotline.run("dump", "-p", target.pid, "-o", "%h.pb.gz")
    [saved] = workspace.path.glob("*.pb.gz")
    assert_shows_the_deadlock(hotline.run("dump", saved).stdout)
    assert "12 samples of threads" in hotline.run("report", saved, saved).stdout
    assert target.process.poll() is None


def test_what_is_not_a_dump_is_refused(hotline, workspace):
    (workspace / "a.folded").write_text("a;b 1\n")
    assert "not a dump" in hotline.run("dump", "a.folded", status=1).stderr
    assert "either -p" in hotline.run("dump", status=2).stderr
    assert "no process" in hotline.run("dump", "-p", 4194303, status=1).stderr


@pytest.mark.full
def test_the_daemon_dumps_where_the_kernel_refuses(node, workspace):
    node.start_daemon()
    target = node.spawn(DEBIAN_PYTHON, workspace.copy("time/stuck.py"), user=ORDINARY_USER)
    assert target.stdout.readline() == "ready\n"
    done = node.run(workspace.compile("daemon/without_perf.c"), node.bin / "hotline", "dump",
                    "-p", target.inner_pid, user=ORDINARY_USER)
    assert "hotlined made this" in done.stderr
    assert_shows_the_deadlock(done.stdout)


@pytest.mark.full
def test_the_rank_that_is_not_in_the_barrier_comes_first(hotline, workspace):
    hotline.drop_root()
    workload = "findings/ranks.py"
    job = hotline.start(program("mpirun"), "--oversubscribe", "-n", 8, DEBIAN_PYTHON,
                        workspace.copy(workload), "stuck")
    try:
        time.sleep(0.5)
        began = time.monotonic()
        text = hotline.run("dump", "-p", job.pid).stdout
        print(f"{text}\nin {time.monotonic() - began:.2f} s")
    finally:
        job.process.terminate()  # Each rank has a process group of its own, which mpirun ends.
        job.process.wait()
    odd, rest = text.split("\n\n")[1:3]
    assert odd.startswith("1 thread, asleep: rank 5;"), text
    assert quoted("<module>", workload, "stuck") in odd, text
    assert re.match(r"7 threads, .*: ranks 0-4, 6-7;", rest), text
    assert quoted("<module>", workload, "barrier") in rest, text
