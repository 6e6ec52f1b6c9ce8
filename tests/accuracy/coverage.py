"""How much of a program's CPU time reaches a line of its script, and the right one."""

import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

from .stacks import Kind, Recording, Stack

# The loops in which the threads of OpenBLAS, OpenMP, TBB and Julia look for work.
IDLE_FUNCTION = re.compile(r"blas_thread_server|i?jl_task_get_next|poptask|trypoptask|multiq_\w+")
IDLE_MODULE = re.compile(r"lib(gomp|omp|iomp5|tbb)\b")
SYSTEM_MODULE = re.compile(r"libc\.so|vdso")


class Coverage(NamedTuple):
    start_up: float  # This and the next are shares of all CPU time.
    spinning: float
    under_script: float  # A share of the rest.
    timer_error: float  # The largest of a phase, as a share of the CPU time of all phases.


def script_functions(stack: Stack, script: str) -> set[str]:
    return {frame.name for frame in stack.frames
            if frame.line and PurePath(frame.file).name == script}


def is_spinning(stack: Stack) -> bool:
    code = [frame for frame in stack.frames if frame.kind not in (Kind.MARKER, Kind.KERNEL)
            and not SYSTEM_MODULE.match(frame.module)]
    if not code or stack.in_main_thread:
        return False
    return bool(IDLE_MODULE.match(code[-1].module) or IDLE_FUNCTION.fullmatch(code[-1].name)
                or any(frame.name == "poptask" for frame in code))


def span_of(stacks: Iterable[Stack]) -> range:
    """The intervals of the timeline from their first sample to their last."""
    intervals = [interval for stack in stacks for interval, _ in stack.when]
    return range(min(intervals), max(intervals) + 1) if intervals else range(0)


def seconds_in(stacks: Iterable[Stack], span: range) -> float:
    return sum(seconds for stack in stacks for interval, seconds in stack.when if interval in span)


def start_up_seconds(stack: Stack, script_span: range) -> float:
    """For a stack without a line of the script: its time before the first line or after the last.

    The script runs for only a part of its first and last intervals. There, a whole stack of the
    main thread shows that it was outside. Any other stack may be one that has lost its line.
    """
    is_whole = any(frame.name != "[kernel]" for frame in stack.frames) and not any(
        frame.is_gap for frame in stack.frames)
    inside = script_span[1:-1] if stack.in_main_thread and is_whole else script_span
    return sum(seconds for interval, seconds in stack.when if interval not in inside)


def coverage_of(recording: Recording, script: str, timers: dict[str, float]) -> Coverage:
    """`timers` has the CPU seconds of functions of the script, by the process's own clock."""
    under_script = [stack for stack in recording.stacks if script_functions(stack, script)]
    elsewhere = [stack for stack in recording.stacks if not script_functions(stack, script)]
    spinning = [stack for stack in elsewhere if is_spinning(stack)]
    spun = sum(stack.seconds for stack in spinning)
    working = [stack for stack in elsewhere if not is_spinning(stack)]
    script_span = span_of(under_script)
    start_up = sum(start_up_seconds(stack, script_span) for stack in working)

    def error_of(phase: str) -> float:
        stacks = [stack for stack in under_script if phase in script_functions(stack, script)]
        found = sum(stack.seconds for stack in stacks) + seconds_in(spinning, span_of(stacks))
        return abs(found - timers[phase])

    total = recording.cpu_seconds
    return Coverage(start_up / total, spun / total,
                    sum(stack.seconds for stack in under_script) / (total - start_up - spun),
                    max(map(error_of, timers)) / sum(timers.values()))
