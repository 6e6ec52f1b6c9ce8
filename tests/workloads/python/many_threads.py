"""many_threads.py COUNT: the first of that many threads works, and the others wait."""

import _thread
import os
import sys
import time
import zlib


def oldest():
    data = bytes(32 << 20)
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        zlib.crc32(data)


def wait():
    started.release()
    time.sleep(600)


_thread.stack_size(32 << 10)
started = _thread.allocate_lock()
started.acquire()
for _ in range(int(sys.argv[1]) - 1):
    _thread.start_new_thread(wait, ())
    started.acquire()
time.sleep(1.1)  # The perf sampler remembers the threads for a second.
oldest()
os._exit(0)
