"""What a recording costs. Arguments choose among: cost, slowdown, endurance, load, scaling."""

import contextlib
import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

from measure import (AS_USER, HOTLINE, IS_ROOT, WORKLOADS, compare, conda_program, run,
                     users_directory)

SAMPLERS = ["perf", "bpf"] if IS_ROOT else ["perf"]
FLAT = 1.25  # Like runs differ by almost this much.
# An ordinary user may sample only user space.
PERF_RECORD = ["perf", "record", "-q", "--all-user", "--user-callchains", "-F", 999,
               "--call-graph", "dwarf,65528", "-o", "perf.data"]


@contextlib.contextmanager
def numba_job(threads=1, functions=1):
    command = [*AS_USER, conda_program("numba"), WORKLOADS / "numba/numba_job.py", threads,
               functions]
    with subprocess.Popen(map(str, command), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        yield job.pid


def record(sampler, frequency=999):
    user = AS_USER if sampler == "perf" else []
    return [*user, HOTLINE, "record", "--sampler", sampler, "-F", frequency]


def peer_commands():
    """Other profilers at 999 Hz. Each takes `-p PID` or a command after these words."""
    py_spy, samply = (conda_program("peers", name) for name in ("py-spy", "samply"))
    austin = conda_program("austin", "austin")
    commands = {
        "py-spy --native": [*AS_USER, py_spy, "record", "--native", "-r", 999, "-o", "spy.svg"],
        "py-spy --nonblocking": [*AS_USER, py_spy, "record", "--nonblocking", "-r", 999,
                                 "-o", "spy.svg"],
        "austin": [*AS_USER, austin, "-i", 1001, "-o", "austin.txt"],
    }
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if paranoid <= 1:
        commands["samply"] = [*AS_USER, samply, "record", "--save-only", "-r", 999]
    else:
        print(f"samply is left out: it refuses to run at perf_event_paranoid={paranoid}")
    return commands


def remove_recording():
    """The ordinary user cannot overwrite one that root has made."""
    for path in Path().glob("hotline.*"):
        path.unlink()


def attach(pid, sampler, seconds, frequency=999):
    """Returns what hotline used, and how many samples it took."""
    remove_recording()
    usage = run(*record(sampler, frequency), "-d", seconds, "-p", pid)
    report = subprocess.check_output([HOTLINE, "report", "--json", "hotline.pb.gz"])
    return usage, json.loads(report)["samples"]


def lost_percent():
    """At most; the report rounds a tiny share up to "<0.1%"."""
    report = subprocess.check_output([HOTLINE, "report", "hotline.pb.gz"], text=True)
    lost = re.search(r"([\d.]+)% lost", report)
    return float(lost[1]) if lost else 0


def cost():
    def perf_cpu(pid):
        recording = run(*AS_USER, *PERF_RECORD, "-p", pid, "--", "sleep", 10)
        return recording.cpu + run(*AS_USER, "perf", "script", "--no-inline", "-i", "perf.data").cpu

    def peer_cpu(command, pid):
        # They have no common option for a duration, and differ in their status after Ctrl-C.
        return run("sh", "-c", 'timeout -s INT 10 "$@"; [ $? = 124 ]', "-", *command, "-p", pid).cpu

    peers = peer_commands()
    with numba_job() as pid:
        rounds = [[perf_cpu(pid), *(attach(pid, sampler, 10)[0].cpu for sampler in SAMPLERS)]
                  for _ in range(5)]
        theirs, *ours = map(statistics.median, zip(*rounds))
        for sampler, cpu in zip(SAMPLERS, ours):
            compare(f"CPU time for 10 s of Numba, hotline, {sampler}", cpu, theirs, "s", "perf",
                    1 / 10 if sampler == "perf" else 1 / 5)
        for name, command in peers.items():
            cpu = statistics.median(peer_cpu(command, pid) for _ in range(3))
            compare(f"CPU time for 10 s of Numba, {name}", cpu, theirs, "s", "perf")
    ours, theirs = (Path(name).stat().st_size / 1000 for name in ("hotline.pb.gz", "perf.data"))
    compare("Size of the recording", ours, theirs, "kB", "perf.data", 1 / 1000)


def slowdown():
    python = conda_program("peers")
    script = WORKLOADS / "python/many_calls.py"
    samplers = {
        **{f"hotline, {sampler}": [*record(sampler), "--", python] for sampler in SAMPLERS},
        **{name: [*command, "--", python] for name, command in peer_commands().items()},
    }
    samplers["austin"].remove("--")
    tracers = {name: [python, "-m", name] for name in ("pyinstrument", "cProfile")}
    ways = {"alone": [python], "perf": [*AS_USER, *PERF_RECORD, "--", python], **samplers,
            **tracers}
    times = {name: [] for name in ways}
    # Hotline and perf differ by less than the noise of 15 rounds.
    close = {name: ways[name] for name in ways if name.startswith(("alone", "perf", "hotline"))}
    for chosen in [ways, *[close] * 19] * 15:
        for name, command in chosen.items():
            remove_recording()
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
    for name in samplers | tracers:
        compare(f"Call-heavy Python's time, {name}", overall[name], overall["perf"], "x", "perf")
    for name in samplers:
        compare(f"Its slowdown by interruptions, {name}", held_up[name], held_up["perf"], "x",
                "perf", 1 if name.startswith("hotline") else None)


def endurance():
    with numba_job() as pid:
        for sampler in SAMPLERS:
            usage, samples = attach(pid, sampler, 60)
            print(f"60 s at 999 Hz, {sampler}: {samples} samples, {lost_percent()}% lost, "
                  f"{usage.memory:.0f} MB, {usage.wall - 60:.2f} s to start and to write")


def load():
    """Fewer CPUs, sampled faster, give the rings what 128 busy threads at 199 Hz would."""
    rate = 128 * 199
    cpus = int(subprocess.check_output(["nproc"]))

    def measure(pid, sampler):
        usage, samples = attach(pid, sampler, 10, rate // min(cpus, 128))
        return usage.cpu / samples * rate, lost_percent()

    with numba_job(threads=128) as pid:
        for sampler in SAMPLERS:
            cores, lost = zip(*(measure(pid, sampler) for _ in range(7)))
            work = f"128 threads at 199 Hz, {sampler}"
            compare(f"{work}, CPU time ({min(cores):.2f} to {max(cores):.2f})",
                    statistics.median(cores), 1, "cores", "one core", 1 / 2)
            compare(f"{work}, lost ({min(lost)} to {max(lost)}%)",
                    statistics.median(lost), 100, "%", "all samples", 1 / 100)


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

with users_directory():
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
