"""@vectorize and @guvectorize, called from Python and from compiled code."""

import numpy as np
from numba import guvectorize, njit, vectorize

from inputs import ANGLE_MATRIX, ANGLES

MANY_ANGLES = np.tile(ANGLES, 10)  # Waking the pool must not show beside a pass over them.


@vectorize
def lazy_ufunc(x):
    y = x + 1.0
    return np.sin(y) + np.cos(2 * y) + np.fmod(y, 1e50)  # work


@vectorize(["f8(f8, f8)"], fastmath=True, cache=True)
def cached_ufunc(x, shift):
    y = x + shift
    return np.exp(np.sin(y)) + np.cos(2 * y) + np.fmod(y, 1e50)  # work


@vectorize(["f8(f8)"], target="parallel")
def parallel_ufunc(x):
    y = x + 1.0
    return np.sin(y) + np.fmod(y, 1e-300) + np.fmod(2 * y, 1e-300)  # work


@njit
def ufunc_from_numba(angles):
    first = angles[0]
    result = lazy_ufunc(angles)  # work
    return result[-1] - first


@guvectorize(["f8[:], f8[:]"], "(n)->(n)")
def gufunc_loop(row, out):
    for index in range(row.size):
        x = row[index] + 1.0
        out[index] = np.sin(x) + np.cos(2 * x) + np.fmod(x, 1e50)  # work


@guvectorize(["f8[:], f8[:]"], "(n)->()")
def gufunc_reduction(row, out):
    shift = row[0]
    out[0] = np.sum(np.sin(row + shift))  # work


@guvectorize(["f8[:], f8[:]"], "(n)->(n)", target="parallel")
def parallel_gufunc(row, out):
    shift = row[0]
    out[:] = np.sin(row + shift)  # work


IDIOMS = {
    lazy_ufunc: [ANGLES, np.ones_like(ANGLES)],
    cached_ufunc: [ANGLES, 1.0, np.ones_like(ANGLES)],
    parallel_ufunc: [ANGLES, np.ones_like(ANGLES)],
    ufunc_from_numba: [ANGLES],
    gufunc_loop: [ANGLE_MATRIX, np.ones_like(ANGLE_MATRIX)],
    gufunc_reduction: [ANGLE_MATRIX, np.ones(len(ANGLE_MATRIX))],
    parallel_gufunc: [MANY_ANGLES.reshape(50, -1), np.ones_like(MANY_ANGLES).reshape(50, -1)],
}
