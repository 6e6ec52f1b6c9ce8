"""hotlined with jobs of short processes, and with files that are removed, damaged or too many."""

import contextlib
import json
import os
import re
import shutil
import time

import pytest

from harness import BUILD, DEBIAN_PYTHON, Stacks
from harness import ORDINARY_USER as ALICE
from harness.daemon import stacks_in, wait_until
from harness.machine import stolen_seconds

FAST = ["--frequency", 499, "--window", 3600]
JOB = {"SLURM_JOB_ID": "7"}
each_sampler = pytest.mark.parametrize(
    "sampler", ["bpf", pytest.param("perf", marks=pytest.mark.full)])


def job_folder(node):
    return node.output / str(ALICE) / "job-7"


def counted_seconds(node, folder):
    """The CPU time that is in samples, and all that was counted."""
    done = node.hotline("report", folder, status=None)
    if found := re.search(r"no samples, but ([\d.]+) s of CPU time", done.stderr):
        return 0, float(found[1])
    # At the default rate. The report's seconds are too rounded where there is only one sample.
    sampled = int(re.search(r"(\d+) samples? of", done.stdout)[1]) / 19
    uncovered = re.search(r"([\d.]+)% not covered", done.stdout)
    return sampled, sampled / (1 - float(uncovered[1]) / 100) if uncovered else sampled


def commands(node, count, seconds):
    return f"for i in $(seq {count}); do {node.steps_program} open {seconds}; done"


def run_script(node, script, cgroup=None):
    """Runs a job to its end. Returns its CPU time, and how far a count of that may be off."""
    stolen = stolen_seconds()
    job = node.spawn("sh", "-c", f"read go; {script}", user=ALICE, env=JOB)
    if cgroup:
        (cgroup / "cgroup.procs").write_text(str(job.pid))
    print(file=job.stdin, flush=True)
    _, status, usage = os.wait4(job.pid, 0)
    job.returncode = status
    assert status == 0, job.stderr.read()
    node.ctl("flush")
    used = usage.ru_utime + usage.ru_stime
    return used, used / 10 + stolen_seconds() - stolen


@each_sampler
def test_python_processes_of_a_fifth_of_a_second_have_their_lines(node, sampler):
    node.start_daemon("--user", ALICE, "--sampler", sampler, "--window", 3600)
    # It has exited by the time of its fourth sample, after 0.21 s.
    (node.workspace / "short.py").write_text(
        "import time\ndef work():\n    while time.thread_time() < .18: sum(range(999))\nwork()\n")
    parent = node.steps(user=ALICE, env=JOB)
    node.await_profiled(parent)
    # With rests, so that each finds the daemon calm.
    parent.do(*[f"run {DEBIAN_PYTHON} -S short.py; sleep 0.6"] * 2,
              *[f"run {DEBIAN_PYTHON} -S short.py"] * 10)
    stacks = node.flushed().through("^python")
    assert stacks.total >= 12
    on_their_line = stacks.share(r"^<module> \(short.py:4\)", r"^work \(short.py:3\)")
    print(f"{on_their_line:.0f}% of {stacks.total} samples are on their line")
    assert on_their_line > 85, stacks


def test_a_job_of_short_commands_has_its_time_as_uncovered(node):
    node.start_daemon("--min-uid", 1000, "--event", "cpu-clock", "--sampler", "perf")
    other = node.spawn(node.steps_program, "pulse", 0.1, user=ALICE)
    used, margin = run_script(node, commands(node, 100, 0.04))
    sampled, counted = counted_seconds(node, job_folder(node))
    print(f"of {used:.2f} s, {counted:.2f} s were counted and {sampled:.2f} s sampled")
    assert sampled < used / 2 and counted == pytest.approx(used, abs=margin)
    sampled, counted = counted_seconds(node, node.output / str(ALICE) / f"steps-{other.inner_pid}")
    assert counted < sampled + 2 * margin, "the job's time is not put on another folder"


def test_a_script_keeps_its_time_when_a_scan_finds_only_its_first_command(node):
    node.start_daemon("--min-uid", 1000, "--event", "cpu-clock", "--sampler", "perf")
    script = commands(node, 12, 0.3)
    time.sleep((0.8 - time.time()) % 1)  # The daemon scans at each whole second.
    used, margin = run_script(node, script)
    _, counted = counted_seconds(node, job_folder(node))
    # A command that ends just as it is selected is lost.
    assert counted == pytest.approx(used, abs=margin + 0.3)


def test_a_job_of_short_commands_is_sampled_through_its_cgroup(node, cgroup):
    node.start_daemon("--min-uid", 1000, "--event", "cpu-clock")
    stranger = node.steps(user=ALICE)  # As another rank would, it shares the cgroup.
    (cgroup / "cgroup.procs").write_text(str(stranger.process.pid))
    used, margin = run_script(node, commands(node, 100, 0.04), cgroup)
    sampled, counted = counted_seconds(node, job_folder(node))
    print(f"of {used:.2f} s, {counted:.2f} s were counted and {sampled:.2f} s sampled")
    assert sampled > used / 2 and counted == pytest.approx(used, abs=margin)
    assert stacks_in(job_folder(node)).share("^steps$", "^main", "^open_work") > 75


@each_sampler
def test_a_cgroup_shows_nothing_of_other_users_and_setuid_programs(node, cgroup, sampler):
    node.start_daemon("--user", ALICE, "--sampler", sampler, *FAST)
    setuid = shutil.copy(node.steps_program, node.workspace / "setuid")
    os.chown(setuid, ALICE + 1, ALICE + 1)
    os.chmod(setuid, 0o4755)
    enter = f"echo $$ > {cgroup}/cgroup.procs; exec setpriv --clear-groups"
    target = node.steps("sh", "-c", f"{enter} --reuid={ALICE} --regid={ALICE} {node.steps_program}")
    node.await_profiled(target)
    node.run("sh", "-c", f"{enter} --reuid={ALICE + 1} {node.steps_program} secret 0.1")
    target.do(f"run {setuid} secret 0.1", "open 0.1")
    node.flushed().assert_absent("secret_work", beside="^open_work")


def test_a_shell_is_not_charged_for_a_child_that_was_profiled(node):
    node.start_daemon("--min-uid", 1000, *FAST)
    shell = node.spawn("sh", "-c", f"sh -c '{node.steps_program}; read go'; read go", user=ALICE)
    assert shell.stdout.readline() == "ready\n"
    wait_until(lambda: print("open 0.1", file=shell.stdin, flush=True) or shell.stdout.readline()
               and node.profiled(), "the busy child")
    child, = node.profiled()
    node.kill(child)
    for _ in range(2):  # Each shell in turn is handed the child's time, and a scan follows.
        witness = node.spawn(node.steps_program, "pulse", 0.05, user=ALICE)
        wait_until(lambda: witness.inner_pid in node.profiled(), "a scan")
        assert node.profiled() == {witness.inner_pid}
        witness.kill()
        witness.wait()
        print(file=shell.stdin, flush=True)


def test_a_detached_process_stays_out_when_its_parent_is_attached(node):
    node.start_daemon(*FAST)
    shell = node.steps("sh", "-c", f"{node.steps_program}; true", user=ALICE)
    child = int((node.proc / f"{shell.pid}/task/{shell.pid}/children").read_text())
    node.ctl("attach", child)
    shell.do("open 0.1")
    node.ctl("detach", child)
    node.ctl("attach", shell.pid)
    node.ctl("flush")
    shell.do("secret 0.1")
    node.flushed().assert_absent("^secret_work", beside="^open_work")


@each_sampler
def test_a_job_that_execs_often_stays_in_its_folder(node, sampler):
    node.start_daemon("--user", ALICE, "--sampler", sampler, "--frequency", 4999, "--window", 1)
    parent = node.steps(user=ALICE, env=JOB)
    node.await_profiled(parent)
    parent.do("run for i in $(seq 200); do env env env true; done",
              f"run env -i {node.steps_program} secret 0.05 run 'sleep 1.1' secret 0.05")
    stacks = node.flushed()
    assert stacks.through("^env$").total > 0 and stacks.through("^secret_work").total > 200
    assert node.folders_of(ALICE) == {"job-7"}


def test_a_removed_output_folder_is_made_anew(node):
    node.start_daemon("--user", ALICE, *FAST)
    target = node.steps(user=ALICE)
    node.await_profiled(target)
    shutil.rmtree(node.output)
    target.do("open 0.1")
    assert "open_work" in node.ctl("profile", target.pid, user=ALICE).stdout
    assert "another hotlined writes" in node.run(*node.daemon_command("--socket", "other"),
                                                 status=1).stderr

    shutil.rmtree(node.output)
    node.output.touch()
    target.do("open 0.1")
    node.ctl("flush", status=1)
    assert "your last window is lost" in node.ctl("status", user=ALICE).stdout


@pytest.mark.parametrize("env", [{}, JOB], ids=["alone", "in-a-job"])
def test_ctl_profile_finds_a_process_that_has_just_ended(node, env):
    node.start_daemon("--user", ALICE, *FAST)
    target, other = node.steps(user=ALICE, env=env), node.steps(user=ALICE, env=env)
    node.await_profiled(target, other)
    target.do("open 0.1")
    other.do("secret 0.1")
    for each in target, other:
        each.process.communicate()
    for user in ALICE, 0:  # By the second time, the worker has gone too.
        stacks = Stacks.parse(node.ctl("profile", target.pid, user=user).stdout)
        stacks.assert_absent("^secret_work", beside="^open_work")
    assert "you have no process" in node.ctl("profile", target.pid, user=ALICE + 1, status=1).stderr


@pytest.fixture
def two_windows(node):
    """The pprof files of a job's two windows, from a daemon that has stopped since."""
    daemon = node.start_daemon("--user", ALICE, *FAST)
    target = node.steps(user=ALICE, env=JOB)
    node.await_profiled(target)
    for step in "open 0.1", "secret 0.1":
        target.do(step)
        node.ctl("flush")
    daemon.kill()
    daemon.wait()
    target.process.communicate()
    return sorted(job_folder(node).glob("*.pb.gz"), key=lambda path: path.name.split(".")[0])[:2]


def test_a_damaged_window_costs_only_itself(node, two_windows):
    damaged = two_windows[0]
    damaged.write_bytes(damaged.read_bytes()[:100])
    done = node.hotline("convert", job_folder(node), "-o", "-", user=ALICE)
    assert damaged.name in done.stderr and "open_work" in done.stdout

    damaged.with_name(damaged.name.replace(".pb.gz", ".folded")).unlink()
    done = node.hotline("convert", job_folder(node), "-o", "-", user=ALICE)
    assert "lacks 1 file" in done.stderr and "secret_work" in done.stdout


def test_a_crowded_tree_is_merged_and_keeps_every_sample(node, two_windows):
    folder = job_folder(node)
    contents = [path.read_bytes() for path in two_windows]
    for path in folder.iterdir():
        path.unlink()
    midnight = int(time.time()) // 86400 * 86400 - 3 * 86400
    for number, start in enumerate(range(midnight, midnight + 2 * 86400, 1800)):
        window = folder / time.strftime("%Y%m%dT%H%M%SZ.pb.gz", time.gmtime(start))
        window.write_bytes(contents[number % 2])
        os.utime(window, (start, start))

    def report():
        return json.loads(node.hotline("report", "--json", folder, user=ALICE).stdout)["rows"]

    def kilobytes():
        blocks = 0
        for path in folder.iterdir():
            with contextlib.suppress(FileNotFoundError):
                blocks += -(-path.stat().st_size // 4096)
        return 4 * blocks

    before, limit = report(), kilobytes() / 1024
    daemon = node.start_daemon("--keep-mb", limit)
    wait_until(lambda: kilobytes() / 1024 < 0.8 * limit, "merged hours")
    daemon.terminate()
    daemon.wait()
    names = sorted(path.name for path in folder.iterdir())
    assert names[0].endswith("T000000Z_1h.pb.gz") and names[-1].endswith("T233000Z.pb.gz")
    assert report() == before

    for _ in range(4):  # As if the tree kept growing.
        limit = kilobytes() / 1024
        daemon = node.start_daemon("--keep-mb", limit)
        wait_until(lambda: kilobytes() / 1024 < 0.9 * limit, "more merges")
        daemon.terminate()
        daemon.wait()
        if list(folder.glob("*_1d.pb.gz")):
            break
    assert list(folder.glob("*_1d.pb.gz")) and report() == before
    assert "cannot merge" not in node.log


@pytest.mark.full
@pytest.mark.parametrize("jobs, ranks, stacks", [(1, 128, 10_000), (128, 1, 3_000)])
def test_the_merged_files_of_a_busy_week_fit_in_the_default_space(workspace, jobs, ranks, stacks):
    sizes = workspace.run(BUILD / "tests/probes/synthetic_week", str(ranks), str(stacks))
    _, window, hour, day = (jobs * int(size) / 2**20 for size in sizes.split())
    # An hour or a day is merged six minutes after its end, and a day expires with its last window.
    week = 66 * window + 24 * hour + 8 * day
    print(f"MiB: a window {window:.1f}, an hour {hour:.1f}, a day {day:.1f}, a week {week:.0f}")
    assert week < 1024


def test_doctor_tries_the_daemon(node):
    def verdicts(**options):
        said = node.hotline("doctor", user=ALICE, **options).stdout
        return "\n".join(re.findall(r"^\w+ +hotlined .*", said, re.M))

    assert re.fullmatch("note .* not running.*", verdicts())
    daemon = node.start_daemon()
    assert re.fullmatch("ok .* at 19 Hz into .*\nok .* records in your place .*", verdicts())
    daemon.terminate()
    daemon.wait()
    node.start_daemon("--user-attach", "false")
    assert re.search("^note .* cannot record for you: only root", verdicts(), re.M)
