"""What a recording costs beside samply, in an emulated guest.

samply runs only at perf_event_paranoid=1 or below, and a benchmark must not change its host. The
guest's clock counts instructions, so only the ratios say something of a real machine.
"""

import shutil
import statistics
import sys
from pathlib import Path

from measure import BUILD, ROOT, compare, conda_program

sys.path += [str(ROOT / "tests" / "e2e"), str(ROOT / "tests" / "vm")]
from guest import AS_USER, Platform, boot  # noqa: E402

# The guest lacks the links in /etc/alternatives.
LIBRARIES = ":".join(str(Path("/usr/lib/x86_64-linux-gnu", name).resolve().parent)
                     for name in ("libblas.so.3", "liblapack.so.3"))
PYTHON = f"/usr/bin/env LD_LIBRARY_PATH={LIBRARIES} /usr/bin/python3 -B"
PROFILERS = {
    "perf": "perf record -q --all-user --user-callchains -F 999 --call-graph dwarf,65528",
    "hotline": "hotline record -F 999",
    "samply": "/work/samply record --save-only -r 999",
}


def cpu_time(guest, command):
    """Ctrl-C ends the command after 10 s. Profilers differ in their status after that."""
    done = guest.run(f"cd /tmp; /usr/bin/time -f '%U %S' {AS_USER} "
                     f"timeout -s INT 10 {command} || [ $? = 124 ]")
    return sum(map(float, done.stderr.splitlines()[-1].split()))


def one_round(guest, pid):
    used = {name: cpu_time(guest, f"{command} -p {pid}") for name, command in PROFILERS.items()}
    used["perf"] += cpu_time(guest, "perf script --no-inline >/dev/null")
    guest.run("/usr/bin/rm /tmp/perf.data")
    return used


def cost(guest):
    with guest.running(f"sleep 9999 | {AS_USER} {PYTHON} numba_job.py 1 1") as pid:
        rounds = [one_round(guest, pid) for _ in range(3)]
    medians = {name: statistics.median(used[name] for used in rounds) for name in PROFILERS}
    for name in "hotline", "samply":
        compare(f"CPU time for 10 s of Numba, {name}", medians[name], medians["perf"], "s", "perf")


with boot(Platform("amd64", "qemu-system-x86_64", "ttyS0", Path("/"), BUILD)) as machine:
    shutil.copy(conda_program("peers", "samply"), machine.workspace.path)
    machine.workspace.copy("numba/numba_job.py")
    machine.run("sysctl -w kernel.perf_event_paranoid=1")
    cost(machine)
