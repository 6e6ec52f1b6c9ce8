"""prange, and the loops that parallel=True makes of array code."""

import numpy as np
from numba import njit, prange, stencil

from inputs import ANGLE_MATRIX, ANGLES, MATRIX

LONG = np.tile(MATRIX.ravel(), 4)  # Waking the pool must not show beside a pass over it.


@njit(parallel=True)
def prange_map(angles, out):
    shift = 1.0 / angles.size
    for index in prange(angles.size):
        x = angles[index] + shift
        out[index] = np.sin(x) + np.cos(2 * x) + np.fmod(x, 1e50)  # work
    return out[-1]


@njit(parallel=True)
def prange_reduction(angles):
    total = 0.0
    for i in prange(angles.shape[0]):
        for j in range(angles.shape[1]):
            x = angles[i, j]
            total += np.log1p(np.fmod(x, 1e-300)) + np.log1p(np.fmod(2 * x, 1e-300))  # work
    return total


@njit(parallel=True)
def prange_over_rows(angles, out):
    for index in prange(angles.shape[0]):
        row = angles[index]
        out[index] = np.sum(np.sin(row))  # work
    return out[0]


@njit(parallel=True, fastmath=True, cache=True)
def prange_fast_cached(angles):
    total = 0.0
    for index in prange(angles.size):
        x = angles[index] + 1.0
        total += np.exp(np.sin(x)) * np.cos(2 * x) + np.fmod(x, 1e50)  # work
    return total


@njit(parallel=True)
def parallel_expression(angles):
    shift = 1.0 / angles.size
    result = np.sin(angles + shift) * 2.0  # work
    return result[-1]


@njit(parallel=True)
def parallel_total(values):
    first = values[0]
    result = np.sum(values)  # work
    return result - first


@njit(parallel=True)
def parallel_statistics(values):
    first = values[0]
    result = np.sqrt(values).mean() + values.max()  # work
    return result - first


@njit(parallel=True)
def parallel_time_steps(angles):
    state = angles[:1].copy()
    for step in range(2):
        if step > 0:
            state = np.sin(angles + state[0]) * 2.0  # work
    return state[-1]


@njit(parallel=True)
def parallel_slices(values, out):
    out[0] = 1.0
    out[1:-1] = np.sqrt(values[2:] + values[:-2])  # work
    return out[1]


@njit(parallel=True)
def parallel_in_place(values, out):
    view = out[:]
    view *= np.sign(values)  # work
    return view[0]


@njit(parallel=True)
def parallel_allocation(size):
    step = 1e200 / size
    ramp = np.sin(np.arange(size) * step)  # work
    return ramp


@stencil
def average(grid):
    return 0.25 * (grid[0, 1] + grid[1, 0] + grid[0, -1] + grid[-1, 0])


@njit
def serial_stencil(grid):
    first = grid[0, 0]
    smooth = average(grid)  # work
    return smooth[1, 1] - first


@njit(parallel=True)
def parallel_stencil(grid, out):
    first = grid[0, 0]
    average(grid, out=out)  # work
    return out[1, 1] - first


IDIOMS = {
    prange_map: [ANGLES, np.ones_like(ANGLES)],
    prange_reduction: [ANGLE_MATRIX],
    prange_over_rows: [np.tile(ANGLE_MATRIX, 10), np.ones(len(ANGLE_MATRIX))],
    prange_fast_cached: [ANGLES],
    parallel_expression: [ANGLES],
    parallel_total: [LONG],
    parallel_statistics: [LONG],
    parallel_time_steps: [ANGLES],
    parallel_slices: [LONG, np.ones_like(LONG)],
    parallel_in_place: [LONG, np.ones_like(LONG)],
    parallel_allocation: [ANGLES.size],
    serial_stencil: [MATRIX],
    parallel_stencil: [LONG.reshape(2000, -1), np.ones_like(LONG).reshape(2000, -1)],
}
