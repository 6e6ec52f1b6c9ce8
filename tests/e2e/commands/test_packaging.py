"""Hotline as it is installed: its manuals, and the Debian package under systemd."""

import contextlib
import re
import shutil
import subprocess
import time

import pytest

from harness import DEBIAN_PYTHON, ROOT, Profiler, program
from harness.packages import assert_fit_was_profiled


def flags_in(text):
    return set(re.findall(r"--[a-z][\w-]*", text))


def test_man_pages_and_completions_have_every_command_and_flag(prefix, workspace):
    def complete(*words):
        script = (f'source {prefix}/share/bash-completion/completions/$1; COMP_WORDS=("$@"); '
                  'COMP_CWORD=$(($# - 1)); _$1 "$1" "${@: -1}" "${@: -2:1}"; '
                  'echo "${COMPREPLY[@]}"')
        return set(workspace.run("bash", "-c", script, "bash", *words).split())

    names = re.findall(r"^  (\w+) ", workspace.run(prefix / "bin/hotline", "--help"), re.M)
    assert {"record", "ctl"} <= set(names) <= complete("hotline", "")
    for words in [["hotline", name] for name in names] + [["hotlined"]]:
        table = workspace.run(prefix / "bin" / words[0], *words[1:], "--help")
        flags = set(re.findall(r"^  (?:-\w \[ )?(--[\w-]+)", table, re.M))
        assert "--help" in flags and complete(*words, "--") == flags

        page = next(prefix.glob(f"share/man/man?/{'-'.join(words)}.?"))
        formatted = subprocess.run([program("groff"), "-man", "-ww", "-Tascii", "-P-cbu", page],
                                   capture_output=True, text=True, check=True)
        assert formatted.stderr == "" and flags <= flags_in(formatted.stdout)
        assert flags <= flags_in((prefix / f"share/zsh/site-functions/_{words[0]}").read_text())
        fish = (prefix / f"share/fish/vendor_completions.d/{words[0]}.fish").read_text()
        assert flags <= flags_in(fish.replace(" -l ", " --"))

    assert complete("hotline", "record", "--sampler", "") == {"auto", "perf", "bpf"}
    assert complete("hotline", "ctl", "") == {"status", "attach", "detach", "flush", "profile"}


def test_the_shipped_configuration_is_valid_and_shows_every_key(prefix, workspace):
    shipped = (prefix / "share/hotline/hotlined.conf").read_text()
    every_line = re.sub(r"^#(?=\w)", "", shipped, flags=re.M).replace("alice", "root")
    (workspace / "all.conf").write_text(every_line)
    workspace.run(prefix / "bin/hotlined", "--config", "all.conf", "--check-config")
    table = workspace.run(prefix / "bin/hotlined", "--help")
    flags = set(re.findall(r"^  --([\w-]+)", table, re.M))
    assert set(re.findall(r"^([\w-]+) =", every_line, re.M)) == \
        flags - {"config", "check-config", "version"}


@pytest.mark.full
def test_a_user_reads_their_job_and_nobody_else_does(debian, workspace):
    workspace.copy("daemon/job.py")
    workspace.compile("daemon/steps.c")
    debian.run("install -m 4755 steps /usr/local/bin/setuid; systemd-run --uid=alice "
               "--working-directory=/home/alice -E SLURM_JOB_ID=42 "
               "sh -c 'eval \"$(hotline env)\"; exec python3 /mnt/job.py setuid secret 2'")
    folder = "/var/lib/hotline/1000/job-42"
    debian.wait_for(f"sleep 2; hotline ctl flush; grep ';heavy .*array_sum' {folder}/*.folded",
                    "alice")
    debian.run("touch child", "alice")
    debian.wait_for("! test -e child", "alice")
    debian.run("hotline ctl flush", "alice")
    print(debian.output("hotline ctl status"))

    callers = debian.output(f"hotline callers array_sum {folder} --since 2h", "alice")
    assert re.search(r"heavy \(.*job.py:\d+\).* total \+= np.sum", callers), callers
    assert "heavy" in debian.output(f"hotline flamegraph {folder} --since 2h", "alice")
    everything = debian.output("hotline convert /var/lib/hotline -o -")
    assert not re.search("setuid|secret_work", everything)

    pid = debian.output("pgrep -u alice -x python3")
    assert "Permission denied" in debian.run(f"hotline report {folder}", "bob", check=False).stderr
    for verb in "attach", "profile":
        refusal = debian.run(f"hotline ctl {verb} {pid}", "bob", check=False)
        assert "you have no process" in refusal.stderr
    assert "python3" not in debian.output("hotline ctl status", "bob")

    workspace.compile("daemon/without_perf.c")
    recorded = debian.output(f"/mnt/without_perf hotline record -p {pid} -d 2 -o -", "alice")
    assert ";heavy " in recorded


@pytest.mark.full
def test_the_unit_is_hardened_watched_and_removable(debian):
    debian.run("systemd-analyze verify --recursive-errors=no --man=no hotlined.service")
    verdict = debian.output("systemd-analyze security hotlined.service").splitlines()[-1]
    print(verdict)
    assert float(re.search(r": (\d+\.\d)", verdict)[1]) <= 5.0

    debian.run("cd /etc/systemd/system; mkdir hotlined.service.d; cd hotlined.service.d; "
               "printf '[Service]\\nWatchdogSec=8\\nTimeoutAbortSec=1\\n' > quick.conf; "
               "systemctl daemon-reload; systemctl restart hotlined")
    main_pid = "systemctl show --value -p MainPID hotlined"
    healthy = debian.output(main_pid)
    time.sleep(12)
    assert debian.output(main_pid) == healthy
    debian.run(f"kill -STOP {healthy}")
    debian.wait_for(f"test $({main_pid}) != {healthy}; hotline ctl status")
    assert "Watchdog timeout" in debian.output("journalctl -u hotlined")

    debian.run("echo 'window = soon' >> /etc/hotline/hotlined.conf")
    assert debian.run("systemctl reload hotlined", check=False).returncode != 0
    debian.wait_for("journalctl -p err -u hotlined | grep 'hotlined.conf:[0-9]*: window'")
    debian.run("hotline ctl status; dpkg --purge hotline")
    assert debian.run("pgrep hotlined || ls -d /etc/hotline /var/lib/hotline /usr/share/hotline",
                      check=False).stdout == ""


@pytest.mark.full
def test_record_works_from_the_package(debian, workspace):
    shutil.copy(ROOT / "examples/fit.py", workspace.path)
    assert_fit_was_profiled(debian.output(
        "cp /mnt/fit.py .; hotline record -- python3 fit.py >&2; cat hotline.folded", "alice"))


@pytest.mark.full
def test_record_works_from_a_clone_that_is_gone(workspace):
    workspace.run(program("git"), "clone", "--quiet", ROOT.as_uri(), "clone")
    workspace.run("clone/tools/dev", "build", "hotline")
    workspace.run("cmake", "--install", "clone/build", "--prefix", workspace / "prefix")
    shutil.copy(workspace / "clone/examples/fit.py", workspace.path)
    shutil.rmtree(workspace / "clone")
    with contextlib.closing(Profiler(workspace / "prefix/bin/hotline", workspace)) as installed:
        installed.run("record", "--", DEBIAN_PYTHON, "fit.py")
    assert_fit_was_profiled((workspace / "hotline.folded").read_text())
