"""Keeps 10 MB more in each of so many rounds, beside a table and temporaries that do not grow."""

import sys
import time

table = b"t" * 60_000_000  # line: table
history = []
for _ in range(int(sys.argv[1])):
    len(b"s" * 40_000_000)  # line: temporary
    history.append(b"h" * 10_000_000)  # line: leak
    time.sleep(0.1)
