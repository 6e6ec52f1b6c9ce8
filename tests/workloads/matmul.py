"""matmul.py SIZE [thread]: multiplies square matrices, on the main thread or on a new one."""

import sys
import threading
import time

import numpy as np


def multiply(a):
    end = time.thread_time() + 1
    while time.thread_time() < end:
        a @ a


matrix = np.ones((int(sys.argv[1]),) * 2)
print("ready", flush=True)
sys.stdin.readline()
if "thread" in sys.argv:
    threading.Thread(target=multiply, args=(matrix,)).start()
else:
    multiply(matrix)
