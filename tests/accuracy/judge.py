"""Judges each stack of a recording by the calls that its program can make."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from .calls import (
    THREAD_ROOT, Line, SampledCalls, TracedCalls, Verdict, julia_calls, julia_function, line_of,
    native_calls, native_function,
)
from .coverage import Coverage, coverage_of
from .stacks import Frame, Kind, Recording, Stack

MOST_IMPOSSIBLE = 0.001
LEAST_UNDER_SCRIPT = 0.95
LARGEST_TIMER_ERROR = 0.05
FEWEST_SAMPLES = 3000  # With fewer, three stray samples would be over the limit.


class Call(NamedTuple):
    verdict: Verdict
    line: Optional[Line]
    callee: Frame

    def __str__(self) -> str:
        caller = "%s:%d" % self.line if self.line and self.line != THREAD_ROOT else "the root"
        return f"{caller} -> {self.callee._replace(line=self.callee.first_line)}"


@dataclass
class References:
    python: TracedCalls = field(default_factory=TracedCalls)
    julia: SampledCalls = field(default_factory=SampledCalls)
    native: SampledCalls = field(default_factory=SampledCalls)

    def judge(self, stack: Stack) -> list[Call]:
        """A line that waits does not call what runs meanwhile; the timers judge that."""
        return [call for part in stack.by_thread() for call in
                [*self.python_calls(part), *self.julia_calls(part), *self.native_calls(part)]]

    def python_calls(self, stack: Stack) -> Iterator[Call]:
        """Native frames between two Python frames are passed over, as Python itself does.

        So is [dispatch], which stands for such frames.
        """
        frames = [frame for frame in stack.frames
                  if frame.kind in (Kind.PYTHON, Kind.MARKER) and frame.name != "[dispatch]"]
        for caller, callee in zip([None, *frames], frames):
            if callee.kind == Kind.MARKER or (caller and caller.kind == Kind.MARKER):
                continue
            verdict = self.python.allows(caller, callee)
            if caller and callee is frames[-1] and self.python.may_be_creating(caller, callee):
                verdict = verdict or None
            yield Call(verdict, line_of(caller) if caller else THREAD_ROOT, callee)

    def julia_calls(self, stack: Stack) -> Iterator[Call]:
        for caller, callee in julia_calls(stack.frames):
            # Julia's profiler gives no frame to a top-level statement that is interpreted.
            if caller.name == "top-level scope" and not self.julia.samples_through[line_of(caller)]:
                continue
            verdict = self.julia.allows(line_of(caller), julia_function(callee))
            yield Call(verdict if caller.line else None, line_of(caller), callee)

    def native_calls(self, stack: Stack) -> Iterator[Call]:
        for line, callee in native_calls(stack):
            # Nearly any line can allocate or copy, and most do so too briefly to be sampled.
            if not callee.module.startswith("libc.so"):
                yield Call(line and self.native.allows(line, native_function(callee)), line, callee)


def is_marked(stack: Stack) -> bool:
    return any(frame.is_gap or frame.name == "[unknown]" for frame in stack.frames)


@dataclass
class Score:
    samples: int
    coverage: Coverage
    marked: float  # This and the rest are shares of the samples.
    impossible: float
    checked: float
    faults: dict[str, Counter[tuple[Frame, ...]]]  # For each impossible call, its stacks' samples.

    @property
    def failure(self) -> Optional[str]:
        if self.impossible > MOST_IMPOSSIBLE:
            return f"{self.impossible:.2%} of the stacks are impossible"
        if self.samples < FEWEST_SAMPLES:
            return f"{self.samples} samples are too few to judge"
        if self.coverage.under_script < LEAST_UNDER_SCRIPT:
            return f"only {self.coverage.under_script:.1%} of the time is under the script's lines"
        if self.coverage.timer_error > LARGEST_TIMER_ERROR:
            return f"a phase is {self.coverage.timer_error:.1%} away from its timer"
        return None


def score(recording: Recording, references: References, script: str,
          timers: dict[str, float]) -> Score:
    """`timers` has the CPU seconds of functions of the script, by its own clock."""
    samples = marked = impossible = checked = 0
    faults: dict[str, Counter[tuple[Frame, ...]]] = {}
    for stack in recording.stacks:
        samples += stack.samples
        marked += stack.samples * is_marked(stack)
        calls = references.judge(stack)
        if fault := next((call for call in calls if call.verdict is False), None):
            faults.setdefault(str(fault), Counter())[stack.frames] += stack.samples
            impossible += stack.samples
            checked += stack.samples
        elif calls and all(call.verdict for call in calls) and not is_marked(stack):
            checked += stack.samples

    whole = max(samples, 1)
    return Score(samples, coverage_of(recording, script, timers),
                 marked / whole, impossible / whole, checked / whole, faults)
