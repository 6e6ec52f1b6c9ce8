"""Keeps a fault of ours, or a Numba that has changed, from reaching the user's program."""

import contextlib
import sys

_has_given_up = False


def has_given_up() -> bool:
    return _has_given_up


class _Guard:
    """A class, as it is entered for each statement and @contextmanager is several times slower."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        global _has_given_up
        if not isinstance(error, Exception):
            return False
        if not _has_given_up:
            _has_given_up = True
            _report(error)
        return True


def give_up_on_error() -> _Guard:
    """Swallows any exception, says so once, and turns line tables off for what follows."""
    return _Guard()


def _report(error: Exception) -> None:
    # Not a warning: the program may have turned those into errors. It may also have no stderr.
    version = getattr(sys.modules.get("numba"), "__version__", "?")
    with contextlib.suppress(Exception):
        sys.stderr.write(
            f"hotline: no line numbers with Numba {version}: {error} ({type(error).__name__}). "
            "The program runs as usual, and its profile has function names.\n")
