"""A root folder that holds only RHEL 7's glibc 2.17 and a shell, in namespaces of its own."""

import shutil
import subprocess
from pathlib import Path

from .machine import CACHE, need, need_root, program
from .profiler import TIMEOUT

SYSROOT = CACHE / "old-system/x86_64-conda-linux-gnu/sysroot"
USERS = {"root": 0, "alice": 1000}


def old_libraries():
    """A folder for LD_LIBRARY_PATH, with the libstdc++ of GCC 7."""
    need(SYSROOT.exists(), "the old glibc and libstdc++ that `tools/dev test-full` installs")
    return CACHE / "old-system/lib"


class OldSystem:
    """`shared` are folders of this machine that are seen there under the same names."""

    def __init__(self, root, shared=()):
        need_root()
        self.root = root
        shutil.copytree(old_libraries(), root / "opt/gcc7/lib", symlinks=True)
        shutil.copytree(SYSROOT / "lib64", root / "lib64", symlinks=True)
        for folder in "bin", "dev", "etc", "home/alice", "proc", "run", "sys", "tmp", "usr/bin":
            (root / folder).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        shutil.chown(root / "home/alice", 1000, 1000)
        shutil.copy(SYSROOT / "usr/bin/getent", root / "usr/bin")
        shutil.copy(program("busybox"), root / "bin/sh")  # Its commands are built in.
        (root / "etc/passwd").write_text("".join(
            f"{name}:x:{uid}:{uid}::/home/{name}:/bin/sh\n" for name, uid in USERS.items()))
        (root / "etc/group").write_text("root:x:0:\nalice:x:1000:\nphysics:x:2000:alice\n")

        mounts = ('cd "$0"; mount -t proc none proc; for each; do mkdir -p ".$each"; '
                  'mount --rbind "$each" ".$each"; done; exec chroot . /bin/sh -c "echo; read end"')
        self._keeper = subprocess.Popen(
            [program("unshare"), "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", mounts,
             root, "/dev", "/sys", *shared], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._keeper.stdout.readline(), "cannot enter the old system"
        pid = self._keeper.pid
        self._init = Path(f"/proc/{pid}/task/{pid}/children").read_text().strip()

    def command(self, script, user="alice"):
        """Runs a shell script there, in /home/alice."""
        return [program("nsenter"), f"--target={self._init}", "--mount", "--pid", "--root", "--wd",
                f"--setuid={USERS[user]}", f"--setgid={USERS[user]}", "/bin/sh", "-ec",
                f"export PATH=/usr/bin:/bin HOME=/home/alice; cd; {script}"]

    def run(self, script, user="alice", check=True):
        done = subprocess.run(self.command(script, user), env={}, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=TIMEOUT)
        assert not check or done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done

    def close(self):
        self._keeper.communicate()
