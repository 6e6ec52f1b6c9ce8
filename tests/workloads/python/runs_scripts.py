"""Compiles and runs nine scripts, each of which tends to get the memory of the one before."""

for line in range(1, 10):
    exec(compile("\n" * (line - 1) + "for _ in range(3_000_000): pass", f"/s{line}.py", "exec"))
