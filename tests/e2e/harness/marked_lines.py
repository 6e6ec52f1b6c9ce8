"""Finds the lines of a workload by their text, so that no test holds a line number."""

import re
from pathlib import Path

from .workspace import WORKLOADS


def line_number(workload, pattern):
    """Of the one line in which the pattern is found."""
    lines = (WORKLOADS / workload).read_text(encoding="utf-8").splitlines()
    [number] = [index for index, line in enumerate(lines, 1) if re.search(pattern, line)]
    return number


def frame_at(name, workload, mark):
    """A pattern for the frame of the function `name` at the line that ends in `# line: MARK`."""
    number = line_number(workload, f"# line: {re.escape(mark)}$")
    return rf"^{re.escape(name)} \((.*/)?{re.escape(Path(workload).name)}:{number}\)"
