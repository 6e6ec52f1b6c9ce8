"""SciPy: native solvers that call back into Python, sparse factorisation and transforms."""

import numpy as np
from scipy import fft, integrate, optimize, sparse
from scipy.sparse.linalg import splu

import timers

image = np.random.default_rng(0).random((256, 256))
second_difference = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(80, 80))


def lorenz(_time, state):
    x, y, z = state
    return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]


def ode():
    integrate.solve_ivp(lorenz, (0, 10), [1, 1, 1], method="LSODA", rtol=1e-8)


def quadrature():
    integrate.dblquad(lambda x, y: np.exp(-x * y) * np.cos(5 * x), 0, 10, 0, 10)


def minimise():
    optimize.minimize(optimize.rosen, np.zeros(8), method="BFGS")


def factorise():
    laplacian = sparse.kronsum(second_difference, second_difference, format="csc")
    splu(laplacian).solve(np.ones(laplacian.shape[0]))


def transform():
    spectrum = fft.rfft2(image)
    fft.irfft2(spectrum * spectrum)


timers.run(ode, quadrature, minimise, factorise, transform)
