"""Works, then waits for a thread, and then for a forked child. Each works for the same time."""

import os
import threading
import time


def work():
    end = time.thread_time() + 0.12
    while time.thread_time() < end:
        sum(range(500_000))


def alone():
    work()


def in_thread():
    work()


def in_child():
    work()


def wait_for_thread():
    thread = threading.Thread(target=in_thread, name="helper")
    thread.start()
    thread.join()


def start_child():
    child = os.fork()
    if child == 0:
        in_child()
        os._exit(0)
    return child


def wait_for_child(child):
    os.waitpid(child, 0)


alone()
wait_for_thread()
wait_for_child(start_child())
