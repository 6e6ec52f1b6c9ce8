"""turns.py SECONDS STEP...: the steps take turns of about 10 ms. Prints the CPU time of each.

A step that ends in "&" runs on a thread of its own instead.
"""

import json
import mmap
import os
import sys
import threading
import time

TURN = 0.01
random_bytes = open("/dev/urandom", "rb", buffering=0)
buffer = bytearray(b"x" * (4 << 20))
pattern = bytes(buffer)


def compute():
    total = 0
    for i in range(20_000):
        total += i


def long_read():
    random_bytes.readinto(buffer)


def page_faults():
    with mmap.mmap(-1, len(pattern), flags=mmap.MAP_PRIVATE) as memory:
        memory.write(pattern)


def short_calls():
    """Each call into the kernel is over long before anyone could react to it."""
    for _ in range(100):
        os.statvfs("/proc/self/fd/../fd/../fd/../fd/../fd/../fd/../fd/../fd/..")  # line: kernel
        sum(range(500))  # line: user


def take_turns(steps, seconds):
    while time.process_time() < seconds:
        for step in steps:
            start = time.thread_time()
            while time.thread_time() < start + TURN:
                globals()[step]()
            spent[step] += time.thread_time() - start


seconds, names = float(sys.argv[1]), sys.argv[2:]
spent = {name.rstrip("&"): 0.0 for name in names}
threads = [threading.Thread(target=take_turns, args=([name[:-1]], seconds))
           for name in names if name.endswith("&")]
for thread in threads:
    thread.start()
take_turns([name for name in names if not name.endswith("&")], seconds)
for thread in threads:
    thread.join()
print(json.dumps({**spent, "kernel": os.times().system, "all": time.process_time()}))
