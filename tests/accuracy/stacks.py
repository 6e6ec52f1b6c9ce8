"""A recording's stacks, read from pprof: folded text does not tell Python frames from others."""

import enum
import gzip
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, NamedTuple


class Kind(enum.IntEnum):
    NATIVE = 1
    PYTHON = 2
    JIT = 3
    KERNEL = 4
    MARKER = 5
    PROCESS = 6


class Frame(NamedTuple):
    kind: Kind
    name: str
    file: str = ""
    line: int = 0
    first_line: int = 0  # Of its function.
    module: str = ""

    @property
    def is_julia(self) -> bool:
        return self.file.endswith(".jl")

    @property
    def is_source(self) -> bool:
        return self.kind == Kind.PYTHON or self.is_julia

    @property
    def is_gap(self) -> bool:
        """Whether it stands for frames that are missing."""
        return self.name in ("[python?]", "[truncated]")

    def __str__(self) -> str:
        shows_line = self.line and (self.is_source or self.kind == Kind.JIT)
        place = f"{self.file}:{self.line}" if shows_line else self.module
        return f"{self.name} ({place})" if place else self.name


class Stack(NamedTuple):
    frames: tuple[Frame, ...]  # From the root, without the process's name and the kernel.
    samples: int = 1
    seconds: float = 0
    in_main_thread: bool = True
    when: tuple[tuple[int, float], ...] = ()  # Its seconds in each interval of the timeline.

    def by_thread(self) -> list["Stack"]:
        """A stack for each thread that has a part in this one: those that wait, and the last."""
        cuts = [index for index, frame in enumerate(self.frames) if frame.name == "[meanwhile]"]
        spans = zip([0, *(cut + 1 for cut in cuts)], [*cuts, None])
        return [self._replace(frames=self.frames[start:end],
                              in_main_thread=self.in_main_thread or end is not None)
                for start, end in spans]


@dataclass
class Recording:
    stacks: list[Stack]
    cpu_seconds: float  # With what gave no samples, such as an ordinary user's kernel time.


def read_recording(path: Path) -> Recording:
    """The field numbers are those of pprof's profile.proto and of docs/developers/pprof.md."""
    profile = Message(gzip.decompress(path.read_bytes()))
    strings = [text.decode() for text in profile.fields[6]]
    functions = {function[1]: function for function in profile.messages(5)}

    def frame_at(line: Message) -> Frame:
        function = functions[line[1]]
        return Frame(Kind(function[1000]), strings[function[2]], strings[function[4]], line[2],
                     first_line=function[5], module=strings[function[1001]])

    locations = {location[1]: [frame_at(line) for line in location.messages(4)]
                 for location in profile.messages(4)}
    stacks = []
    times = read_timeline(profile)
    for index, sample in enumerate(profile.messages(2)):
        labels = {strings[label[1]]: strings[label[2]] for label in sample.messages(3)}
        frames = [frame for location in sample.packed(1) for frame in locations[location]
                  if frame.kind not in (Kind.PROCESS, Kind.KERNEL)]
        samples, *_, nanoseconds = sample.packed(2)
        stacks.append(Stack(tuple(reversed(frames)), samples, nanoseconds / 1e9,
                            in_main_thread=labels.get("tid") == labels.get("pid"),
                            when=tuple(times[index])))
    counted = profile.messages(1000)[0][9] / 1e9
    return Recording(stacks, max(counted, sum(stack.seconds for stack in stacks)))


def read_timeline(profile: "Message") -> dict[int, list[tuple[int, float]]]:
    """For the index of each sample, its intervals and its seconds in each."""
    times = defaultdict(list)
    for timeline in profile.messages(1002):
        intervals = accumulate(-(step + 1) // 2 if step % 2 else step // 2
                               for step in timeline.packed(6))
        weights = varints(iter(timeline.fields[7][-1]))
        for index, interval, weight in zip(accumulate(timeline.packed(5)), intervals, weights):
            times[index].append((interval, weight / 1e9))
    return times


class Message:
    """A protobuf message of integers and byte strings, which is all that pprof has."""

    def __init__(self, data: bytes) -> None:
        self.fields: dict[int, list[Any]] = defaultdict(list)
        rest = iter(data)
        numbers = varints(rest)
        for key in numbers:
            value = next(numbers)
            has_length = key & 7 == 2
            self.fields[key >> 3].append(bytes(islice(rest, value)) if has_length else value)

    def __getitem__(self, field: int) -> int:
        return int(self.fields[field][-1]) if self.fields[field] else 0

    def messages(self, field: int) -> list["Message"]:
        return [Message(data) for data in self.fields[field]]

    def packed(self, field: int) -> list[int]:
        return [number for data in self.fields[field] for number in varints(iter(data))]


def varints(data: Iterator[int]) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0
