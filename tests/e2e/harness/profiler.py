"""Runs hotline as a user would.

Workloads do a fixed amount of work or spend a fixed amount of CPU time, never of wall time, so
that a busy machine changes how long a test takes and not how many samples it gets. One that is
attached to prints "ready" when it is warm, and then waits for a line on stdin.
"""

import contextlib
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .machine import ORDINARY_USER, need_root
from .stacks import Stacks

TIMEOUT = 600


@dataclass
class Recording:
    stacks: Stacks
    stdout: str
    stderr: str
    status: int


class Target:
    """A running workload."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def expect(self, word):
        """Reads the next line of its output, which must start with `word`."""
        line = self.process.stdout.readline()
        assert line.startswith(word), f"the workload said {line!r}, not {word!r}"
        return line

    def go(self):
        self.process.stdin.write("go\n")
        self.process.stdin.flush()


class Profiler:
    def __init__(self, binary, workspace, caps=()):
        self.binary = str(binary)
        self.workspace = workspace
        self.caps = caps
        self.sampler = None
        self.user = None
        self.niceness = None  # Of all later commands. Only root may lower it.
        self._children = []

    def become(self, user):
        """Runs all later commands, hotline and workloads alike, as this user id."""
        need_root()
        os.chown(self.workspace.path, user, user)
        self.user = user

    def drop_root(self):
        """Runs all later commands as an ordinary user, if the tests do not run as one already."""
        if os.geteuid() == 0:
            self.become(ORDINARY_USER)

    def spawn(self, command, env=None, capped=True, **options):
        """Starts a command in the workspace. It and its children are killed after the test."""
        defaults = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        encoding="utf-8", cwd=self.workspace.path, start_new_session=True)
        if self.user is not None:
            defaults.update(user=self.user, group=self.user, extra_groups=[])
        environment = {**os.environ, "HOME": str(self.workspace.path),
                       "HOTLINE_SOCKET": str(self.workspace / "no-daemon"), **(env or {})}
        command = [*self.caps, *command] if capped else command
        child = subprocess.Popen([str(word) for word in command], env=environment,
                                 **{**defaults, **options})
        self._children.append(child)
        if self.niceness is not None:
            os.setpriority(os.PRIO_PROCESS, child.pid, self.niceness)
            # Where each session has its own share of the CPUs, that has a niceness too.
            with contextlib.suppress(OSError):
                Path(f"/proc/{child.pid}/autogroup").write_text(str(self.niceness))
        return child

    def run(self, *arguments, input=None, status=0, **options):
        """Runs hotline to its end, and checks its exit status unless `status` is None."""
        child = self.spawn([self.binary, *arguments], **options)
        stdout, stderr = child.communicate(input, timeout=TIMEOUT)
        assert status is None or child.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, child.returncode, stdout, stderr)

    def launch(self, *command, options=(), status=0, **spawn_options):
        """Records a command from its start, into out.folded."""
        done = self.run(*self._record(options), "--", *command, status=status, **spawn_options)
        return self._recording(done.stdout, done.stderr, done.returncode)

    def start(self, *command, **options):
        """Starts a workload without hotline, and waits until it is ready."""
        target = Target(self.spawn(command, stderr=None, capped=False, **options))
        target.expect("ready")
        return target

    def begin_attach(self, pid, options=(), **spawn_options):
        """Returns the running hotline once it samples `pid`."""
        recorder = self.spawn([self.binary, *self._record(options), "-p", pid], **spawn_options)
        said = b""
        while b"hotline: recording" not in said or not said.endswith(b"\n"):
            byte = os.read(recorder.stderr.fileno(), 1)  # Unbuffered: communicate() reads the rest.
            assert byte, f"hotline did not attach:\n{said.decode()}"
            said += byte
        recorder.said_first = said.decode()
        return recorder

    def end_attach(self, recorder):
        stdout, stderr = recorder.communicate(timeout=TIMEOUT)
        assert recorder.returncode == 0, stderr
        return self._recording(stdout, recorder.said_first + stderr, recorder.returncode)

    def attach(self, *command, options=(), env=None):
        """Starts a workload, and records it from "ready" to its end, into out.folded."""
        target = self.start(*command, env=env)
        recorder = self.begin_attach(target.pid, options)
        target.go()
        recording = self.end_attach(recorder)
        recording.stdout = target.process.communicate(timeout=TIMEOUT)[0]
        assert target.process.returncode == 0
        return recording

    def close(self):
        for child in self._children:
            if child.returncode is None:  # Not reaped, so the group's id is still its own.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                child.wait()

    def _record(self, options):
        rate = [] if "-F" in options else ["-F", "999"]
        sampler = ["--sampler", self.sampler] if self.sampler else []
        return ["record", "-o", "out.folded", *rate, *sampler, *options]

    def _recording(self, stdout, stderr, status):
        stacks = Stacks.parse((self.workspace / "out.folded").read_text(encoding="utf-8"))
        return Recording(stacks, stdout, stderr, status)
