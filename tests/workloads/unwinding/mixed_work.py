"""mixed_work.py numpy|numba: calls many kinds of library code, forever, under a CPU-time alarm."""

import signal
import sys

import numpy as np

matrix = np.random.default_rng(0).random((300, 300))


def with_numpy():
    np.linalg.solve(matrix @ matrix, matrix[0])
    np.linalg.eigvalsh(matrix[:100, :100])
    np.fft.fft2(matrix)
    np.sort(np.exp(matrix), axis=0)
    np.einsum("ij,ij->j", matrix, matrix)
    sum(float(str(x)) for x in matrix[:10].flat)


def kernel(a):
    total = (a @ a)[0, 0]
    for _ in range(300):
        for row in a:
            total += np.sum(np.sin(row)) + np.median(row) + np.sort(row)[0]
    return total


def with_numba():
    numba.njit(kernel)(matrix)  # Compiles it anew each time.


if sys.argv[1] == "numba":
    import numba
work = {"numpy": with_numpy, "numba": with_numba}[sys.argv[1]]
work()
signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
while True:
    work()
