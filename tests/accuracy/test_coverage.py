"""The share of time under a script's lines leaves out only what ran before or after it."""

import pytest

from .coverage import coverage_of
from .stacks import Frame, Kind, Recording, Stack

LINE = Frame(Kind.PYTHON, "work", "script.py", 3)


def running(frame, intervals, in_main_thread=True):
    return Stack((frame,), seconds=len(intervals), in_main_thread=in_main_thread,
                 when=tuple((interval, 1) for interval in intervals))


@pytest.mark.parametrize("name, intervals, in_main_thread, under_script", [
    ("[gc]", [0, 1, 9, 10], True, 1),
    ("[gc]", [5], True, 0.9),
    ("[gc]", [9], False, 0.9),
    ("[python?]", [9], True, 0.9),
    ("[kernel]", [9, 10], True, 0.9)])
def test_time_beside_the_script(name, intervals, in_main_thread, under_script):
    stacks = [running(LINE, range(1, 10)),
              running(Frame(Kind.MARKER, name), intervals, in_main_thread)]
    recording = Recording(stacks, 9 + len(intervals))
    assert coverage_of(recording, "script.py", {"work": 9}).under_script == under_script
