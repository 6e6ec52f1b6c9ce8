"""Boots Debian 12 with systemd, in namespaces of its own and without a network.

What it writes goes to memory, except under /mnt, which is the test's workspace.
"""

import os
import shlex
import subprocess
from pathlib import Path

from .daemon import wait_until
from .machine import CACHE, need, program
from .profiler import TIMEOUT

IMAGE = CACHE / "container"
CAPABILITIES = "CAP_PERFMON,CAP_BPF,CAP_SYS_PTRACE,CAP_CHECKPOINT_RESTORE,CAP_SYSLOG,CAP_IPC_LOCK"


class Container:
    def __init__(self, cgroup, workspace):
        need((IMAGE / ".packages").exists(), "the container that `tools/dev test-full` installs")
        boot = [program("systemd-nspawn"), "--boot", "--quiet", f"--directory={IMAGE}",
                "--volatile=overlay", "--register=no", "--keep-unit", "--private-network",
                "--link-journal=no", "--console=pipe", "--rlimit=NOFILE=16384",
                f"--capability={CAPABILITIES}", "--system-call-filter=perf_event_open bpf",
                f"--bind={workspace.path}:/mnt", "systemd.unit=basic.target",
                "systemd.hostname=node", "systemd.mask=systemd-sysctl.service"]
        # systemd-nspawn sees only our cgroup and a /run of its own, so it needs no systemd outside.
        inner = ("mount -t cgroup2 none /sys/fs/cgroup && mount -t tmpfs none /run && "
                 f"exec {shlex.join(boot)}")
        outer = (f"echo $$ > {cgroup}/cgroup.procs && exec unshare --mount --cgroup --pid --fork "
                 f"--mount-proc --kill-child sh -c {shlex.quote(inner)}")
        self._process = subprocess.Popen(
            ["sh", "-c", outer], stdin=subprocess.DEVNULL,
            env={**os.environ, "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1", "SYSTEMD_NSPAWN_LOCK": "0"})

        def find_systemd():
            assert self._process.poll() is None, "the container did not boot"
            return [pid for procs in Path(cgroup).glob("*/init.scope/cgroup.procs")
                    for pid in procs.read_text().split()]
        self._systemd = wait_until(find_systemd, "systemd")[0]
        self.wait_for("systemctl is-active basic.target")

    def run(self, script, user=None, check=True):
        """Runs a shell script in /mnt, or in the home of `user`."""
        shell = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups", "--reset-env",
                 "sh", "-ec", f"cd; {script}"] if user else ["sh", "-ec", f"cd /mnt; {script}"]
        done = subprocess.run(["nsenter", "--all", f"--target={self._systemd}", *shell],
                              env={"PATH": "/usr/sbin:/usr/bin"}, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=TIMEOUT)
        assert not check or done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done

    def output(self, script, user=None):
        return self.run(script, user).stdout.strip()

    def wait_for(self, script, user=None):
        wait_until(lambda: self.run(script, user, check=False).returncode == 0, script, timeout=300)

    def configure_daemon(self, *lines):
        self.run("".join(f"echo '{line}' >> /etc/hotline/hotlined.conf; " for line in lines)
                 + "systemctl reload hotlined")

    def close(self):
        print(self.run("journalctl --no-pager -n 60", check=False).stdout)
        self._process.kill()
        self._process.wait()
