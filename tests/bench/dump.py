"""`hotline dump` beside `py-spy dump --native`, on a deadlock beside three busy threads."""

import statistics
import subprocess

import measure


def median_time(*command):
    return statistics.median(measure.run(*command).wall for _ in range(15))


def main():
    python, py_spy = measure.conda_program("numba"), measure.conda_program("peers", "py-spy")
    script = measure.WORKLOADS / "time" / "stuck.py"
    for imports in "sys", "numpy, numba":
        program = f"import {imports}, runpy; runpy.run_path('{script}')"
        with subprocess.Popen([python, "-c", program], stdout=subprocess.PIPE) as target:
            try:
                target.stdout.readline()
                measure.compare(f"dump after `import {imports}`",
                                median_time(measure.HOTLINE, "dump", "-p", target.pid),
                                median_time(py_spy, "dump", "--native", "-p", target.pid),
                                "s", "py-spy", at_most=1)
            finally:
                target.kill()


if __name__ == "__main__":
    main()
