"""NumPy's functions on arrays, array expressions and reductions."""

import numpy as np
from numba import njit

from inputs import INDICES, MATRIX, VALUES


@njit
def array_ufunc(values):
    first = values[0]
    logs = np.log(values)  # work
    return logs[-1] + first


@njit
def ufunc_with_output(values, out):
    first = values[0]
    np.sqrt(values, out)  # work
    return out[-1] + first


@njit
def expression(values):
    scale = 1.0 / values[0]
    result = scale * values * values + 2.0 / values  # work
    return result[-1]


@njit
def expression_of_ufuncs(values):
    scale = 1.0 / values[0]
    result = np.exp(-scale * values) * np.sqrt(values)  # work
    return result[-1]


@njit(fastmath=True)
def fast_expression(values):
    scale = 1.0 / values[0]
    result = np.sqrt(values * scale) / (1.0 + np.abs(values))  # work
    return result[-1]


@njit
def broadcast(matrix):
    row = matrix[0]
    result = (matrix - row) / row  # work
    return result[-1, -1]


@njit
def in_place(values, out):
    out[0] = 1.0
    out *= values > 0.0  # work
    return out[0]


@njit
def slice_assignment(values, out):
    out[0] = 1.0
    out[1:-1] = 0.5 * (values[2:] + values[:-2])  # work
    return out[1]


@njit
def mask(values):
    limit = values[0]
    kept = values[values > limit]  # work
    return kept.size


@njit
def fancy_index(values, indices):
    first = values[0]
    picked = values[indices]  # work
    return picked[-1] + first


@njit
def where(values):
    limit = values[0]
    clipped = np.where(values > limit, limit, values)  # work
    return clipped[-1]


@njit
def total(values):
    first = values[0]
    result = np.sum(values)  # work
    return result - first


@njit(fastmath=True)
def fast_total(values):
    first = values[0]
    result = (values * values).sum()  # work
    return result - first


@njit
def total_along_axis(matrix):
    first = matrix[0, 0]
    columns = matrix.sum(axis=0)  # work
    return columns[-1] - first


@njit
def statistics(values):
    first = values[0]
    spread = values.std() / values.mean()  # work
    return spread - first


@njit
def extremes(values):
    first = values[0]
    result = values.max() - values[np.argmin(values)]  # work
    return result - first


@njit
def cumulative(values):
    first = values[0]
    sums = np.cumsum(values)  # work
    return sums[-1] - first


@njit
def rows(matrix):
    result = 0.0
    for index in range(matrix.shape[0]):
        row = matrix[index]
        result += np.sqrt(np.sum(row ** 2))  # work
    return result


@njit
def sort(values):
    first = values[0]
    ordered = np.sort(values)  # work
    return ordered[-1] - first


@njit(cache=True)
def cached_expression(values):
    first = values[0]
    result = np.mean(np.tanh(values) * first)  # work
    return result - first


IDIOMS = {
    array_ufunc: [VALUES],
    ufunc_with_output: [VALUES, np.ones_like(VALUES)],
    expression: [VALUES],
    expression_of_ufuncs: [VALUES],
    fast_expression: [VALUES],
    broadcast: [MATRIX],
    in_place: [VALUES, np.ones_like(VALUES)],
    slice_assignment: [VALUES, np.ones_like(VALUES)],
    mask: [VALUES],
    fancy_index: [VALUES, np.tile(INDICES, 10)],
    where: [VALUES],
    total: [VALUES],
    fast_total: [VALUES],
    total_along_axis: [MATRIX],
    statistics: [VALUES],
    extremes: [VALUES],
    cumulative: [VALUES],
    rows: [MATRIX],
    sort: [VALUES[:50_000]],
    cached_expression: [VALUES],
}
