"""Keeps a fault of ours, or a Numba that has changed, from reaching the user's program."""

import contextlib
import sys
from collections.abc import Iterator

_has_given_up = False


def has_given_up() -> bool:
    return _has_given_up


@contextlib.contextmanager
def give_up_on_error() -> Iterator[None]:
    """Swallows any exception, says so once, and turns line tables off for what follows."""
    global _has_given_up
    try:
        yield
    except Exception as error:
        if not _has_given_up:
            _has_given_up = True
            _say(error)


def _say(error: Exception) -> None:
    # Not a warning: the program may have turned those into errors. It may also have no stderr.
    version = getattr(sys.modules.get("numba"), "__version__", "?")
    with contextlib.suppress(Exception):
        sys.stderr.write(
            f"hotline: no line numbers with Numba {version}: {error} ({type(error).__name__}). "
            "The program runs as usual, and its profile has function names.\n")
