"""What sampling costs. Arguments choose among: cost_to_the_target, cost_to_the_profiler, ping_pong.
"""

import json
import os
import statistics
import subprocess
import sys

from measure import HOTLINE, WORKLOADS, compare, run, scratch_directory

SAMPLERS = ["perf", "bpf"] if os.geteuid() == 0 else ["perf"]
RATE = 4999  # So that samples far outnumber the other interruptions.


def build(workload):
    source = WORKLOADS / workload
    run("gcc", "-O2", "-pthread", "-I", WORKLOADS, source, "-o", source.stem)
    return f"./{source.stem}"


def record(sampler, *options):
    return [HOTLINE, "record", "--sampler", sampler, "-o", "out.pb.gz", *options, "--"]


def numbers_printed(ways, rounds):
    """Runs the commands in turn, and returns the numbers that each prints."""
    printed = {name: [] for name in ways}
    for _ in range(rounds):
        for name, command in ways.items():
            done = subprocess.run(list(map(str, command)), capture_output=True, check=True)
            printed[name].append(float(done.stdout))
    return printed


def cost_to_the_target():
    program = build("unwinding/interrupted.c")
    perf = ["perf", "record", "-q", "-F", RATE, "--call-graph", "dwarf,65528", "-o", "perf.data"]
    for kib in 4, 56:
        ways = {sampler: [*record(sampler, "-F", RATE), program, kib] for sampler in SAMPLERS}
        printed = numbers_printed({**ways, "peer": [*perf, program, kib]}, 3)
        took = {name: statistics.median(numbers) for name, numbers in printed.items()}
        for sampler in SAMPLERS:
            compare(f"A sample of {kib} KiB holds the target up, {sampler}", took[sampler],
                    took["peer"], "us", "perf record")


def cost_to_the_profiler():
    program = build("unwinding/deep_stack.c")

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
    sleeper = build("sampling/sleeper.c")
    command = ["taskset", "-c", max(os.sched_getaffinity(0)), sleeper, "ping-pong", 20_000]
    ways = {(sampler, wall): [*record(sampler, *wall), *command]
            for sampler in SAMPLERS for wall in ((), ("--wall",))}
    took = numbers_printed({**ways, "alone": command}, 51)
    print(f"A pipe round trip alone: {statistics.median(took['alone']):.2f} us")
    for sampler in SAMPLERS:
        # A virtual CPU's speed drifts by more than is measured, so a run is paired with its
        # neighbour, and the pair with the median ratio is shown.
        pairs = sorted(zip(took[sampler, ("--wall",)], took[sampler, ()]),
                       key=lambda pair: pair[0] / pair[1])
        compare(f"A pipe round trip with --wall, {sampler}", *pairs[len(pairs) // 2], "us",
                "record without it", 1.15)


PARTS = {part.__name__: part for part in (cost_to_the_target, cost_to_the_profiler, ping_pong)}

with scratch_directory():
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
