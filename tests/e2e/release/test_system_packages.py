"""The .deb and the RPM under systemd, from their installation to their removal."""

import re
import shutil

import pytest

from harness.packages import build_packages

pytestmark = pytest.mark.full

# Debian's rpm knows of no installed package, not even of the shell that the scripts need.
MANAGERS = {".deb": ("dpkg --install", "dpkg --remove hotline"),
            ".rpm": ("rpm --upgrade --nodeps", "rpm --erase hotline")}
FILES = "find /usr /etc -path '*hotline*' ! -path '/etc/hotline*'"


@pytest.fixture(scope="module")
def next_release(tmp_path_factory):
    return build_packages("release", tmp_path_factory.mktemp("next"), revision=2)


@pytest.mark.parametrize("kind", MANAGERS)
def test_install_upgrade_and_remove(release, next_release, container, workspace, kind):
    install, remove = MANAGERS[kind]
    shutil.copy(release[kind], workspace / f"first{kind}")
    shutil.copy(next_release[kind], workspace / f"next{kind}")
    workspace.compile("native/two_callers.c")
    main_pid = "systemctl is-enabled -q hotlined; systemctl is-active -q hotlined; " \
        "systemctl show --value -p MainPID hotlined"

    def profile_job(job):
        container.run(f"SLURM_JOB_ID={job} /mnt/two_callers 4; hotline ctl flush", "alice")
        return container.output(f"hotline convert /var/lib/hotline/1000/job-{job} -o -", "alice")

    container.run(f"{install} first{kind}")
    first_daemon = container.output(main_pid)
    container.configure_daemon("frequency = 97")
    before = profile_job(1)
    assert ";heavy " in before

    container.run(f"{install} next{kind}")
    assert container.output(main_pid) != first_daemon
    assert container.output("tail -1 /etc/hotline/hotlined.conf") == "frequency = 97"
    assert container.output("hotline convert /var/lib/hotline/1000/job-1 -o -", "alice") == before
    assert ";heavy " in profile_job(2)

    container.run("PYTHONPATH=/usr/share/hotline/python python3 -c 'import hotline._numba'")
    assert "__pycache__" in container.output(FILES)
    container.run(remove)
    assert container.run("pgrep hotlined", check=False).stdout == ""
    container.run("test -d /var/lib/hotline/1000/job-1")
    if kind == ".deb":  # Debian keeps a unit enabled until the package is purged.
        container.run("dpkg --purge hotline")
    assert container.output(FILES) == ""


def test_the_daemon_finds_users_and_groups_that_only_a_module_of_nss_knows(debian, workspace):
    workspace.compile("native/two_callers.c")
    debian.run("cd /var/lib/extrausers; echo carol:x:5000:5001::/:/bin/sh > passwd; "
               "echo physics:x:6000:carol > group; "
               "sed -Ei 's/^(passwd|group):.*/& extrausers/' /etc/nsswitch.conf")
    debian.configure_daemon("user = carol")
    debian.run("systemd-run --uid=carol /mnt/two_callers 600")
    debian.wait_for("hotline ctl status | grep 'worker [0-9].*Hz'")
    worker = re.search(r"user 5000 \(carol\): worker (\d+)", debian.output("hotline ctl status"))[1]
    assert debian.output(f"grep Groups /proc/{worker}/status").split()[1:] == ["5001", "6000"]
