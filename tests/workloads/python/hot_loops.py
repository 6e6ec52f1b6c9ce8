"""Loops that CPython's JIT compiles: one of plain arithmetic, and one of two short native calls."""

from time import thread_time

from routines import first, second


def arithmetic():
    total = 0.0
    for number in range(50000):
        total = total * 0.5 + number


def calls():
    for _ in range(500):
        first(20000)
        second(20000)


while thread_time() < 0.7:
    arithmetic()
while thread_time() < 2:
    calls()
