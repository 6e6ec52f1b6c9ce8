"""shapes.py NAME...: the ways in which Python frames come to be on a stack, one function each."""

import os
import sys
import threading
from time import thread_time

import routines

SECONDS = 0.25


def spin(seconds=SECONDS):
    end = thread_time() + seconds
    while thread_time() < end:
        for _ in range(20000):
            pass


def in_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    return thread


def threads():
    def interpreted():
        spin()

    def native():
        routines.without_gil(SECONDS)

    for thread in [in_thread(interpreted), in_thread(native)]:
        thread.join()


def generators():
    def produce():
        for _ in range(5):
            yield spin(SECONDS / 5)

    def relay():
        yield from produce()

    list(relay())


def coroutines():
    import asyncio

    async def inner():
        await asyncio.sleep(0)
        spin()

    async def outer():
        await inner()

    asyncio.run(outer())


def callbacks():
    def innermost():
        routines.without_gil(SECONDS)

    def called_back():
        spin()
        routines.call_back(innermost)

    routines.call_back(called_back)


class Größe:
    def __init__(self, seconds):
        self.計算(seconds)

    def 計算(self, seconds):
        spin(seconds)


def methods():
    for _ in range(100):  # Often enough for the interpreter to specialise the call.
        Größe(SECONDS / 100)


def forks():
    def fork():
        if os.fork() == 0:
            in_child()
            os._exit(0)
        os.wait()

    def in_child():
        spin()

    in_thread(fork).join()


def huge_frame():
    routines.with_huge_frame(4 * SECONDS)


def recurse(depth):
    """Runs longer than the others: on a busy machine, many reads of so many frames are too late."""
    return recurse(depth - 1) if depth else spin(3 * SECONDS)


def recursion():
    recurse(300)


def past_the_limit():
    sys.setrecursionlimit(2000)
    recurse(1100)


def generated_code():
    """Each function takes the place in memory of the one before. Even ones have one caller."""
    def call_even(function):
        function()

    def call_odd(function):
        function()

    for number in range(60):
        name = f"{'odd' if number % 2 else 'even'}_{number:02}"
        names = {"spin": spin}
        exec(f"def {name}(): spin({0.05 if number < 10 else 0.003})", names)
        (call_odd if number % 2 else call_even)(names.pop(name))


print("ready", flush=True)
input()
for shape in sys.argv[1:]:
    globals()[shape]()
