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
print("ready", flush=True)  # Only now, as a sampler remembers where it has found a thread.
sys.stdin.readline()
oldest()
os._exit(0)
