"""hotlined at and past its limits."""

import signal
import socket
import struct
import time

import pytest

from harness import DEBIAN_PYTHON, every
from harness import ORDINARY_USER as ALICE
from harness.daemon import wait_until

pytestmark = pytest.mark.limit

BOB = ALICE + 1
FAST = ["--frequency", 999, "--window", 3600]


@pytest.fixture
def answer(node):
    """Starts the daemon. Gives what a script that uses calls.py prints."""
    node.start_daemon()
    node.workspace.copy("daemon/calls.py")
    return lambda script, **options: node.run(
        DEBIAN_PYTHON, "-Bc", f"from calls import *\n{script}", **options).stdout


def test_the_socket_limits_size_number_and_rate_for_each_user(node, answer):
    assert "over the limit of 4096" in answer("print(call(header(4097)).recv(999))", user=BOB)
    assert "malformed" in answer("print(call(header(4096) + bytes(4096)).recv(999))", user=BOB)
    assert "limit of 16 open requests" in answer(
        "held = [call() for _ in range(17)]\nprint(held[-1].recv(999))", user=BOB)
    replies = answer("""
burst = [call() for _ in range(500)]
for each in burst: each.shutdown(socket.SHUT_WR)
for each in burst: print(each.recv(999))""", user=BOB + 1).splitlines()
    too_fast = ["20 requests a second" in reply for reply in replies]
    assert any(too_fast) and not any(too_fast[:100])
    node.ctl("status", user=ALICE)


def test_root_is_served_when_all_requests_are_taken(answer):
    last, one_more, roots = answer(f"""
held = [call(user={ALICE} + n // 16) for n in range(511)]
status = header(1) + bytes(1)
last = call(user={ALICE + 40})
one_more = call(user={ALICE + 41}).recv(999)
roots = call(status).recv(999)
last.send(status)
print(last.recv(999), one_more, roots, sep="\\n")""").splitlines()
    assert "limit of 512 open requests" in one_more
    assert "profiles" in last and "profiles" in roots


@pytest.mark.full
def test_a_request_that_does_not_arrive_is_closed(answer):
    start = time.monotonic()
    assert answer("print(call(header(5)).recv(999))", user=BOB) == "b''\n"
    assert time.monotonic() - start >= 10


@pytest.mark.full
def test_the_recordings_of_all_users_are_limited(answer):
    *served, refused = answer(f"""
held = [record({ALICE} + n // 16) for n in range(129)]
for _, reply in held: print(reply)""").splitlines()
    assert every("nanoseconds" in reply for reply in served) and len(served) == 128
    assert "limit of 128 recordings" in refused


@pytest.mark.full
def test_one_user_too_many_waits_for_a_place(node):
    node.start_daemon("--command", "sleep", "--user", ALICE, "--sampler", "perf")
    sleepers = [node.spawn("sleep", 600, user=BOB + n, stdin=None, stdout=None, stderr=None)
                for n in range(256)]
    wait_until(lambda: time.sleep(1) or len(node.profiled()) == 256, "256 users")
    late = node.steps(user=ALICE)
    wait_until(lambda: "limit of 256 users" in node.log, "the complaint")
    assert "limit of 256 users" in node.ctl("attach", late.pid, status=1).stderr

    sleepers[0].kill()
    wait_until(lambda: late.do("open 0.01") or node.ctl("flush") and late.pid in node.profiled(),
               "the free place")


@pytest.mark.parametrize("depth", [60, 300])
def test_a_window_with_too_much_folded_text_keeps_its_pprof_file(node, depth):
    node.start_daemon("--user", ALICE, "--sampler", "perf", *FAST)
    target = node.steps(user=ALICE)
    node.await_profiled(target)
    target.do("descend 25")  # 10 MiB of folded text or more; it grows with the square.
    assert node.flushed().through("^descend_").total > 0

    target.do(f"descend {depth}", "open 0.1")
    node.flushed().assert_absent("^open_work", beside="^descend_")
    assert "open_work" in node.hotline("report", "--only", "open_work", node.output).stdout


@pytest.mark.full
def test_a_window_that_is_too_large_costs_only_itself(node):
    node.start_daemon("--user", ALICE, "--sampler", "perf", *FAST)
    target = node.steps(user=ALICE)
    node.await_profiled(target)
    target.do("descend 190")
    fault = "reached its memory limit"
    assert fault in node.ctl("flush", status=1).stderr
    wait_until(lambda: fault in node.log, "the complaint")
    node.await_profiled(target)
    target.do("open 0.1")
    assert node.flushed().through("^open_work").total > 0


@pytest.mark.full
def test_a_windows_folders_together_may_be_more_than_a_worker_holds(node):
    node.start_daemon("--user", ALICE, "--sampler", "perf", "--keep-mb", 50, *FAST)
    target = node.steps(user=ALICE)
    node.await_profiled(target)
    target.do(f"run for job in $(seq 40); do SLURM_JOB_ID=$job {node.steps_program} "
              "descend 30 run 'sleep 3' & done; wait")
    node.ctl("flush")
    assert "worker" not in node.log


@pytest.mark.full
def test_a_frozen_worker_is_replaced(node):
    node.start_daemon("--user", ALICE)
    node.await_profiled(node.steps(user=ALICE))
    frozen = node.worker_of(ALICE)
    node.kill(frozen, signal.SIGSTOP)
    assert "no answer for 60 s" in node.ctl("flush", status=1).stderr
    wait_until(lambda: node.worker_of(ALICE) not in (None, frozen), "a new worker")


@pytest.mark.full
def test_a_window_has_a_limited_number_of_folders(node):
    node.start_daemon("--user", ALICE, "--frequency", 999, "--window", 3600)
    target = node.steps(user=ALICE)
    node.await_profiled(target)
    for batch in range(0, 300, 100):
        target.do(f"run for job in $(seq {batch} {batch + 99}); do SLURM_JOB_ID=$job "
                  f"{node.steps_program} open 0.004 run 'sleep 3' & done; wait")
    node.ctl("flush")
    assert len(node.folders_of(ALICE)) == 256 and "others-0" in node.folders_of(ALICE)


def test_one_user_cannot_fill_the_log(node):
    start = time.monotonic()
    node.start_daemon("--user", ALICE, *FAST)
    node.await_profiled(node.steps(user=ALICE))
    for _ in range(30):  # Each is refused, as it has a group that Alice lacks.
        node.spawn("setpriv", f"--reuid={ALICE}", f"--regid={BOB}", "--clear-groups", "sleep", 600)
    wait_until(lambda: node.ctl("status").stdout.count("refused: ") == 30, "the refusals")
    assert 10 <= node.log.count(f"user {ALICE}: ") <= 10 + (time.monotonic() - start) // 30


@pytest.mark.parametrize("reply, complaint", [
    (struct.pack("II", 0x484f5401, (32 << 20) + 1), "over the limit of 33554432"),
    pytest.param(b"", "within 90 s", marks=pytest.mark.full)], ids=["long", "late"])
def test_a_client_gives_up_on_a_reply(hotline, workspace, reply, complaint):
    with socket.socket(socket.AF_UNIX) as stand_in:
        stand_in.bind(str(workspace / "control"))
        stand_in.listen()
        client = hotline.spawn([hotline.binary, "ctl", "--socket", "control", "status"])
        with stand_in.accept()[0] as connection:
            connection.send(reply)
            assert complaint in client.communicate()[1]
