"""Two threads each hold the lock that the other wants, while three compute."""

import hashlib
import sys
import threading
import time

left, right, both_hold = threading.Lock(), threading.Lock(), threading.Barrier(3)


def writer():
    with left:
        both_hold.wait()
        right.acquire()  # line: writer


def reader():
    with right:
        both_hold.wait()
        left.acquire()  # line: reader


def compute():
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2_000_000_000)  # line: compute


def is_at_lock(thread):
    return sys._current_frames()[thread.ident].f_code.co_name == thread.name


threads = [threading.Thread(target=function, name=function.__name__)
           for function in (writer, reader, compute, compute, compute)]
for thread in threads:
    thread.start()
both_hold.wait()
while not all(map(is_at_lock, threads)):
    time.sleep(0.01)
time.sleep(0.1)
print("ready", flush=True)
threads[0].join()
