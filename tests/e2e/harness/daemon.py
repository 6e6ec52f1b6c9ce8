"""Runs hotlined in a PID namespace of its own, where it sees only the test's processes."""

import contextlib
import ctypes
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from .machine import need, need_root, program
from .profiler import TIMEOUT, Target
from .stacks import Stacks

CLONE_NEWPID = 0x20000000


def wait_until(condition, what, timeout=90):
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


def status_field(pid, key):
    return re.search(rf"^{key}:\s*(.*)$", Path(f"/proc/{pid}/status").read_text(), re.M)[1].split()


def stacks_in(folder):
    return Stacks.parse("".join(path.read_text() for path in Path(folder).rglob("*.folded")))


@contextlib.contextmanager
def scratch_cgroup():
    """The folder of a new cgroup below our own, in the unified hierarchy."""
    need_root()
    mount = re.search(r"^\S+ (\S+) cgroup2 ", Path("/proc/mounts").read_text(), re.M)
    need(mount and os.access(mount[1], os.W_OK), "a writable cgroup2 mount")
    own = re.search(r"^0::(.*)", Path("/proc/self/cgroup").read_text(), re.M)[1]
    top = Path(tempfile.mkdtemp(prefix="hotline-test-", dir=mount[1] + own))
    top.chmod(0o755)
    try:
        yield top
    finally:
        (top / "cgroup.kill").write_text("1")
        wait_until(lambda: "populated 0" in (top / "cgroup.events").read_text(), "an empty cgroup")
        for folder, _, _ in os.walk(top, topdown=False):
            os.rmdir(folder)


def put_children_into(pid_namespace):
    with open(pid_namespace) as namespace:
        assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWPID) == 0


class Steps(Target):
    """A running tests/workloads/daemon/steps.c."""

    def do(self, *steps):
        for step in steps:
            self.process.stdin.write(step + "\n")
            self.process.stdin.flush()
            self.expect("done")


class Node:
    """The namespace. A process's `inner_pid` is what the daemon knows it by."""

    def __init__(self, prefix, workspace, caps):
        need_root()
        self.bin = prefix / "bin"
        self.workspace = workspace
        self.caps = caps
        self.socket = workspace / "control"
        self.output = workspace / "profiles"
        self.steps_program = workspace.compile("daemon/steps.c")
        self.launcher = []  # A command that runs the daemon.
        self._children = []
        self._keeper = subprocess.Popen(
            [program("unshare"), "--pid", "--fork", "--mount-proc", "--kill-child",
             "bash", "-c", "echo; read"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._keeper.stdout.readline(), "cannot make a PID namespace"
        self.proc = Path(f"/proc/{self._keeper.pid}/root/proc")

    def spawn(self, *command, user=0, env=None, **options):
        namespaces = f"/proc/{self._keeper.pid}/ns"
        enter = ["nsenter", f"--mount={namespaces}/mnt", f"--wdns={self.workspace.path}",
                 f"--setuid={user}", f"--setgid={user}"]
        defaults = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        encoding="utf-8")
        environment = {**os.environ, "HOTLINE_SOCKET": str(self.socket), **(env or {})}
        put_children_into(f"{namespaces}/pid_for_children")
        try:
            child = subprocess.Popen([*self.caps, *enter, *map(str, command)], env=environment,
                                     **{**defaults, **options})
        finally:
            put_children_into("/proc/self/ns/pid")
        child.inner_pid = int(status_field(child.pid, "NSpid")[-1])
        self._children.append(child)
        return child

    def run(self, *command, status=0, **options):
        child = self.spawn(*command, **options)
        stdout, stderr = child.communicate(timeout=TIMEOUT)
        assert status is None or child.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)

    def hotline(self, *arguments, **options):
        return self.run(self.bin / "hotline", *arguments, **options)

    def ctl(self, *arguments, **options):
        return self.hotline("ctl", *arguments, **options)

    def steps(self, *command, **options):
        """Starts steps.c, or a command that execs it. The result's `pid` is the inner one."""
        target = Steps(self.spawn(*(command or [self.steps_program]), stderr=None, **options))
        target.expect("ready")
        target.pid = target.process.inner_pid
        return target

    def daemon_command(self, *options):
        return [*self.launcher, self.bin / "hotlined", "--socket", self.socket,
                "--output-dir", self.output, "--cpu-budget", 100, *options]

    def start_daemon(self, *options, user=0):
        with open(self.workspace / "log", "a") as log:
            daemon = self.spawn(*self.daemon_command(*options), stderr=log, user=user)

        def answers():
            assert daemon.poll() is None, self.log
            return self.ctl("status", status=None, user=user).returncode == 0
        wait_until(answers, "the daemon")
        return daemon

    @property
    def log(self):
        return (self.workspace / "log").read_text()

    def profiled(self, user=0):
        report = self.ctl("status", user=user).stdout
        return {int(pid) for pid in re.findall(r"^ +(\d+) .* profiled$", report, re.M)}

    def await_profiled(self, *targets):
        wait_until(lambda: self.profiled() >= {each.pid for each in targets}, "the targets")

    def worker_of(self, user):
        found = re.search(rf"^user {user}\b.*: worker (\d+)", self.ctl("status").stdout, re.M)
        return int(found[1]) if found else None

    def folders_of(self, user):
        return {path.name for path in (self.output / str(user)).iterdir()}

    def flushed(self, folder=""):
        self.ctl("flush")
        return stacks_in(self.output / str(folder))

    def kill(self, inner_pid, number=signal.SIGKILL):
        self.run("bash", "-c", f"kill -{int(number)} {inner_pid}")

    def close(self):
        for child in self._children:
            child.kill()
            child.wait()
        self._keeper.communicate()
        with contextlib.suppress(FileNotFoundError):
            print(self.log)
