"""The tarball and the RPM on a machine that has glibc 2.17, a shell and nothing else."""

import contextlib
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import ROOT, Stacks, conda_program, program
from harness.daemon import wait_until
from harness.old_system import SYSROOT, OldSystem
from harness.packages import assert_fit_was_profiled
from harness.terminal import Terminal

pytestmark = pytest.mark.full


@pytest.fixture
def old(release, workspace):
    """Alice has unpacked the tarball, and has a C program and a conda environment."""
    environment = Path(conda_program("numba")).parents[1]
    with contextlib.closing(OldSystem(workspace / "root", [environment])) as system:
        home = system.root / "home/alice"
        shutil.copy(release[".gz"], home)
        shutil.copy(ROOT / "examples/fit.py", home)
        workspace.compile("native/two_callers.c", output=home / "solver",
                          flags=["-O2", "-g", f"--sysroot={SYSROOT}", f"-B{SYSROOT}/usr/lib64",
                                 f"-L{SYSROOT}/usr/lib64"])
        system.run("tar -xzf *.tar.gz; mv hotline-*/ 'my tools'")
        yield system


ON_PATH = 'PATH="$HOME/my tools/bin:$PATH"; '


def test_the_tarball_has_one_folder_and_the_notices(release, prefix, workspace):
    version = workspace.run(prefix / "bin/hotline", "--version").split()[1]
    top = f"hotline-{version}-linux-{workspace.run('uname', '-m').strip()}"
    assert release[".gz"].name == f"{top}.tar.gz"
    with tarfile.open(release[".gz"]) as archive:
        assert {name.split("/")[0] for name in archive.getnames()} == {top}
        notices = archive.extractfile(f"{top}/share/doc/hotline/third-party-notices.txt").read()
    titles = set(re.findall(r"^======== (\S+)", notices.decode(), re.M))

    # Whatever package gave the linker an archive has its notice there.
    commands = workspace.run("ninja", "-C", ROOT / "build", "-t", "commands", "hotline", "hotlined")
    archives = set(re.findall(r"/usr/lib/\S+\.a\b", commands))
    packages = {line.split(":")[0] for line in workspace.run("dpkg", "-S", *archives).splitlines()}
    sources = set(workspace.run("dpkg-query", "-Wf", "${source:Package} ", *packages).split())
    assert {"elfutils", "libbpf"} <= sources <= titles
    assert {"glibc", "zydis", "spdlog", "/usr/share/common-licenses/LGPL-2.1"} <= titles


def test_an_ordinary_user_profiles_c_under_an_old_libstdcxx(old):
    setting = ON_PATH + "export LD_LIBRARY_PATH=/opt/gcc7/lib:/lib64; "
    old.run(setting + "hotline record -F 999 -- ./solver 1.6")
    stacks = Stacks.parse(old.run(setting + "hotline convert hotline.pb.gz -o -").stdout)
    stacks.assert_split({("^heavy ", "^work "): 75, ("^light ", "^work "): 25})
    assert stacks.share("^_start ", "^__libc_start_main .*libc-2.17", "^main ") > 95, stacks
    assert "two_callers.c" in old.run(setting + "hotline report hotline.pb.gz").stdout


def test_an_ordinary_user_finds_the_line_that_calls_numbas_library(old):
    old.run(ON_PATH + f"hotline record -- {conda_program('numba')} fit.py")
    assert_fit_was_profiled(old.run("cat hotline.folded").stdout)
    assert "fit.py:11" in old.run(ON_PATH + "hotline callers arraymath hotline.pb.gz").stdout


def test_utf16_is_read_without_glibcs_modules(old):
    (old.root / "tmp/saved.folded").write_bytes("main;𝛑é 3\n".encode("utf-16"))
    assert old.run(ON_PATH + "hotline convert /tmp/saved.folded -o -").stdout == "main;𝛑é 3\n"


@pytest.mark.parametrize("encoding, shown", [("UTF-8", "größe"), ("ISO-8859-1", "gr.+e")])
def test_top_uses_the_systems_terminfo_and_locales(old, workspace, encoding, shown):
    shutil.copytree("/lib/terminfo/x", old.root / "usr/share/terminfo/x")
    shutil.copytree(SYSROOT / "usr/share/i18n/locales", old.root / "usr/share/i18n/locales")
    shutil.copy(SYSROOT / f"usr/share/i18n/charmaps/{encoding}.gz", old.root / "tmp")
    shutil.copy(SYSROOT / "usr/bin/localedef", old.root / "usr/bin")
    old.run(f"mkdir -p /usr/lib/locale /usr/lib64; gunzip /tmp/{encoding}.gz; "
            f"localedef -i de_DE -f /tmp/{encoding} de_DE.{encoding}", "root")
    workspace.compile("native/two_callers.c", output=old.root / "home/alice/named",
                      flags=["-O2", "-static", "-Dwork=größe"])
    terminal = Terminal(workspace, old.command(
        ON_PATH + f"./named 600 & TERM=xterm LC_ALL=de_DE.{encoding} hotline top -p $!"))
    try:
        terminal.await_screen(rf"FUNCTION\n +[\d.]+% +[\d.]+%  {shown} ")
    finally:
        terminal.tmux("kill-server")


def await_profile_of_job(old):
    script = "sleep 1; hotline ctl flush; hotline tree /var/lib/hotline/1000/job-42 | grep heavy"
    # The RPM's programs come first, if it is installed.
    path = 'PATH="$PATH:$HOME/my tools/bin"; '
    wait_until(lambda: old.run(path + script, check=False).returncode == 0, "the job's profile")


def test_the_rpms_daemon_profiles_a_job(old, release, workspace):
    workspace.run(program("rpm"), "--root", old.root, "--install", "--nodeps", release[".rpm"])
    # Its user is named, so that it must ask the old getent.
    old.run("hotlined --config /etc/hotline/hotlined.conf --user alice --frequency 199 "
            "--cpu-budget 100 >/tmp/log 2>&1 &", "root")
    old.run("SLURM_JOB_ID=42 ./solver 600 >/dev/null 2>&1 &")
    await_profile_of_job(old)
    status = old.run("hotline ctl status").stdout
    worker = re.search(r"user 1000 \(alice\): worker (\d+)", status)[1]
    assert old.run(f"grep Groups /proc/{worker}/status").stdout.split()[1:] == ["1000", "2000"]


@pytest.mark.parametrize("getent, cause", [
    ("rm /usr/bin/getent", "there is no /usr/bin/getent"),
    ("printf '#!/bin/sh\\nexec sleep 600\\n' > /usr/bin/getent", "getent gave no answer in 5 s"),
], ids=["missing", "hangs"])
def test_the_daemon_goes_on_without_the_user_database(old, getent, cause):
    old.run(getent, "root")
    assert cause in old.run(ON_PATH + "hotlined --user alice --check-config", check=False).stderr
    old.run(ON_PATH + "mkdir -p /var/lib; hotlined --min-uid 1000 --frequency 199 --cpu-budget 100 "
            ">/tmp/log 2>&1 &", "root")
    old.run("SLURM_JOB_ID=42 ./solver 600 >/dev/null 2>&1 &")
    await_profile_of_job(old)
    assert f"user 1000 gets only one group: {cause}" in old.run("cat /tmp/log").stdout
