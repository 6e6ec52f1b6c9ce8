"""Which calls a program can make, by sources other than the recording under test.

Each source answers True for a call that it has seen, False for one that it rules out, and None
where it knows too little to say.
"""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from itertools import pairwise
from pathlib import PurePath
from typing import Optional

from .stacks import Frame, Kind, Stack

Verdict = Optional[bool]
Line = tuple[str, int]  # A file and a line in it.
Function = tuple[str, str, int]  # A Python function's file, name and first line.

THREAD_ROOT: Line = ("", 0)


@cache
def short_path(path: str) -> str:
    """The same text for a file's true path and for the one that Hotline shows."""
    in_library = re.match(r".*(?:-packages|stdlib|lib/python3\.\d+t?)/(.*)", path)
    return in_library[1] if in_library else PurePath(path).name


def python_function(file: str, name: str, first_line: int) -> Function:
    return short_path(file), name.rpartition(".")[2], first_line


def function_of(frame: Frame) -> Function:
    return python_function(frame.file, frame.name, frame.first_line)


class TracedCalls:
    """Python's calls of Python, from a log of them all by tracers/sitecustomize.py."""

    def __init__(self, log: Iterable[str] = ()) -> None:
        self.callers: dict[Function, set[Optional[tuple[Function, int]]]] = defaultdict(set)
        self.run_by_collector: set[Function] = set()
        self.generators: set[Function] = set()
        for entry in log:
            callee, flags, caller, line = ast.literal_eval(entry)
            if flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR):
                self.generators.add(python_function(*callee))
            if caller == "collector":
                self.run_by_collector.add(python_function(*callee))
            else:
                site = caller and (python_function(*caller), line)
                self.callers[python_function(*callee)].add(site)

    def allows(self, caller: Optional[Frame], callee: Frame) -> Verdict:
        """Without a caller, whether the callee can be the root of a thread."""
        function = function_of(callee)
        site = caller and (function_of(caller), caller.line)
        if site in self.callers.get(function, ()):
            return True
        if function not in self.callers or self.can_run_anywhere(function):
            return None
        if caller is None:
            return False
        return False if caller.line and function_of(caller) in self.callers else None

    def may_be_creating(self, caller: Frame, callee: Frame) -> bool:
        """A generator's frame runs for an instant where it is made, which tracing does not see."""
        if function_of(callee) not in self.generators or callee.line != callee.first_line:
            return False
        is_expression = callee.name.endswith("<genexpr>")
        return not is_expression or (caller.file, caller.line) == (callee.file, callee.line)

    def can_run_anywhere(self, function: Function) -> bool:
        """When these run depends on what else is loaded or alive, which tracing changes."""
        file, name, _ = function
        return (function in self.run_by_collector or name == "__del__"
                or file.startswith("<frozen importlib."))


class SampledCalls:
    """Calls from a sampled run, which misses rare ones.

    The chance that a function's next sample has a new caller is about the share of its samples
    whose caller was seen only once (Good and Turing's estimate). A call is ruled out only if that
    chance is small even with one more such sample, and the line too was sampled often.
    """

    SMALL_CHANCE = 1 / 200
    OFTEN = 100

    def __init__(self) -> None:
        self.samples_through: Counter[Line] = Counter()
        self.callers: dict[Hashable, Counter[Line]] = defaultdict(Counter)

    def add(self, lines: Iterable[Line], calls: Iterable[tuple[Line, Hashable]],
            samples: int) -> None:
        """Adds the samples of one stack. What recursion repeats in it counts once."""
        for line in set(lines):
            self.samples_through[line] += samples
        for line, callee in set(calls):
            self.callers[callee][line] += samples

    def allows(self, line: Line, callee: Hashable) -> Verdict:
        callers = self.callers.get(callee, Counter())
        if line in callers:
            return True
        seen_once = sum(samples == 1 for samples in callers.values())
        has_known_callers = seen_once + 1 <= self.SMALL_CHANCE * callers.total()
        return False if has_known_callers and self.samples_through[line] >= self.OFTEN else None


def line_of(frame: Frame) -> Line:
    return short_path(frame.file), frame.line


def julia_calls(frames: Iterable[Frame]) -> Iterator[tuple[Frame, Frame]]:
    return pairwise(frame for frame in frames if frame.is_julia)


def julia_function(frame: Frame) -> Hashable:
    return short_path(frame.file), frame.name


def count_julia_calls(log: Iterable[str]) -> SampledCalls:
    """From the log of tracers/profile.jl."""
    calls = SampledCalls()
    for entry in log:
        samples, *words = entry.split("\t")
        frames = [Frame(Kind.JIT, name, file, int(line))
                  for name, file, line in zip(words[::3], words[1::3], words[2::3])]
        pairs = ((line_of(caller), julia_function(callee))
                 for caller, callee in julia_calls(frames))
        calls.add(map(line_of, frames), pairs, int(samples))
    return calls


def native_function(frame: Frame) -> Hashable:
    return frame.module, frame.name


def native_calls(stack: Stack) -> Iterator[tuple[Optional[Line], Frame]]:
    """Each native frame with the nearest line of Python or Julia above it, where that is known.

    Every frame below a line counts as its callee, since the first is often a common dispatcher.
    """
    # Whether a pool's thread gets a line depends on timing, so it is no fault if it has none.
    line = THREAD_ROOT if stack.in_main_thread else None
    # Any allocation can set off the collector, and one collection gives many samples.
    is_collecting = any(frame.name == "[gc]" for frame in stack.frames)
    for frame in stack.frames:
        if frame.is_source:
            line = line_of(frame) if frame.line else None
        elif frame.kind != Kind.MARKER:
            yield None if is_collecting else line, frame
        elif frame.is_gap:
            line = None


def count_native_calls(stacks: Iterable[Stack]) -> SampledCalls:
    calls = SampledCalls()
    for stack in (whole.by_thread()[-1] for whole in stacks):
        lines = [THREAD_ROOT, *(line_of(frame) for frame in stack.frames if frame.is_source)]
        pairs = ((line, native_function(frame)) for line, frame in native_calls(stack) if line)
        calls.add(lines, pairs, stack.samples)
    return calls
