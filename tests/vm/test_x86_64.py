"""Debian's own kernel, as it boots: perf_event_paranoid is 3, and there is no PMU."""

import contextlib
import re
from pathlib import Path

import pytest

from guest import AS_USER, SETPRIV, Platform, boot
from harness import BUILD, DEBIAN_PYTHON, ROOT

PLATFORM = Platform("amd64", "qemu-system-x86_64", "ttyS0", Path("/"), BUILD)
SPLIT = {("main", "heavy", "work"): 75, ("main", "light", "work"): 25}
PARANOID = "kernel.perf_event_paranoid is 3"
YAMA = "kernel.yama.ptrace_scope is 1"
PYTHON_LINES = (r"^main \(.*split\.py:1[78]\)", r"^work \(.*split\.py:\d+\)")


@pytest.fixture(scope="module")
def guest():
    with boot(PLATFORM) as guest:
        guest.workspace.compile("unwinding/leaf_callers.c",
                                flags=("-O2", "-g", "-fomit-frame-pointer"))
        guest.workspace.copy("python/split.py")
        assert guest.run("sysctl -n kernel.perf_event_paranoid").stdout == "3\n"
        yield guest


@contextlib.contextmanager
def sysctl(guest, setting):
    before = guest.run(f"sysctl {setting.partition('=')[0]}").stdout.replace(" ", "")
    guest.run(f"sysctl -w {setting}")
    try:
        yield
    finally:
        guest.run(f"sysctl -w {before}")


def users_python(guest):
    endless = 'print("ready", flush=True)\nimport split\nwhile True: split.main()'
    return guest.running(f"{AS_USER} {DEBIAN_PYTHON} -B -S -c '{endless}'")


def unit_capabilities():
    unit = (ROOT / "packaging" / "hotlined.service").read_text()
    return " ".join(re.findall(r"^CapabilityBoundingSet=(.*)", unit, re.M)).split()


@pytest.mark.parametrize("sampler", ["perf", "bpf"])
def test_root_falls_back_to_cpu_clock_and_says_so(guest, sampler):
    recording = guest.record(sampler, f"--sampler {sampler} -F 499 -- ./leaf_callers 3")
    assert "samples of cpu-clock" in recording.stderr
    assert "as this machine cannot count cycles" in guest.run("hotline doctor").stdout
    assert f"with the {sampler} sampler" in recording.stderr
    recording.stacks.assert_split(SPLIT)


def test_bpf_reads_python_frames(guest):
    recording = guest.record("python", f"--sampler bpf -F 99 -- {DEBIAN_PYTHON} -S split.py")
    assert recording.stacks.share(*PYTHON_LINES) > 50, recording.stacks


def test_bpf_names_the_kernels_functions_without_kallsyms(guest):
    copy = "/usr/bin/dd if=/dev/urandom of=/dev/null bs=1M count=100"
    with sysctl(guest, "kernel.kptr_restrict=2"):
        recording = guest.record("kernel", f"--sampler bpf -F 99 -- {copy}")
    assert recording.stacks.share(r"^vfs_read_\[k\]") > 50, recording.stacks


def test_bpf_sees_the_sleep_of_a_child(guest):
    command = "/usr/bin/timeout 60 /usr/bin/sleep 2"
    recording = guest.record("wall", f"--sampler bpf --wall -F 99 -- {command}")
    assert recording.stacks.share("nanosleep", r"\[off-cpu\]") > 25, recording.stacks


@pytest.mark.parametrize("command", ["record -o /tmp/refused.folded -- true", "doctor"])
def test_a_user_is_told_the_cause_and_a_fix_that_works(guest, command):
    done = guest.run(f"{AS_USER} hotline {command} 2>&1", status=1)
    assert PARANOID in done.stdout
    with sysctl(guest, re.search(r"`sudo sysctl (\S+)`", done.stdout)[1]):
        guest.run(f"{AS_USER} hotline {command}")


def test_what_is_said_about_yama_is_true(guest):
    with sysctl(guest, "kernel.perf_event_paranoid=2"), sysctl(guest, "kernel.yama.ptrace_scope=1"):
        assert YAMA in guest.run(f"{AS_USER} hotline doctor").stdout
        launched = guest.record("yama-launch", f"-F 99 -- {DEBIAN_PYTHON} -S split.py", AS_USER)
        assert YAMA not in launched.stderr
        assert launched.stacks.share(*PYTHON_LINES) > 50, launched.stacks

        with users_python(guest) as pid:
            refused = guest.record("yama-attach", f"-F 99 -d 1 -p {pid}", AS_USER)
            assert YAMA in refused.stderr
            refused.stacks.assert_absent(r"split\.py", beside="^python")
            with sysctl(guest, re.search(r"`sudo sysctl (\S*yama\S*)`", refused.stderr)[1]):
                fixed = guest.record("yama-fixed", f"-F 99 -d 3 -p {pid}", AS_USER)
            assert fixed.stacks.share(*PYTHON_LINES) > 50, fixed.stacks


def test_a_user_attaches_through_the_daemon(guest):
    capabilities = unit_capabilities()
    bounding_set = ",".join("+" + name.removeprefix("CAP_").lower() for name in capabilities)
    daemon = f"{SETPRIV} --no-new-privs --bounding-set=-all,{bounding_set} hotlined"
    with guest.running(daemon, ready="test -S /run/hotline/control") as daemon_pid:
        held = guest.run(f"sed -n 's/^CapEff://p' /proc/{daemon_pid}/status").stdout
        assert int(held, 16).bit_count() == len(capabilities)
        with users_python(guest) as pid:
            recording = guest.record("daemon", f"-F 99 -d 3 -p {pid}", AS_USER)
    assert "with the bpf sampler" in recording.stderr
    assert recording.stacks.share(*PYTHON_LINES) > 50, recording.stacks
