"""What following JIT code costs Hotline as functions multiply, and what its hook costs Julia."""

import os
import subprocess

from measure import HOTLINE, WORKLOADS, compare, conda_program, run, scratch_directory

FUNCTION_SIZE = 64
RATE = 4999
COMPILE_HEAVY = """
for n in 1:150
    Base.invokelatest(eval(:(x -> sum(y -> y * $n, x))), rand(10))
end
"""


def recording_cpu(functions, seconds):
    """Hotline's CPU time while the fake JIT runs one of that many functions."""
    words = ["anonymous", functions * FUNCTION_SIZE // 4096 + 1]
    for number in range(functions):
        words += ["register", number * FUNCTION_SIZE, f"f{number}"]
    words += ["ready", "early", 0, seconds]
    with subprocess.Popen(["./fake_jit", *map(str, words)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        target.stdin.write(b"go\n")
        target.stdin.flush()
        return run(HOTLINE, "record", "-F", RATE, "-o", "out.folded", "-p", target.pid).cpu


def microseconds_per_sample(functions):
    """From two lengths of run, so that reading the list at the start cancels out."""
    short, long = 2, 12
    extra = recording_cpu(functions, long) - recording_cpu(functions, short)
    return 1e6 * extra / ((long - short) * RATE)


def julia_cpu(listener):
    environment = {**os.environ, "ENABLE_GDBLISTENER": listener}
    return run(conda_program("julia", "julia"), "-e", COMPILE_HEAVY, env=environment).cpu


def main():
    with scratch_directory():
        run("gcc", "-O2", "-I", WORKLOADS, WORKLOADS / "jit/fake_jit.c", "-o", "fake_jit")
        compare("A sample among 20,000 JIT functions", microseconds_per_sample(20_000),
                microseconds_per_sample(2_000), "us", "2,000", at_most=1.5)
        hooked, plain = map(min, zip(*((julia_cpu("1"), julia_cpu("0")) for _ in range(3))))
        compare("Julia compiling with the GDB listener", hooked, plain, "s", "no listener",
                at_most=1.05)


if __name__ == "__main__":
    main()
