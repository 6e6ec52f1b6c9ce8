"""A machine under qemu's software emulation, with Debian's kernel and no network.

It sees three of the host's folders: a Debian /usr, Hotline as installed in /opt, and the
workspace, as /work.
"""

import contextlib
import itertools
import os
import shutil
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, ORDINARY_USER, ROOT, Recording, Stacks, Workspace, need, program
from harness.machine import CACHE

RECORDINGS = BUILD / "vm"
TIMEOUT = 1200
# The guest's clock advances 4 ns with each instruction, so that a busy host changes no profile.
INSTRUCTION_CLOCK = ["-icount", "shift=2"]
SETPRIV = "/usr/bin/setpriv"  # The shell would prefer that of busybox, which cannot change users.
AS_USER = f"{SETPRIV} --reuid={ORDINARY_USER} --regid={ORDINARY_USER} --clear-groups"


@dataclass
class Platform:
    name: str  # The architecture, and any release but 12: "arm64", "amd64-bullseye".
    qemu: str
    console: str
    root: Path
    build: Path
    with_systemd: bool = False
    # Several run side by side on the host's clock. On an instruction clock they would take long
    # turns, during which time passes for a CPU that can take no sample.
    cpus: int = 1


class Guest:
    def __init__(self, platform, workspace, machine):
        self.platform = platform
        self.workspace = workspace
        self._machine = machine
        self._jobs = itertools.count()
        self._await_idle()

    def run(self, script, status=0):
        """Runs shell commands as root, and checks their status unless `status` is None."""
        job = self.workspace / f"job{next(self._jobs)}"
        job.with_suffix(".sh").write_text(script)
        print(job.name, file=self._machine.stdin, flush=True)
        self._await_idle()
        code, stdout, stderr = (job.with_suffix(suffix).read_text(errors="replace")
                                for suffix in (".status", ".out", ".err"))
        assert status is None or int(code) == status, f"{script}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(script, int(code), stdout, stderr)

    @contextlib.contextmanager
    def running(self, command, ready="grep -q ready /tmp/log"):
        """Yields the id of a process that runs meanwhile, once the command `ready` succeeds."""
        pid = int(self.run(f""": >/tmp/log
            {command} >/tmp/log 2>&1 &
            until {ready}; do
              kill -0 $! || {{ cat /tmp/log; exit 1; }}
              sleep 0.5
            done
            echo $!""").stdout)
        try:
            yield pid
        finally:
            self.run(f"kill {pid}")

    def record(self, name, arguments, prefix=""):
        """Runs `hotline record`, prints its figures, and keeps the recording in build/vm."""
        name = f"{self.platform.name}-{name}"
        done = self.run(f"{prefix} hotline record -o /tmp/{name}.folded -o /tmp/{name}.pb.gz "
                        f"{arguments}\nmv /tmp/{name}.* .")
        RECORDINGS.mkdir(exist_ok=True)
        shutil.copy(self.workspace / f"{name}.pb.gz", RECORDINGS)
        figures = (line for line in done.stderr.splitlines()
                   if " samples of " in line or "% lost" in line)
        print(f"\n{name}.pb.gz", *figures, sep="\n")
        stacks = Stacks.parse((self.workspace / f"{name}.folded").read_text())
        return Recording(stacks, done.stdout, done.stderr, done.returncode)

    def _await_idle(self):
        watchdog = threading.Timer(TIMEOUT, self._machine.kill)
        watchdog.start()
        try:
            console = ""
            while "guest is idle" not in console:
                line = self._machine.stdout.readline()
                assert line, f"the guest stopped, or took over {TIMEOUT} s:\n{console}"
                console += line
        finally:
            watchdog.cancel()


def write_initramfs(platform, kernel, folder):
    tree = folder / "initramfs"
    shutil.copytree(kernel / "modules", tree / "modules")
    shutil.copy(ROOT / "tests" / "vm" / "init.sh", tree / "init")
    (tree / "busybox").mkdir()
    shutil.copy(platform.root / "bin" / "busybox", tree / "busybox" / "busybox")
    for applet in ("sh cat chmod grep head insmod ln mkdir mkfifo mount mv sed sleep sysctl "
                   "uname").split():
        (tree / "busybox" / applet).symlink_to("busybox")
    names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    archive = folder / "initramfs.cpio"
    subprocess.run([program("cpio"), "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", archive],
                   cwd=tree, input=names, text=True, check=True)
    return archive


def shared(tag, path, options=""):
    return ["-virtfs",
            f"local,path={path},mount_tag={tag},security_model=none,multidevs=remap{options}"]


@contextlib.contextmanager
def boot(platform):
    kernel = CACHE / f"kernel-{platform.name}"
    need(kernel.exists(), "the kernel that `tools/dev test-vm` unpacks")
    with tempfile.TemporaryDirectory(prefix="hotline-") as path:
        folder = Path(path)
        subprocess.run(["cmake", "--install", platform.build, "--prefix", folder / "opt"],
                       check=True, stdout=subprocess.DEVNULL)
        (folder / "work").mkdir()
        os.chmod(folder / "work", 0o755)
        emulator, *options = platform.qemu.split()
        command = [
            program(emulator), *options, "-accel", "tcg", "-m", "2G", "-nic", "none",
            *(INSTRUCTION_CLOCK if platform.cpus == 1 else ["-smp", str(platform.cpus)]),
            "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
            "-kernel", kernel / "vmlinuz", "-initrd", write_initramfs(platform, kernel, folder),
            "-append", f"console={platform.console} quiet panic=-1 cryptomgr.notests "
                       f"with_systemd={int(platform.with_systemd)}",
            *shared("usr", platform.root / "usr", ",readonly=on"),
            *shared("opt", folder / "opt", ",readonly=on"),
            *shared("work", folder / "work"),
        ]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, errors="replace") as machine:
            try:
                guest = Guest(platform, Workspace(folder / "work"), machine)
                print(f"\nguest: {guest.run('uname -srm').stdout}", end="")
                yield guest
            finally:
                machine.kill()
