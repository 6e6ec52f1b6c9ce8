"""What a recording costs. Arguments choose among: cost, slowdown, endurance, load, scaling."""

import contextlib
import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

from measure import HOTLINE, WORKLOADS, compare, conda_program, run, scratch_directory

SAMPLERS = ["perf", "bpf"]
PERF_RECORD = ["perf", "record", "-q", "-F", 999, "--call-graph", "dwarf,65528", "-o", "perf.data"]


@contextlib.contextmanager
def numba_job(threads=1, functions=1):
    command = [conda_program("numba"), WORKLOADS / "numba_job.py", str(threads), str(functions)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        yield job.pid


def attach(pid, sampler, seconds, frequency=999):
    """Returns what hotline used, and how many samples it took."""
    usage = run(HOTLINE, "record", "--sampler", sampler, "-F", frequency, "-d", seconds, "-p", pid)
    report = subprocess.check_output([HOTLINE, "report", "--json", "hotline.pb.gz"])
    return usage, json.loads(report)["samples"]


def lost_share():
    report = subprocess.check_output([HOTLINE, "report", "hotline.pb.gz"], text=True)
    lost = re.search(r"(\S+) lost", report)
    return lost[1] if lost else "nothing"


def cost():
    with numba_job() as pid:
        theirs = run(*PERF_RECORD, "-p", pid, "--", "sleep", 10).cpu
        theirs += run("perf", "script", "--no-inline", "-i", "perf.data").cpu
        for sampler in SAMPLERS:
            usage, _ = attach(pid, sampler, 10)
            compare(f"CPU time for 10 s of Numba, {sampler}", usage.cpu, theirs, "s", "perf", 1 / 5)
    ours, theirs = (Path(name).stat().st_size / 1000 for name in ("hotline.pb.gz", "perf.data"))
    compare("Size of the recording", ours, theirs, "kB", "perf.data", 1 / 1000)


def slowdown():
    python = conda_program("peers")
    script = WORKLOADS / "many_calls.py"
    ways = {
        "alone": [python],
        "perf": [*PERF_RECORD, "--", python],
        **{f"hotline, {sampler}": [HOTLINE, "record", "-F", 999, "--sampler", sampler, "--", python]
           for sampler in SAMPLERS},
        "py-spy --native": [conda_program("peers", "py-spy"), "record", "--native", "-r", 999,
                            "-o", "spy.svg", "--", python],
        "pyinstrument": [python, "-m", "pyinstrument"],
        "cProfile": [python, "-m", "cProfile"],
    }
    times = {name: [] for name in ways}
    for _ in range(7):
        for name, command in ways.items():
            Path("took").unlink(missing_ok=True)
            # py-spy sometimes reports a failure when its target ends; `took` tells whether it ran.
            subprocess.run([*map(str, command), script], capture_output=True)
            times[name].append(float(Path("took").read_text()))
    factor = {name: statistics.median(took) / statistics.median(times["alone"])
              for name, took in times.items()}
    for name in list(ways)[2:]:
        compare(f"Slowdown of call-heavy Python, {name}", factor[name], factor["perf"], "x", "perf",
                1 if name.startswith("hotline") else None)


def endurance():
    with numba_job() as pid:
        for sampler in SAMPLERS:
            usage, samples = attach(pid, sampler, 60)
            print(f"60 s at 999 Hz, {sampler}: {samples} samples, {lost_share()} lost, "
                  f"{usage.memory:.0f} MB, {usage.wall - 60:.2f} s to start and to write")


def load():
    """Fewer CPUs, sampled faster, give the rings what 128 busy threads at 199 Hz would."""
    rate = 128 * 199
    cpus = int(subprocess.check_output(["nproc"]))
    with numba_job(threads=128) as pid:
        for sampler in SAMPLERS:
            usage, samples = attach(pid, sampler, 10, rate // min(cpus, 128))
            compare(f"128 threads at 199 Hz ({samples} samples, {lost_share()} lost), {sampler}",
                    usage.cpu / samples * rate, 1, "cores", "one core", 1 / 2)


def scaling():
    def measure(seconds=5, **size):
        with numba_job(**{"threads": 2, "functions": 5, **size}) as pid:
            usage, samples = attach(pid, "auto", seconds)
        return 1e6 * usage.cpu / samples, usage.memory

    usual = measure()
    for name, size in (("seconds", 50), ("threads", 20), ("functions", 50)):
        larger = measure(**{name: size})
        compare(f"Cost per sample, ten times the {name}", larger[0], usual[0], "us", "the usual")
        compare(f"Memory, ten times the {name}", larger[1], usual[1], "MB", "the usual")


PARTS = {part.__name__: part for part in (cost, slowdown, endurance, load, scaling)}

with scratch_directory():
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
