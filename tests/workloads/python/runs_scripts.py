"""Compiles and runs nine scripts, each of which tends to get the memory of the one before."""

from time import thread_time

while thread_time() < 0.3:  # A profiler needs a moment to find a Python that has just begun.
    pass
for line in range(1, 10):
    exec(compile("\n" * (line - 1) + "for _ in range(3_000_000): pass", f"/s{line}.py", "exec"))
