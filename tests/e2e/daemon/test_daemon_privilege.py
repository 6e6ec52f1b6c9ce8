"""hotlined: who gets to see what, in its files and through its socket."""

import os
import re
import select
import shutil

import pytest

from harness import Stacks, program
from harness import ORDINARY_USER as ALICE
from harness.daemon import wait_until

BOB = ALICE + 1
FAST = ["--frequency", 499, "--window", 3600]


@pytest.mark.parametrize("user", [ALICE, 0])
def test_a_worker_is_its_user_and_nothing_more(node, user):
    target = node.steps(user=user)
    node.start_daemon("--pid", target.pid)
    node.await_profiled(target)
    worker = node.worker_of(user)
    status = (node.proc / str(worker) / "status").read_text()
    for row in [f"Uid:(\t{user}){{4}}", f"Gid:(\t{user}){{4}}", "CapPrm:\t0+", "CapEff:\t0+",
                "CapAmb:\t0+", "NoNewPrivs:\t1"]:
        assert re.search(f"^{row}$", status, re.M), status
    assert re.search(f"Max data size( +{1 << 30}){{2}} ",
                     (node.proc / str(worker) / "limits").read_text())
    if user != 0:
        peek = node.run("cat", f"/proc/{worker}/maps", user=user, status=1)
        assert "Permission denied" in peek.stderr


def test_users_reach_their_own_processes_and_files_only(node):
    node.start_daemon(*FAST)
    target = node.steps(user=ALICE)
    node.ctl("attach", target.pid, user=ALICE)
    target.do("open 0.2")
    fetched = Stacks.parse(node.ctl("profile", target.pid, user=ALICE).stdout)
    assert fetched.through("^main", "^open_work").total > 50

    assert node.profiled(ALICE) == {target.pid}
    assert str(ALICE) not in node.ctl("status", user=BOB).stdout
    for verb in "attach", "detach", "profile":
        for pid in target.pid, 999999:
            assert f"you have no process {pid}" in node.ctl(verb, pid, user=BOB, status=1).stderr

    home = node.output / str(ALICE)
    file = next(home.rglob("*.folded"))
    assert "open_work" in node.run("cat", file, user=ALICE).stdout
    for user, *command in [(BOB, "cat", file), (BOB, "ls", home), (ALICE, "rm", "-f", file),
                           (ALICE, "ln", "-s", "/", home / "job-1"), (ALICE, "chmod", "777", home)]:
        assert node.run(*command, user=user, status=None).returncode != 0, command

    node.ctl("detach", target.pid, user=ALICE)
    target.do("secret 0.1")
    assert node.profiled() == set()
    node.flushed().assert_absent("^secret_work", beside="^open_work")


def test_user_attach_can_be_turned_off(node):
    node.start_daemon("--user-attach", "false")
    target = node.steps(user=ALICE)
    assert "user-attach" in node.ctl("attach", target.pid, user=ALICE, status=1).stderr
    node.ctl("attach", target.pid)
    assert node.profiled(ALICE) == {target.pid}


def assert_closed_to_alice(node, target):
    assert "closed to its own user" in node.ctl("attach", target.pid, user=ALICE, status=1).stderr


@pytest.mark.parametrize("sampler", ["perf", "bpf"])
def test_setuid_and_undumpable_processes_are_not_shown(node, sampler):
    node.start_daemon("--user", ALICE, "--sampler", sampler, *FAST)
    setuid = shutil.copy(node.steps_program, node.workspace / "setuid")
    os.chown(setuid, BOB, BOB)
    os.chmod(setuid, 0o4755)
    parent, hiding = node.steps(user=ALICE), node.steps(user=ALICE)
    node.await_profiled(parent, hiding)
    parent.do(f"run {setuid} secret 0.2", "open 0.1")
    hiding.do("hide 0", "secret 0.2")

    for target in hiding, node.steps(setuid, user=ALICE):
        assert_closed_to_alice(node, target)
    node.flushed().assert_absent("secret_work|^setuid", beside="^open_work")


def test_a_process_is_profiled_again_after_a_moment_in_a_setuid_program(node):
    node.start_daemon("--user", ALICE, *FAST)
    setuid = shutil.copy(program("setpriv"), node.workspace / "setpriv")
    os.chown(setuid, BOB, BOB)
    os.chmod(setuid, 0o4755)
    target = node.steps(user=ALICE)
    node.await_profiled(target)
    print(f"shell exec {setuid} --reuid={ALICE} {node.steps_program}",
          file=target.process.stdin, flush=True)
    target.expect("ready")
    wait_until(lambda: target.do("open 0.1") or node.flushed().through("^open_work").total,
               "samples")


def test_a_process_with_a_borrowed_group_or_capability_is_refused(node):
    node.start_daemon(*FAST)
    node.ctl("attach", node.steps(user=ALICE).pid)
    for group, capability in (BOB, "-all"), (ALICE, "+kill"):
        target = node.steps("setpriv", f"--reuid={ALICE}", f"--regid={group}", "--clear-groups",
                            f"--inh-caps={capability}", f"--ambient-caps={capability}",
                            node.steps_program)
        assert_closed_to_alice(node, target)


def test_paths_that_a_user_can_change_are_refused(node):
    place = node.workspace / "place"
    place.mkdir()
    node.output.symlink_to(place)
    os.lchown(node.output, ALICE, ALICE)
    assert f"a symbolic link of user {ALICE}" in node.run(*node.daemon_command(), status=1).stderr
    os.chown(place, ALICE, ALICE)
    assert "other users can change" in node.run(*node.daemon_command("--output-dir", place),
                                                status=1).stderr
    assert list(place.iterdir()) == []


@pytest.fixture
def refused(node):
    """Starts hotline as a user whom the kernel gives no counters."""
    wrapper = node.workspace.compile("daemon/without_perf.c")
    return lambda *arguments, user=ALICE, **options: node.spawn(
        wrapper, node.bin / "hotline", *arguments, user=user, **options)


def await_recording(recorder):
    while "hotline: recording" not in (line := recorder.stderr.readline()):
        assert line, "hotline did not attach"


def test_doctor_counts_on_the_daemon_when_the_kernel_refuses(node, refused):
    node.start_daemon()
    doctor = refused("doctor")
    said = doctor.communicate()[0]
    assert doctor.returncode == 0, said
    assert "note  sampling" in said and "records in your place" in said


def test_record_goes_through_the_daemon_when_the_kernel_refuses(node, refused):
    target = node.steps(user=ALICE)
    record = ["record", "-F", 999, "-o", "-", "-p", target.pid]
    alone = refused(*record)
    assert "hotlined" in alone.communicate()[1] and alone.returncode == 1

    node.start_daemon()
    stranger = refused(*record, user=BOB)
    assert f"you have no process {target.pid}" in stranger.communicate()[1]
    recorder = refused(*record)
    await_recording(recorder)
    target.do("open 1.2", "secret 0.4")
    target.process.communicate()
    folded, summary = recorder.communicate()
    assert recorder.returncode == 0, summary
    Stacks.parse(folded).assert_split({("^main", "^open_work"): 75, ("^main", "^secret_work"): 25})

    launcher = refused("record", "-o", "-", "--", node.steps_program, "open", 0.2)
    folded, summary = launcher.communicate()
    assert Stacks.parse(folded).through("^main", "^open_work").total > 20, summary
    assert list(node.output.rglob("*.folded")) == []


def test_an_owner_override_holds_through_the_daemon(node, refused):
    node.start_daemon()
    for flags, is_mine in ([], True), (["--library-code", node.steps_program], False):
        launcher = refused("record", *flags, "-o", "-", "--", node.steps_program, "open", 0.2)
        summary = launcher.communicate()[1]
        assert "hotlined made this recording" in summary
        # The summary gives the line of a frame that is the user's, and only the file of any other.
        assert bool(re.search(r"%  \w+ \(\S+:\d+\)", summary)) == is_mine, summary


def test_top_goes_through_the_daemon_too(node, refused):
    node.start_daemon()
    target = node.spawn(node.steps_program, "pulse", 0.02, user=ALICE)
    screen, terminal = os.openpty()
    refused("top", "-p", target.inner_pid, stdin=terminal, stdout=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    with open(screen, "rb", buffering=0) as output:
        shown = b""
        while b"spin" not in shown:
            assert select.select([output], [], [], 60)[0], shown
            shown += output.read(4096)


@pytest.mark.limit
def test_recordings_through_the_daemon_are_limited(node, refused):
    node.start_daemon()
    record = ["record", "--sampler", "perf", "-o", "-", "-p", node.steps(user=ALICE).pid]
    assert "up to 10000 Hz" in refused(*record, "-F", 10001).communicate()[1]
    for _ in range(16):
        await_recording(refused(*record))
    assert "limit of 16 recordings" in refused(*record).communicate()[1]


@pytest.mark.full
def test_a_recording_through_the_daemon_keeps_what_it_has_when_the_daemon_dies(node, refused):
    daemon = node.start_daemon()
    target = node.spawn(node.steps_program, "pulse", 0.02, user=ALICE)
    recorder = refused("record", "-o", "-", "-p", target.inner_pid)
    await_recording(recorder)
    node.run("sleep", 8)
    daemon.kill()
    folded, summary = recorder.communicate()
    assert "the recording ends early" in summary
    assert Stacks.parse(folded).through("^open_work").total > 0
