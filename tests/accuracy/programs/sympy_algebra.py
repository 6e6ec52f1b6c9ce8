"""SymPy: deep stacks of very short Python calls."""

import sympy
from sympy.abc import x, y, z
from sympy.core.cache import clear_cache
from sympy.core.random import seed

import timers


def start_afresh():
    clear_cache()
    seed(0)


def polynomials():
    start_afresh()
    sympy.factor(sympy.expand((x + y + z) ** 6 * (x - y) ** 2))


def calculus():
    start_afresh()
    sympy.integrate(x ** 2 * sympy.exp(x) * sympy.sin(x), x)


def series():
    start_afresh()
    sympy.series(sympy.tan(sympy.sin(x)), x, 0, 6)


timers.run(polynomials, calculus, series)
