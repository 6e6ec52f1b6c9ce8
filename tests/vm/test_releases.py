"""Debian 11, with Linux 5.10 and systemd 247, and Debian 13's Linux 6.12."""

import errno
import re
import time
from dataclasses import replace

import pytest

from guest import boot
from harness import BUILD, DEBIAN_PYTHON, ORDINARY_USER, Stacks, need
from harness.machine import CACHE
from test_x86_64 import AS_USER, PLATFORM, PYTHON_LINES, SPLIT, sysctl, users_python

DEBIAN_11 = replace(PLATFORM, name="amd64-bullseye", root=CACHE / "amd64-bullseye",
                    with_systemd=True)
DEBIAN_13 = replace(PLATFORM, name="amd64-trixie")
PROFILES = f"/var/lib/hotline/{ORDINARY_USER}"


def prepared(platform, version):
    with boot(platform) as guest:
        assert guest.run("uname -r").stdout.startswith(version)
        flags = ("-O2", "-g", "-fomit-frame-pointer", "-static")
        guest.workspace.compile("unwinding/leaf_callers.c", flags=flags)
        guest.workspace.compile("sampling/as_on_linux_4_18.c", flags=flags)
        guest.workspace.copy("python/split.py")
        # The guest's clock has fallen behind, and a program from the future gets no names.
        guest.run(f"/usr/bin/date -s @{int(time.time()) + 2}")
        yield guest


def assert_records(guest, name, sampler, prefix=""):
    native = guest.record(f"{name}-c", "-F 499 -- ./leaf_callers 3", prefix)
    assert f"with the {sampler} sampler" in native.stderr
    native.stacks.assert_split(SPLIT)
    python = guest.record(f"{name}-python", f"-F 99 -- {DEBIAN_PYTHON} -S split.py", prefix)
    assert python.stacks.share(*PYTHON_LINES) > 50, python.stacks
    wall = guest.record(f"{name}-wall", "--wall -F 99 -- /usr/bin/timeout 60 /usr/bin/sleep 2",
                        prefix)
    assert wall.stacks.share("nanosleep", r"\[off-cpu\]") > 25, wall.stacks


def assert_daemon_serves_a_user(guest, name, sampler):
    with users_python(guest) as pid:
        guest.run(f"until hotline ctl status | grep ' {pid} .*profiled'; do sleep 1; done; sleep 4")
        stored = Stacks.parse(guest.run(f"{AS_USER} hotline ctl profile {pid}").stdout)
        assert stored.share(*PYTHON_LINES) > 50, stored
        recording = guest.record(f"{name}-daemon", f"--wall -F 99 -d 2 -p {pid}", AS_USER)
    assert "hotlined made this recording" in recording.stderr
    assert f"with the {sampler} sampler" in recording.stderr
    assert recording.stacks.share(*PYTHON_LINES) > 50, recording.stacks
    assert re.search(r"^ok +hotlined +records", guest.run(f"{AS_USER} hotline doctor").stdout, re.M)


def daemon_by_hand(guest, prefix=""):
    return guest.running(f"{prefix} hotlined --min-uid 1000 --cpu-budget 100",
                         ready="hotline ctl status >/dev/null")


class TestDebian11:
    @pytest.fixture(scope="class")
    def guest(self):
        need("HOTLINE_STATIC:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text(), "a static build")
        yield from prepared(DEBIAN_11, "5.10.")

    def test_root_falls_back_to_the_perf_sampler_and_says_why(self, guest):
        assert_records(guest, "root", "perf")
        assert "rejects the BPF program" in guest.run("hotline doctor").stdout

    @pytest.mark.parametrize("error", [None, "ENOSYS", "EPERM"])
    def test_a_user_records_and_is_served_by_the_daemon(self, guest, error):
        older = f"./as_on_linux_4_18 {getattr(errno, error)}" if error else ""
        name = (error or "user").lower()
        with sysctl(guest, "kernel.perf_event_paranoid=2"):
            assert_records(guest, name, "perf", f"{AS_USER} {older}")
        with daemon_by_hand(guest, older) as pid:
            assert_daemon_serves_a_user(guest, name, "perf")
        guest.run(f"while test -e /proc/{pid}/exe; do sleep 0.5; done")

    def test_the_unit_starts_serves_reloads_and_outlives_its_folder(self, guest):
        def main_pid():
            return int(guest.run("systemctl show --value -p MainPID hotlined").stdout)

        assert guest.run("systemctl --version").stdout.startswith("systemd 247")
        guest.run("mkdir /etc/hotline; cp /usr/local/share/hotline/hotlined.conf /etc/hotline; "
                  "echo cpu-budget = 100 >>/etc/hotline/hotlined.conf; systemctl start hotlined")
        first = main_pid()
        assert "Seccomp:\t2" in guest.run(f"cat /proc/{first}/status").stdout
        assert_daemon_serves_a_user(guest, "systemd", "perf")
        guest.run("echo window = 2 >>/etc/hotline/hotlined.conf; systemctl reload hotlined; "
                  "until hotline ctl status | grep 'windows of 2 s'; do sleep 0.5; done")
        assert main_pid() == first

        with users_python(guest):
            guest.run(f"until /usr/bin/rm -r /var/lib/hotline; do :; done; "
                      f"until /usr/bin/ls {PROFILES}/*/*.pb.gz; do sleep 1; done")
        guest.run("systemctl stop hotlined; ! systemctl is-failed hotlined")
        journal = guest.run("journalctl -u hotlined").stdout
        print(journal)
        assert "was removed" in journal and "worker" not in journal


class TestDebian13:
    @pytest.fixture(scope="class")
    def guest(self):
        yield from prepared(DEBIAN_13, "6.12.")

    def test_root_records_with_bpf(self, guest):
        assert_records(guest, "root", "bpf")

    def test_a_user_records_and_is_served_by_the_daemon(self, guest):
        with sysctl(guest, "kernel.perf_event_paranoid=2"):
            assert_records(guest, "user", "perf", AS_USER)
        with daemon_by_hand(guest):
            assert_daemon_serves_a_user(guest, "user", "bpf")
