"""As routines.c: two functions that burn CPU time, and are as alike as can be."""

import numba


@numba.njit
def first_routine(count):
    value = 1.0
    for _ in range(count):
        value = value * 0.999 + 1.0
    return value


@numba.njit
def second_routine(count):
    value = 2.0
    for _ in range(count):
        value = value * 0.999 + 2.0
    return value
