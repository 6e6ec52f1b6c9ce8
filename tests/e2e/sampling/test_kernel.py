"""What the kernel offers or refuses is used or explained."""

import contextlib
import errno
import os
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from harness import DEBIAN_PYTHON, ORDINARY_USER, Stacks, need_root, program


@pytest.fixture
def two_callers(workspace):
    return workspace.compile("native/two_callers.c")


def test_cycles_are_the_default_where_they_count_and_an_error_elsewhere(hotline, two_callers):
    default = hotline.launch(two_callers, 0.1).stderr
    explicit = hotline.run("record", "-e", "cycles", "--", two_callers, 0.1, status=None)
    if explicit.returncode == 0:
        assert "samples of cycles" in default
    else:
        assert "cannot count cycles" in explicit.stderr and "-e cpu-clock" in explicit.stderr
        assert "samples of cpu-clock" in default
        assert "cannot count cycles" in hotline.run("doctor").stdout


def test_another_event_is_sampled_where_it_happens(profiler):
    no_huge_pages = "import ctypes; ctypes.CDLL(None).prctl(41, 1, 0, 0, 0)"
    script = f"{no_huge_pages}\nfor _ in range(8): bytearray(40 << 20)"
    recording = profiler.launch(DEBIAN_PYTHON, "-c", script, options=["-e", "page-faults"])
    assert "samples of page-faults" in recording.stderr
    assert recording.stacks.share("memset") > 50


def test_kernel_frames_are_named_under_the_user_frames(profiler):
    need_root()
    stacks = profiler.launch("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100").stacks
    assert stacks.through(r"read \(libc", r"^vfs_read_\[k\]$").ending_in(r"^\w+_\[k\]$").total \
        > 0.8 * stacks.total


@pytest.mark.limit
def test_a_rate_above_the_limit_is_clamped_and_said(profiler):
    said = profiler.launch("true", options=["-e", "cpu-clock", "-F", "1000000"]).stderr
    limit = min(100_000, int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text()))
    assert f"sampling at {limit} Hz, the kernel's limit" in said


def test_what_is_no_running_process_is_named_for_what_it_is(hotline):
    def refusal(pid):
        return hotline.run("record", "-p", pid, status=1).stderr

    child = hotline.spawn(["true"])
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    assert "is a zombie" in refusal(child.pid)
    child.wait()
    assert f"there is no process {child.pid}" in refusal(child.pid)

    done = threading.Event()
    thread = threading.Thread(target=done.wait, daemon=True)
    thread.start()
    assert f"Use `-p {os.getpid()}`" in refusal(thread.native_id)
    done.set()


def test_another_users_process_is_refused_with_the_fix(hotline, two_callers):
    target = hotline.start(two_callers, 1, "wait")
    hotline.become(ORDINARY_USER)
    said = hotline.run("record", "-p", target.pid, status=1).stderr
    assert "belongs to another user (uid 0)" in said
    assert f"sudo hotline record -p {target.pid}" in said


def without_syscall(hotline, name, code, *arguments):
    wrapper = hotline.workspace.compile("sampling/without_syscall.c")
    child = hotline.spawn([wrapper, name, code, hotline.binary, *arguments])
    said = child.communicate()[1]
    return child.returncode, said


@pytest.mark.parametrize("code", [errno.EPERM, errno.ENOSYS])
def test_a_containers_filter_is_named(hotline, code):
    status, said = without_syscall(hotline, "perf_event_open", code, "record", "true")
    assert status == 1 and "seccomp filter" in said and "--cap-add PERFMON" in said


def test_auto_takes_bpf_where_it_loads_and_perf_elsewhere(hotline):
    need_root()
    assert "with the bpf sampler" in hotline.launch("true").stderr
    status, said = without_syscall(hotline, "bpf", errno.EPERM, "record", "-o", "-", "true")
    assert status == 0 and "with the perf sampler" in said
    status, said = without_syscall(hotline, "bpf", errno.EPERM, "record", "--sampler", "bpf",
                                   "true")
    assert status == 1 and "forbids loading BPF" in said

    (hotline.workspace / "out.folded").unlink()
    hotline.become(ORDINARY_USER)
    said = hotline.launch("true").stderr
    assert "with the perf sampler" in said and "sudo" not in said
    assert "BPF takes root" in hotline.run("record", "--sampler", "bpf", "true", status=1).stderr


def test_doctor_says_what_to_do_about_code_without_names(hotline, workspace):
    stripped = workspace.compile("native/two_callers.c", flags=["-O2", "-s"])
    target = hotline.start(stripped, 600, "wait")
    target.go()
    assert "in code without a name" in hotline.run("doctor", "-p", target.pid).stdout


def test_a_stopped_profiler_reports_its_loss_and_reads_the_mappings_again(profiler, workspace):
    library = workspace.compile("sampling/named_loop.c", output="liblate.so", flags=[
        "-O2", "-shared", "-fPIC", "-DNAME=late", "-DSECONDS=0.5"])
    target = profiler.start(workspace.compile("sampling/late_library.c"), library)
    recorder = profiler.begin_attach(target.pid)
    recorder.send_signal(signal.SIGSTOP)
    target.go()
    target.expect("ready")
    recorder.send_signal(signal.SIGCONT)
    target.go()
    recording = profiler.end_attach(recorder)
    assert float(re.search(r"([\d.]+)% lost", recording.stderr)[1]) > 20
    assert recording.stacks.through("^main ", r"^late \(liblate.so\)").total > 250


def test_nothing_stays_loaded_after_a_kill(hotline, two_callers):
    need_root()
    bpftool = program("bpftool")
    target = hotline.start(two_callers, 600, "wait")
    recorder = hotline.begin_attach(target.pid, ["--sampler", "bpf", "--wall"])
    target.go()
    details = ""
    for path in Path(f"/proc/{recorder.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):  # It opens and closes files of /proc.
            if "bpf" in os.readlink(f"/proc/{recorder.pid}/fd/{path.name}"):
                details += path.read_text()
    loaded = set(re.findall(r"^(prog|map|link)_id:\s*(\d+)", details, re.MULTILINE))
    assert {kind for kind, _ in loaded} == {"prog", "map", "link"}

    recorder.kill()
    recorder.wait()
    deadline = time.monotonic() + 60  # The kernel frees them after a grace period.
    for kind, number in loaded:
        while subprocess.run([bpftool, kind, "show", "id", number], capture_output=True).stdout:
            assert time.monotonic() < deadline, f"{kind} {number} is still loaded"
            time.sleep(0.1)
    assert target.process.poll() is None


def test_recording_works_inside_a_pid_namespace(profiler, two_callers):
    need_root()
    inside = ["unshare", "--pid", "--fork", "--mount-proc"]
    script = f"{two_callers} 0.3 >/dev/null; sleep 0.2"
    record = [profiler.binary, "record", "--sampler", profiler.sampler, "--wall", "-F", 999]
    recorder = profiler.spawn([*inside, *record, "-o", "-", "--", *inside, "sh", "-c", script])
    folded = recorder.communicate()[0]
    stacks = Stacks.parse(folded)
    assert stacks.through("^two_callers$", "^work ").total > 200
    assert stacks.through("^sleep$", "nanosleep", r"^\[off-cpu\]$").total > 150
