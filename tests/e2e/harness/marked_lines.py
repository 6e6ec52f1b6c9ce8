"""Finds the lines of a workload that end in a comment such as `# line: hot loop`."""

import re

from .workspace import WORKLOADS


def frame_at(name, workload, mark):
    """A pattern for the frame of the function `name` at the line with that mark."""
    lines = (WORKLOADS / workload).read_text(encoding="utf-8").splitlines()
    [number] = [index for index, line in enumerate(lines, 1) if line.endswith(f"# line: {mark}")]
    return rf"^{re.escape(name)} \((.*/)?{re.escape(workload)}:{number}\)"
