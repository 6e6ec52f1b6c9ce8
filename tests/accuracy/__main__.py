"""Records real programs as an ordinary user and as root, and prints a table in Markdown.

Exits with 1 if any recording misses one of the limits. docs/performance.md has those and the
method, and says what each column means.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.machine import BUILD

from .judge import Score, score
from .runner import IS_ROOT, JULIA, PROGRAMS, SCIENCE, ProgramFailed, Runner
from .stacks import read_recording

HEADING = """\
| Program | As | Samples | Start-up | Spinning | Under its lines | Timer error | Marked \
| Impossible | Checked |
|---|---|---|---|---|---|---|---|---|---|"""


def program_named(prefix: str) -> Path:
    matches = [path for name, path in PROGRAMS.items() if name.startswith(prefix)]
    if len(matches) != 1:
        raise argparse.ArgumentTypeError(f"{prefix} is not one of {', '.join(PROGRAMS)}")
    return matches[0]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/dev accuracy", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("programs", nargs="*", type=program_named, metavar="PROGRAM",
        help=f"the start of a name; by default all of {', '.join(PROGRAMS)}")
    add("--hotline", type=Path, default=BUILD / "bin/hotline", metavar="PATH",
        help="the hotline to measure; by default this tree's, which is built first")
    add("--python", type=Path, default=SCIENCE / "bin/python", metavar="PATH",
        help="another interpreter, which must have what the programs import")
    add("--as", dest="role", choices=["user", "root"], help="only as this one")
    add("--list", type=int, nargs="?", const=10, default=0, metavar="N",
        help="list each recording's N heaviest impossible calls (10), with their heaviest stacks")
    add("--seconds", type=float, default=4, help="CPU time for a program's phases (4)")
    add("-F", dest="hertz", type=int, default=999, metavar="HZ", help="the sampling rate (999)")
    add("--keep", type=Path, metavar="FOLDER", help="keep the recordings in this folder")
    add("--refresh", action="store_true", help="make the references again")
    options = parser.parse_intermixed_args()

    options.programs = options.programs or list(PROGRAMS.values())
    if options.role == "root" and not IS_ROOT:
        parser.error("--as root needs root")
    runtimes = {JULIA if path.suffix == ".jl" else options.python for path in options.programs}
    for path in [options.hotline, *runtimes]:
        if not path.exists():
            parser.error(f"{path} is missing")
    return options


def table_row(program: Path, role: str, result: Score) -> str:
    time = result.coverage
    return (f"| {program.stem} | {role} | {result.samples:,} | {time.start_up:.1%} "
            f"| {time.spinning:.1%} | {time.under_script:.1%} | {time.timer_error:.1%} "
            f"| {result.marked:.1%} | {result.impossible:.2%} | {result.checked:.0%} |")


def fault_lines(result: Score, limit: int) -> Iterator[str]:
    faults = sorted(result.faults.items(), key=lambda fault: -fault[1].total())
    for call, stacks in faults[:limit]:
        yield f"{stacks.total():6}  {call}"
        for frames, samples in stacks.most_common(2):
            yield f"{samples:12}  {';'.join(map(str, frames))}"


def main() -> int:
    options = parse_options()
    roles = [options.role] if options.role else ["user", "root"] if IS_ROOT else ["user"]
    if not IS_ROOT:
        print("accuracy: without root, native calls go unchecked", file=sys.stderr)

    results = {}
    with tempfile.TemporaryDirectory(prefix="hotline-accuracy-") as folder:
        runner = Runner(options.hotline, options.python.absolute(), Path(folder))
        print(HEADING, flush=True)
        for program in options.programs:
            references = runner.references(program, options.refresh)
            for role in roles:
                recording, timers = runner.measure(program, role == "root", options.hertz,
                                                   options.seconds)
                if options.keep:
                    options.keep.mkdir(parents=True, exist_ok=True)
                    shutil.copy(recording, options.keep / f"{program.stem}.{role}.pb.gz")
                result = score(read_recording(recording), references, program.name, timers)
                results[f"{program.stem} as {role}"] = result
                print(table_row(program, role, result), flush=True)

    for name, result in results.items():
        if lines := list(fault_lines(result, options.list)):
            print(f"\nImpossible in {name}:", *lines, sep="\n", flush=True)
    failures = [f"{name}: {result.failure}" for name, result in results.items() if result.failure]
    for failure in failures:
        print(f"accuracy: {failure}", file=sys.stderr)
    return 1 if failures else 0


try:
    sys.exit(main())
except ProgramFailed as error:
    sys.exit(f"accuracy: {error}")
