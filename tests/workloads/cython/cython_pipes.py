"""Makes cython_work.relay wait 1.5 s to read and 0.5 s to write."""

import os
import time

import cython_work

SIZE = 1 << 17  # More than a pipe holds.
source, to_source = os.pipe()
from_sink, sink = os.pipe()

if os.fork() == 0:
    time.sleep(1.5)
    os.write(to_source, b"x")
    time.sleep(0.5)
    with open(from_sink, "rb") as pipe:
        pipe.read(SIZE)
    os._exit(0)
cython_work.relay(source, sink, SIZE)
os.wait()
