"""What a sample costs with each sampler, and what --wall adds to a pipe ping-pong."""

import json
import os
import statistics
import subprocess

from measure import HOTLINE, WORKLOADS, compare, run, scratch_directory

SAMPLERS = ["perf", "bpf"] if os.geteuid() == 0 else ["perf"]
RATE = 4999  # So that samples far outnumber the other interruptions.


def build(name):
    run("gcc", "-O2", "-pthread", WORKLOADS / f"{name}.c", "-o", name)
    return f"./{name}"


def record(sampler, *options):
    return [HOTLINE, "record", "--sampler", sampler, "-o", "out.pb.gz", *options, "--"]


def medians(ways, rounds):
    """Runs the commands in turn, and returns the median of the number that each prints."""
    printed = {name: [] for name in ways}
    for _ in range(rounds):
        for name, command in ways.items():
            done = subprocess.run(list(map(str, command)), capture_output=True, check=True)
            printed[name].append(float(done.stdout))
    return {name: statistics.median(numbers) for name, numbers in printed.items()}


def cost_to_the_target():
    program = build("interrupted")
    perf = ["perf", "record", "-q", "-F", RATE, "--call-graph", "dwarf,65528", "-o", "perf.data"]
    for kib in 4, 56:
        ways = {sampler: [*record(sampler, "-F", RATE), program, kib] for sampler in SAMPLERS}
        took = medians({**ways, "peer": [*perf, program, kib]}, 3)
        for sampler in SAMPLERS:
            compare(f"A sample of {kib} KiB holds the target up, {sampler}", took[sampler],
                    took["peer"], "us", "perf record")


def cost_to_the_profiler():
    program = build("deep_stack")

    def use(sampler, seconds):
        cpu = run(*record(sampler, "-F", RATE), program, 12, seconds / 2).cpu - seconds
        report = subprocess.check_output([HOTLINE, "report", "--json", "out.pb.gz"])
        return cpu, json.loads(report)["samples"]

    for sampler in SAMPLERS:
        (start_up, few), (cpu, many) = use(sampler, 0.1), use(sampler, 6)
        print(f"Hotline's own CPU time, {sampler}: {1e3 * start_up:.0f} ms to start, "
              f"{1e6 * (cpu - start_up) / (many - few):.1f} us for a sample of 16 frames")


def ping_pong():
    # On one CPU, a round trip takes just its CPU time, and the cost of a switch weighs most.
    command = ["taskset", "-c", max(os.sched_getaffinity(0)), build("sleeper"), "ping-pong", 20_000]
    ways = {(sampler, wall): [*record(sampler, *wall), *command]
            for sampler in SAMPLERS for wall in ((), ("--wall",))}
    took = medians({**ways, "alone": command}, 51)
    print(f"A pipe round trip alone: {took['alone']:.2f} us")
    for sampler in SAMPLERS:
        compare(f"A pipe round trip with --wall, {sampler}", took[sampler, ("--wall",)],
                took[sampler, ()], "us", "record without it", 1.15)


with scratch_directory():
    cost_to_the_target()
    cost_to_the_profiler()
    ping_pong()
