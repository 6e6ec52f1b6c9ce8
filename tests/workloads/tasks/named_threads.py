"""Threads that have their names in each of the ways that Python allows."""

import ctypes
import threading
import time
from concurrent.futures import ThreadPoolExecutor

PR_SET_NAME = 15


def spin():
    stop = time.thread_time() + 0.1
    while time.thread_time() < stop:
        pass


class Subclass(threading.Thread):
    def run(self):
        spin()


def name_in_kernel():
    ctypes.CDLL(None).prctl(PR_SET_NAME, b"from-prctl")
    spin()


with_dict = threading.Thread(target=spin, name="has-a-dict")
vars(with_dict)["extra"] = 1
for thread in [threading.Thread(target=spin, name="writer"), with_dict,
               Subclass(name="Größe, longer than the kernel allows"),
               threading.Thread(target=name_in_kernel, name="unused")]:
    thread.start()
    thread.join()
with ThreadPoolExecutor(1, thread_name_prefix="pool") as pool:
    pool.submit(spin).result()
spin()
