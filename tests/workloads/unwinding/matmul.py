"""matmul.py SIZE [thread]: computes products of SIZE x SIZE, on the main thread or on a new one."""

import sys
import threading
import time

import numpy as np


def multiply(a, b):
    end = time.thread_time() + 1
    while time.thread_time() < end:
        a @ b


size = int(sys.argv[1])
# With a longer inner dimension, OpenBLAS 0.3.34 overruns the stack in Haswell's kernel on Zen 4.
inner = min(size, 256)
factors = np.ones((size, inner)), np.ones((inner, size))
print("ready", flush=True)
sys.stdin.readline()
if "thread" in sys.argv:
    threading.Thread(target=multiply, args=factors).start()
else:
    multiply(*factors)
