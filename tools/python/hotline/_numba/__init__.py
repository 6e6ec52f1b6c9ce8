"""Gives the code that Numba compiles line tables, and changes nothing else about it.

NUMBA_DEBUGINFO gives lines too, but it turns inlining off and bounds checks on, so the profile
would be that of another, slower program.
"""

import functools

from .safety import give_up_on_error

OLDEST_NUMBA = (0, 56)


@functools.lru_cache(maxsize=None)  # Python 3.9 lists an entry point once for each installation.
def init() -> None:
    """Numba's extension entry point, which it calls before it first compiles or reads its cache."""
    with give_up_on_error():
        import numba

        if tuple(map(int, numba.__version__.split(".")[:2])) < OLDEST_NUMBA:
            raise ValueError("they need {}.{} or later".format(*OLDEST_NUMBA))

        from . import patches

        patches.install()
