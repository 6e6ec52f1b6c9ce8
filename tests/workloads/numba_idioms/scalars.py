"""Calls on scalars, and the ways in which LLVM moves them."""

import cmath
import math

import numpy as np
from numba import njit

from inputs import ANGLES, VALUES


@njit
def numpy_intrinsic(angles):
    total = 0.0
    for index in range(angles.size):
        x = angles[index] + 1.0
        total += np.sin(x) + np.cos(2 * x) + np.fmod(x, 1e50)  # work
    return total


@njit
def numpy_library_call(angles):
    total = 0.0
    for index in range(angles.size):
        x = angles[index] + 1.0
        total += np.log1p(np.tan(x) ** 2) + np.tanh(np.fmod(x, 1e-200)) + np.fmod(x, 1e-300)  # work
    return total


@njit
def numpy_two_arguments(angles):
    total = 0.0
    for x in angles:
        y = x + 1.0
        total += np.arctan2(np.sin(y), np.cos(2 * y)) + np.hypot(y, np.fmod(y, 1e50))  # work
    return total


@njit
def math_module(angles):
    total = 0.0
    for x in angles:
        y = x + 1.0
        total += math.erf(math.sin(y)) + math.tan(2 * y) + y % 1e50  # work
    return total


@njit
def complex_numbers(angles):
    total = 0j
    for x in angles:
        z = complex(1.0, x)
        total += cmath.exp(z) + np.exp(2 * z) + np.fmod(x, 1e50)  # work
    return total


@njit
def hoisted_call(angles, row):
    total = 0.0
    for index in range(angles.size):
        x = angles[index] + 1.0
        for weight in row:
            total += weight * (math.sin(x) + math.sin(2 * x) + x % 1e50)  # work
    return total


@njit
def sunk_call(angles, trips):
    total = 0.0
    for index in range(angles.size):
        last = 0.0
        for trip in range(trips):
            x = angles[index] + trip
            last = math.sin(x) + math.cos(2 * x) + x % 1e-300  # work
        total += last
    return total


@njit
def call_in_branch(angles):
    total = 0.0
    for x in angles:
        if x > 1.0:
            total += np.sin(x) + np.cos(2 * x) + np.fmod(x, 1e50)  # work
        else:
            total -= 1.0
    return total


@njit(fastmath=True)
def fast_math(angles):
    total = 0.0
    for index in range(angles.size):
        x = angles[index] + 1.0
        total += np.sqrt(2.0 + np.cos(x)) * np.sin(2 * x) + np.fmod(x, 1e50)  # work
    return total


@njit(cache=True)
def cached(angles):
    total = 0.0
    for index in range(angles.size):
        x = angles[index] + 1.0
        total += np.log(2.0 + np.sin(x)) * np.cos(2 * x) + np.fmod(x, 1e50)  # work
    return total


@njit
def wave(x):
    return np.sin(x) + np.cos(2 * x) + np.fmod(x, 1e50)


@njit(inline="always")
def inlined_wave(x):
    return np.sin(x) + np.cos(2 * x) + np.fmod(x, 1e50)


@njit
def helper(angles):
    total = wave(0.5)
    for x in angles:
        total += wave(x)  # work
    return total + wave(total)


@njit
def inlined_helper(angles):
    total = inlined_wave(0.5)
    for x in angles:
        total += inlined_wave(x)  # work
    return total + inlined_wave(total)


@njit
def closure(angles, shift):
    def shifted(x):
        return np.sin(x + shift) + np.cos(2 * x) + np.fmod(x, 1e50)

    total = 0.0
    for x in angles:
        total += shifted(x)  # work
    return total


@njit
def waves(angles):
    for x in angles:
        yield np.sin(x) + np.cos(2 * x) + np.fmod(x, 1e50)


@njit
def generator(angles):
    total = 0.0
    for value in waves(angles):  # work
        total += value
    return total


@njit
def random_numbers(count):
    np.random.seed(1)
    total = 0.0
    for _ in range(count):
        total += np.random.gamma(0.5, 1.0) + np.random.hypergeometric(500, 500, 200)  # work
    return total


IDIOMS = {
    numpy_intrinsic: [ANGLES],
    numpy_library_call: [ANGLES],
    numpy_two_arguments: [ANGLES],
    math_module: [ANGLES],
    complex_numbers: [ANGLES],
    hoisted_call: [ANGLES, VALUES[:1]],
    sunk_call: [ANGLES, 1],
    call_in_branch: [ANGLES],
    fast_math: [ANGLES],
    cached: [ANGLES],
    helper: [ANGLES],
    inlined_helper: [ANGLES],
    closure: [ANGLES, 1.0],
    generator: [ANGLES],
    random_numbers: [10_000],
}
