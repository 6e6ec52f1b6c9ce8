"""Calls Numba functions whose time is nearly all in the dispatcher, or all in the function."""

import time

import numba
import numpy as np


@numba.njit
def first(a, b, c, d):
    return 0


@numba.njit
def nothing(value):
    return 0


@numba.njit
def roots(count):
    total = 0.0
    for number in range(count):
        total += np.sqrt(number)
    return total


def repeat_for(seconds, work):
    stop = time.thread_time() + seconds
    while time.thread_time() < stop:
        work()


def tiny_calls():
    for _ in range(1000):
        first(nested, nested, nested, nested)  # line: tiny


def slowly_typed_calls():
    for _ in range(100):
        nothing(np.float64)  # line: slowly typed


def long_calls():
    roots(1_000_000)  # line: long


nested = ((1, 2.0, np.float32(3)),) * 4
for work in tiny_calls, slowly_typed_calls, long_calls:
    work()  # line: compile
    repeat_for(0.3, work)  # line: repeat
