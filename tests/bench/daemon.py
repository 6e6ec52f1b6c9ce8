"""daemon.py [MINUTES]: what hotlined costs beside the Numba processes that it watches. Needs root.

Two Numba jobs run all the time. Every 2 s a short process that is busy enough to be selected starts
and ends, beside five that are not; every 3 minutes one of the Numba jobs is replaced by a new one.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from measure import BUILD, HOTLINE, WORKLOADS, compare, conda_program, scratch_directory

USER = 61001
IDLE_PROCESSES = 100


def start(*command, niceness=19):
    return subprocess.Popen(map(str, ["nice", "-n", niceness, *command]), stdout=subprocess.DEVNULL,
                            user=USER, group=USER, extra_groups=[])


def cpu_seconds(pid):
    return time.clock_gettime(~pid << 3 | 2)  # The process's CPU clock, as clock_getcpuclockid.


def metric(name):
    return float(re.search(rf"^hotlined_{name} (\S+)", Path("metrics").read_text(), re.M)[1])


def footprint(daemon):
    """CPU seconds, megabytes and descriptors of the supervisor and its workers together."""
    workers = Path(f"/proc/{daemon.pid}/task/{daemon.pid}/children").read_text().split()
    pids = [daemon.pid, *map(int, workers)]
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return (pids, sum(map(cpu_seconds, pids)), pages * os.sysconf("SC_PAGESIZE") / 2**20,
            sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids))


def pick_up_time():
    began, busy = time.monotonic(), start("./steps", "open", 60, niceness=0)
    while not re.search(rf" {busy.pid} .* profiled", subprocess.check_output(
            [HOTLINE, "ctl", "--socket", "control", "status"], text=True)):
        time.sleep(0.05)
    busy.kill()
    return time.monotonic() - began


def main(minutes):
    job = [conda_program("numba"), shutil.copy(WORKLOADS / "daemon/job.py", ".")]
    subprocess.run(["gcc", "-O2", "-I", WORKLOADS, WORKLOADS / "daemon/steps.c", "-o", "steps"],
                   check=True)
    for _ in range(IDLE_PROCESSES):
        start("sleep", "infinity")
    daemon = subprocess.Popen([BUILD / "bin/hotlined", "--min-uid", "1000", "--output-dir", "out",
                               "--socket", "control", "--metrics-file", "metrics"])
    jobs, brief = [start(*job), start(*job)], []
    time.sleep(60)  # They compile, and the worker indexes their libraries.

    def watched():
        return sum(os.times()[2:4]) + sum(cpu_seconds(each.pid) for each in jobs)

    (workers, ours_before, _, _), watched_before, readings = footprint(daemon), watched(), []
    for step in range(1, int(minutes * 30) + 1):
        brief = [each for each in brief if each.poll() is None]
        brief += [start("sh", "-c", "./steps open 0.05; sleep 1")]
        brief += [start("true") for _ in range(5)]
        if step % 90 == 45:
            jobs[0].kill()
            jobs.pop(0).wait()
            jobs.append(start(*job))
        time.sleep(2)
        readings.append(footprint(daemon))

    pids, ours, _, _ = readings[-1]
    assert pids == workers and metric("samples_total") > 0, "the worker did not last"
    compare(f"hotlined over {minutes:g} minutes", ours - ours_before, watched() - watched_before,
            "CPU s", "what it watches", at_most=0.002)
    compare("its peak resident memory", max(each[2] for each in readings), 64, "MB", "the limit",
            at_most=1)
    compare("its slowest of 5 pick-ups", max(pick_up_time() for _ in range(5)), 2, "s", "the limit",
            at_most=1)
    third = len(readings) // 3
    for column, what, unit in (2, "memory", "MB"), (3, "descriptors", "open"):
        first, last = (statistics.median(each[column] for each in part)
                       for part in (readings[:third], readings[-third:]))
        compare(f"its {what} in the last third", last, first, unit, "the first", at_most=1.1)


if __name__ == "__main__":
    if os.geteuid() != 0:
        print("daemon.py needs root, and is skipped")
    elif os.getpid() != 1:  # In a PID namespace it sees only this load, which ends with us.
        os.execvp("unshare", ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child",
                              sys.executable, *sys.argv])
    else:
        with scratch_directory() as folder:
            folder.chmod(0o755)
            main(float(sys.argv[1]) if sys.argv[1:] else 15)
