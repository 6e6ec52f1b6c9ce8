"""A signal reaches a launched command once, however it was sent, and never costs a recording."""

import os
import pty
import signal
import time
from pathlib import Path

import pytest

from harness import DEBIAN_PYTHON

# hotline passes signals on one at a time, the lowest number first. Once this one has arrived, so
# has any copy of an earlier one.
LAST = signal.SIGRTMAX
FATAL = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1,
         signal.SIGUSR2, signal.SIGXCPU, signal.SIGALRM, signal.SIGRTMIN]


def reset_signals():
    """The tests may have been started in the background or under nohup."""
    for number in FATAL:
        signal.signal(number, signal.SIG_DFL)


def processes_of(job):
    children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
    return [job.pid, *map(int, children)]


def to_hotline(job, number):
    os.kill(job.pid, number)


def to_the_group(job, number):
    os.killpg(job.pid, number)


def to_every_process(job, number):
    """As Slurm and systemd do."""
    for pid in processes_of(job):
        os.kill(pid, number)


def to_every_process_from_the_last(job, number):
    for pid in reversed(processes_of(job)):
        os.kill(pid, number)


def to_those_with(file, word):
    """As pkill does, but among the job's processes only."""
    def send(job, number):
        for pid in processes_of(job):
            if word in Path(f"/proc/{pid}/{file}").read_text():
                os.kill(pid, number)
    return send


@pytest.fixture
def start_job(hotline, workspace):
    hotline.drop_root()

    def start(*arguments):
        return hotline.start(hotline.binary, "record", "--", DEBIAN_PYTHON,
                             workspace.copy("harm/checkpoint.py"), *arguments,
                             preexec_fn=reset_signals)
    return start


def assert_gets_once(job, send, *numbers):
    for number in numbers:
        send(job, number)
        job.expect("got")
    to_hotline(job, LAST)
    job.expect("got")
    assert job.process.communicate()[0] == f"total {len(numbers) + 1}\n"
    assert job.process.returncode == 0


@pytest.mark.parametrize("send", [to_hotline, to_the_group, to_every_process,
                                  to_every_process_from_the_last])
def test_a_launched_command_gets_a_signal_once(start_job, workspace, send):
    assert_gets_once(start_job(), send, signal.SIGUSR1, signal.SIGINT, signal.SIGTERM)
    assert (workspace / "hotline.pb.gz").exists()


def test_every_fatal_signal_is_passed_on(start_job):
    assert_gets_once(start_job(), to_hotline, *FATAL)


@pytest.mark.parametrize("send", [to_hotline, to_the_group, to_every_process])
def test_a_command_in_a_group_of_its_own_gets_a_signal_once(start_job, send):
    assert_gets_once(start_job("own-group"), send, signal.SIGTERM)


@pytest.mark.parametrize("file, word", [("comm", "hotline"), ("cmdline", "hotline"),
                                        ("cmdline", "checkpoint.py")])
def test_a_signal_sent_by_name_arrives_once(start_job, file, word):
    assert_gets_once(start_job(), to_those_with(file, word), signal.SIGTERM)


def test_a_signal_to_the_group_does_not_hide_a_later_one_to_hotline(start_job):
    job = start_job()
    for send, number in ((to_the_group, signal.SIGUSR1), (to_hotline, LAST)):
        send(job, number)
        job.expect("got")
    job.process.send_signal(signal.SIGUSR1)
    job.expect("got")


def test_a_signal_to_the_group_while_hotline_is_stopped_arrives_once(start_job):
    def send(job, number):
        to_hotline(job, signal.SIGSTOP)
        to_the_group(job, number)
        time.sleep(1)
        to_hotline(job, signal.SIGCONT)
    assert_gets_once(start_job(), send, signal.SIGTERM)


def test_ctrl_c_arrives_once(hotline, workspace):
    keyboard, terminal = pty.openpty()
    name = os.ttyname(terminal)

    def take_terminal():
        reset_signals()
        os.close(os.open(name, os.O_RDWR))
    job = hotline.start(hotline.binary, "record", "--", DEBIAN_PYTHON,
                        workspace.copy("harm/checkpoint.py"), preexec_fn=take_terminal)
    assert_gets_once(job, lambda *_: os.write(keyboard, b"\x03"), signal.SIGINT)
    os.close(keyboard)
    os.close(terminal)


def test_a_signal_to_the_parent_does_not_come_back(hotline):
    job = hotline.start(hotline.binary, "record", "--", "sh", "-c",
                        "kill -USR1 $PPID; echo ready; exec cat")
    to_hotline(job, LAST)
    assert job.process.wait() == 128 + LAST


def test_no_process_of_hotlines_is_left_after_it_is_killed(start_job):
    job = start_job()
    pids = processes_of(job)
    job.process.kill()
    assert job.process.communicate()[0] == "total 0\n"

    def runs(pid):
        try:
            return Path(f"/proc/{pid}/cmdline").read_text() != ""
        except (FileNotFoundError, ProcessLookupError):
            return False
    while any(map(runs, pids)):
        time.sleep(0.02)


def begin_recording_a_busy_target(hotline, workspace, **options):
    target = hotline.start(workspace.compile("native/two_callers.c"), 600, "wait")
    recorder = hotline.begin_attach(target.pid, **options)
    target.go()
    while int(Path(f"/proc/{target.pid}/schedstat").read_text().split()[0]) < 0.2e9:
        time.sleep(0.02)
    return target, recorder


@pytest.mark.parametrize("number", FATAL, ids=lambda number: number.name)
def test_a_signal_writes_the_recording_and_spares_an_attached_target(hotline, workspace, number):
    target, recorder = begin_recording_a_busy_target(hotline, workspace, preexec_fn=reset_signals)
    recorder.send_signal(number)
    assert hotline.end_attach(recorder).stacks.through("^work ").total > 100
    assert target.process.poll() is None


def test_under_nohup_a_hangup_does_not_end_the_recording(hotline, workspace):
    target = hotline.start(workspace.compile("native/two_callers.c"), 0.4, "wait")
    recorder = hotline.begin_attach(target.pid,
                                    preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    recorder.send_signal(signal.SIGHUP)
    target.go()
    assert hotline.end_attach(recorder).stacks.through("^work ").total > 300
