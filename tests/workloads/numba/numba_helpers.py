"""For numba_kernels.py: what Numba inlines from another file must keep that file's lines."""

from numba import njit


@njit(inline="always")
def churn(x):
    for _ in range(200):
        x = x / (1.0 + 1.0 / (1.0 + x))  # line: churn
    return x
