"""`hotline doctor` says what works, what does not, and the fix."""

import errno
import re

from harness import ORDINARY_USER, need_root


def verdicts(text):
    return {(topic, verdict)
            for verdict, topic in re.findall(r"^(ok|note|FAIL) +(\S.*?)  ", text, re.MULTILINE)}


def test_root_can_do_everything(hotline):
    need_root()
    said = hotline.run("doctor").stdout
    assert {(topic, "ok") for topic in ("sampling", "kernel frames", "BPF sampler", "attaching")} \
        <= verdicts(said)
    assert "\x1b" not in said


def test_an_ordinary_user_learns_what_root_would_add(hotline):
    hotline.become(ORDINARY_USER)
    said = hotline.run("doctor").stdout
    assert {("sampling", "ok"), ("BPF sampler", "note")} <= verdicts(said)
    assert "Run hotline with sudo." in said


def test_it_fails_where_nothing_can_be_recorded(hotline, workspace):
    wrapper = workspace.compile("sampling/without_syscall.c")
    doctor = hotline.spawn([wrapper, "perf_event_open", errno.EPERM, hotline.binary, "doctor"])
    said = doctor.communicate()[0]
    assert doctor.returncode == 1
    assert ("sampling", "FAIL") in verdicts(said) and "--cap-add PERFMON" in said


def test_it_tries_a_process_and_leaves_it_running(hotline, workspace):
    target = hotline.start(workspace.compile("native/two_callers.c"), 600, "wait")
    target.go()
    said = hotline.run("doctor", "-p", target.pid).stdout
    assert re.search(rf"^ok +PID {target.pid} +1 thread; [1-9]\d* samples", said, re.MULTILINE)
    assert target.process.poll() is None

    target.process.kill()
    target.process.wait()
    assert "there is no process" in hotline.run("doctor", "-p", target.pid, status=1).stdout
    assert "not a process id" in hotline.run("doctor", "-p", "python", status=2).stderr
