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
FLAT = 1.25  # Like runs differ by almost this much.
PERF_RECORD = ["perf", "record", "-q", "-F", 999, "--call-graph", "dwarf,65528", "-o", "perf.data"]


@contextlib.contextmanager
def numba_job(threads=1, functions=1):
    command = [conda_program("numba"), WORKLOADS / "numba/numba_job.py",
               str(threads), str(functions)]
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
    def peer(pid):
        recording = run(*PERF_RECORD, "-p", pid, "--", "sleep", 10)
        return recording.cpu + run("perf", "script", "--no-inline", "-i", "perf.data").cpu

    with numba_job() as pid:
        rounds = [[peer(pid), *(attach(pid, sampler, 10)[0].cpu for sampler in SAMPLERS)]
                  for _ in range(5)]
    theirs, *ours = map(statistics.median, zip(*rounds))
    for sampler, cpu in zip(SAMPLERS, ours):
        compare(f"CPU time for 10 s of Numba, {sampler}", cpu, theirs, "s", "perf", 1 / 5)
    ours, theirs = (Path(name).stat().st_size / 1000 for name in ("hotline.pb.gz", "perf.data"))
    compare("Size of the recording", ours, theirs, "kB", "perf.data", 1 / 1000)


def slowdown():
    python = conda_program("peers")
    script = WORKLOADS / "python/many_calls.py"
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
    for _ in range(15):
        for name, command in ways.items():
            Path("took").unlink(missing_ok=True)
            # py-spy sometimes reports a failure when its target ends; `took` tells whether it ran.
            subprocess.run([*map(str, command), script], capture_output=True)
            times[name].append([*map(float, Path("took").read_text().split())])

    def relative(measure):
        medians = {name: statistics.median(measure(*each) for each in times[name]) for name in ways}
        return {name: median / medians["alone"] for name, median in medians.items()}

    # The first shows what tracing costs. Only the second is exact enough to compare the samplers.
    overall = relative(lambda took, _: took)
    held_up = relative(lambda took, undisturbed: took / undisturbed)
    for name in list(ways)[2:]:
        compare(f"Call-heavy Python's time, {name}", overall[name], overall["perf"], "x", "perf")
    for name in list(ways)[2:5]:
        compare(f"Its slowdown by interruptions, {name}", held_up[name], held_up["perf"], "x",
                "perf", 1 if name.startswith("hotline") else None)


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
        """A sample's cost is taken from two lengths of run, so that starting cancels out.

        Starting costs more than 5 s of samples do, so its noise has to be averaged away.
        """
        with numba_job(**{"threads": 2, "functions": 5, **size}) as pid:
            runs = [attach(pid, "auto", length) for length in (1, 1, seconds, 1, 1)]
        usage, many = runs.pop(2)
        start = statistics.median(brief.cpu for brief, _ in runs)
        few = statistics.median(samples for _, samples in runs)
        return 1e6 * (usage.cpu - start) / (many - few), usage.memory

    sizes = [{}, {"seconds": 50}, {"threads": 20}, {"functions": 50}]
    rounds = [[measure(**size) for size in sizes] for _ in range(7)]
    usual, *larger = ([*map(statistics.median, zip(*results))] for results in zip(*rounds))
    for (name,), (cpu, memory) in zip(sizes[1:], larger):
        compare(f"Cost per sample, ten times the {name}", cpu, usual[0], "us", "the usual", FLAT)
        compare(f"Memory, ten times the {name}", memory, usual[1], "MB", "the usual", FLAT)


PARTS = {part.__name__: part for part in (cost, slowdown, endurance, load, scaling)}

with scratch_directory():
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
