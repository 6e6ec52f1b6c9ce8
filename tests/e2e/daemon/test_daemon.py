"""hotlined: what it selects, what it stores, and how it is operated."""

import gzip
import os
import random
import re
import shutil
import signal
import time

import pytest

from harness import ORDINARY_USER as ALICE
from harness import conda_program, every, need
from harness.daemon import stacks_in, wait_until

BOB = ALICE + 1
FAST = ["--frequency", 499, "--window", 3600]


def metric(node, name):
    text = (node.workspace / "hotlined.prom").read_text()
    return float(re.search(rf"^hotlined_{name} (\S+)$", text, re.M)[1])


@pytest.mark.parametrize("sampler", ["perf", "bpf"])
def test_a_user_finds_the_callers_of_their_numba_job(node, sampler):
    node.start_daemon("--min-uid", 1000, "--sampler", sampler, *FAST)
    script = node.workspace.copy("daemon/job.py")
    job = node.spawn(conda_program("numba"), script, user=ALICE,
                     env={"SLURM_JOB_ID": "77", "SLURM_PROCID": "3"})
    assert job.stdout.readline() == "ready\n"
    wait_until(lambda: time.sleep(1) or node.flushed().through("^main", "^heavy").total > 1100,
               "samples")
    (node.workspace / "stop").touch()

    folder = node.output / str(ALICE) / "job-77"
    stacks = stacks_in(folder)
    stacks.assert_split({"^heavy ": 75, "^light ": 25})
    callers = {caller for frames, _ in stacks.counts for caller, callee in zip(frames, frames[1:])
               if callee.startswith(("heavy ", "light "))}
    assert any(caller.startswith("main (job.py:") for caller in callers)
    assert every(caller.startswith(("main (job.py:", "[python?]")) for caller in callers), callers
    assert f"{sampler} sampler" in node.ctl("status").stdout
    drawn = node.hotline("flamegraph", folder, "--since", "2h", user=ALICE).stdout
    assert "<svg" in drawn and "heavy" in drawn
    ranks = node.hotline("report", "--by", "rank", folder, user=ALICE).stdout
    assert re.search(r"\b3$", ranks, re.M)


def test_min_uid_takes_the_busy_processes_of_ordinary_users(node):
    node.start_daemon("--min-uid", 1000, *FAST)
    idle, busy, system = node.steps(user=ALICE), node.steps(user=ALICE), node.steps(user=999)
    system.do("open 0.2")
    wait_until(lambda: busy.do("open 0.2") or busy.pid in node.profiled(), "the busy process")
    assert node.profiled() == {busy.pid}, idle.pid

    # Each child stays too idle to be selected itself.
    busy.do("open 0.2", *[f"run {node.steps_program} secret 0.012"] * 25)
    stacks = node.flushed(f"{ALICE}/steps-{busy.pid}")
    assert stacks.through("^main", "^open_work").total > 50
    assert stacks.through("^main", "^secret_work").total > 50, "children stay with their parent"
    assert node.folders_of(ALICE) == {f"steps-{busy.pid}"}


def test_each_selector_takes_its_own_and_no_more(node):
    solver = shutil.copy(node.steps_program, node.workspace / "solver-with-a-long-name")
    by_pid, stranger = node.steps(), node.steps(user=ALICE)
    node.start_daemon("--pid", by_pid.pid, "--command", "solver*name", "--user", BOB, *FAST)
    by_command, by_user = node.steps(solver, user=ALICE), node.steps(user=BOB)
    stranger.do("open 0.1")
    node.await_profiled(by_pid, by_command, by_user)
    assert node.profiled() == {by_pid.pid, by_command.pid, by_user.pid}

    by_pid.do("open 0.2")
    assert node.flushed(0).through("^main", "^open_work").total > 50, "root's worker has no powers"


def test_a_cgroup_is_taken_with_all_below_it(node, cgroup):
    inside, outside = node.steps(user=ALICE), node.steps(user=ALICE)
    node.start_daemon("--cgroup", cgroup, *FAST)
    (cgroup / "step").mkdir()
    (cgroup / "step" / "cgroup.procs").write_text(str(inside.process.pid))
    node.await_profiled(inside)
    assert outside.pid not in node.profiled()


def test_a_reused_pid_is_not_taken_for_the_old_process(node):
    old = node.steps(user=ALICE)
    daemon = node.start_daemon("--pid", old.pid, "--user", BOB, *FAST)
    node.await_profiled(old)
    old.do("open 0.1")
    old.process.communicate()

    node.run("bash", "-c", f"echo {old.pid - 1} > /proc/sys/kernel/ns_last_pid")
    new = node.steps(user=ALICE)
    assert new.pid == old.pid
    daemon.send_signal(signal.SIGHUP)
    witness = node.steps(user=BOB)
    node.await_profiled(witness)  # So there has been a scan since.
    new.do("secret 0.1")
    assert node.profiled() == {witness.pid}
    node.flushed().assert_absent("^secret_work", beside="^open_work")


def test_a_job_label_names_no_other_place(node):
    node.start_daemon("--user", ALICE, *FAST)
    target = node.steps(user=ALICE, env={"SLURM_JOB_ID": f"../../{BOB}/x"})
    node.await_profiled(target)
    target.do("open 0.1")
    node.ctl("flush")
    assert {path.parent for path in node.output.rglob("*.folded")} == \
        {node.output / str(ALICE) / f"steps-{target.pid}"}


def test_sighup_applies_a_good_file_only_and_sigterm_flushes(node):
    config = node.workspace / "hotlined.conf"
    config.write_text(f"user = {ALICE}\nwindow = 3600\n")
    daemon = node.start_daemon("--config", config)
    alice, bob = node.steps(user=ALICE), node.steps(user=BOB)
    node.await_profiled(alice)

    config.write_text(f"user = {BOB}\n\nfrequency = fast\n")
    daemon.send_signal(signal.SIGHUP)
    wait_until(lambda: f"{config}:3: frequency: 'fast'" in node.log, "the complaint")
    assert node.profiled() == {alice.pid}
    assert f"{config}:3:" in node.run(*node.daemon_command("--config", config, "--check-config"),
                                      status=1).stderr

    config.write_text(f"user = {BOB}\nwindow = 3600\nfrequency = 499\n")
    daemon.send_signal(signal.SIGHUP)
    wait_until(lambda: node.profiled() == {bob.pid}, "the new selector")
    bob.do("open 0.2")
    daemon.terminate()
    assert daemon.wait() == 0 and not node.socket.exists()
    assert stacks_in(node.output / str(BOB)).through("^open_work").total > 50


def test_a_full_disk_is_logged_and_survived(node):
    node.output.mkdir()
    node.run("mount", "-t", "tmpfs", "-o", "size=64k,mode=755", "none", node.output)
    node.run("dd", "if=/dev/zero", f"of={node.output}/ballast", status=1)
    node.start_daemon("--user", ALICE, *FAST)
    target = node.steps(user=ALICE)
    node.await_profiled(target)
    target.do("open 0.1")
    assert "No space left" in node.ctl("flush", status=1).stderr
    assert "No space left" in node.log
    assert node.run("find", node.output / str(ALICE), "-type", "f").stdout == ""

    node.run("rm", node.output / "ballast")
    target.do("open 0.1")
    assert "open_work" in node.ctl("profile", target.pid).stdout


@pytest.mark.full
def test_the_cpu_budget_lowers_the_rate_and_says_so(node):
    node.start_daemon("--user", ALICE, "--frequency", 999, "--window", 1, "--cpu-budget", 1e-5,
                      "--metrics-file", "hotlined.prom")
    node.spawn(node.steps_program, "pulse", 0.005, user=ALICE)
    wait_until(lambda: metric(node, "slowed_users") == 1, "a lower rate")
    assert "1 Hz instead of 999 Hz, to stay within the CPU budget" in node.log
    wait_until(lambda: " at 1 Hz" in node.ctl("status", user=ALICE).stdout, "the new worker")
    assert metric(node, "samples_total") > 0 and metric(node, "worker_failures_total") == 0


def test_a_second_daemon_leaves_the_first_alone(node):
    node.start_daemon()
    assert "another program listens" in node.run(*node.daemon_command(), status=1).stderr
    assert "another hotlined writes" in node.run(*node.daemon_command("--socket", "other"),
                                                 status=1).stderr
    node.ctl("status")


def test_an_ordinary_user_can_run_one_for_their_own_processes(node):
    need(int(open("/proc/sys/kernel/perf_event_paranoid").read()) <= 2, "perf_event_paranoid <= 2")
    os.chown(node.workspace.path, ALICE, ALICE)
    own, other = node.steps(user=ALICE), node.steps(user=BOB)
    node.start_daemon("--command", "steps", *FAST, user=ALICE)
    wait_until(lambda: node.profiled(ALICE) == {own.pid}, f"{own.pid} without {other.pid}")
    own.do("open 0.1")
    assert "open_work" in node.ctl("profile", own.pid, user=ALICE).stdout


def finished_windows(node):
    """Checks that each file is whole, and returns their contents."""
    files = {path: path.read_bytes() for path in node.output.glob("*/*/[0-9]*")}
    assert files
    for path, content in files.items():
        assert gzip.decompress(content) if path.suffix == ".gz" else content.endswith(b"\n")
    return files


def live_workers(node):
    def is_live_worker(stat):
        try:
            return re.search(r"\(hotlined-worker\) [^Z]", stat.read_text())
        except OSError:
            return False
    return [stat.parent.name for stat in node.proc.glob("[0-9]*/stat") if is_live_worker(stat)]


@pytest.mark.parametrize("kills", [2, pytest.param(50, marks=pytest.mark.full)])
def test_kills_cost_no_finished_window_and_leave_no_orphan(node, kills):
    options = ["--user", ALICE, "--user", BOB, "--frequency", 499, "--window", 1]
    daemon = node.start_daemon(*options)
    for user in ALICE, BOB:
        node.spawn(node.steps_program, "pulse", 0.01, user=user)

    def await_window_of(user):
        def names():
            return set((node.output / str(user)).glob("*/*.folded"))
        before = names()
        wait_until(lambda: names() - before, "the next window")

    moments = random.Random(6)
    for kill in range(kills):
        await_window_of(ALICE)
        workers = {user: wait_until(lambda: node.worker_of(user), "a worker")
                   for user in (ALICE, BOB)}
        finished = finished_windows(node)
        time.sleep(moments.random())
        if kill % 2:
            daemon.kill()
            daemon.wait()
            wait_until(lambda: not live_workers(node), "the workers to die with the supervisor")
            daemon = node.start_daemon(*options)
        else:
            node.kill(workers[ALICE])
            await_window_of(BOB)
            wait_until(lambda: node.worker_of(ALICE) not in (None, workers[ALICE]), "a new worker")
            wait_until(lambda: len(live_workers(node)) == 2, "it to start, and no third")
            assert node.worker_of(BOB) == workers[BOB]
        assert finished.items() <= finished_windows(node).items()

    daemon.terminate()
    assert daemon.wait() == 0 and not list(node.output.rglob("*.tmp"))
    assert "open_work" in node.hotline("convert", node.output, "-o", "-").stdout
