"""The Python side of the Hotline profiler.

Wherever this package can be imported, Numba loads it and compiles with line tables. That happens
inside the user's program, so importing it must stay cheap and free of side effects.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence


class HotlineError(RuntimeError):
    """A recording could not be started. The message says why, and what to do."""


@contextlib.contextmanager
def profile(*outputs: str | os.PathLike[str], wall: bool = False,
            options: Sequence[str] = ()) -> Iterator[None]:
    """Profiles a block, with its threads and child processes, and prints a summary to stderr.

        with hotline.profile("fit.svg", "fit.pb.gz"):
            fit(data)

    Without `outputs` it writes the files that `hotline record` would. With `wall`, sleeping and
    waiting count too. `options` are further ones of `hotline record`, such as ["-F", "4999"].
    """
    from ._recording import Outcome, recording

    words = [word for output in outputs for word in ("-o", os.fspath(output))]
    outcome = Outcome()
    try:
        with recording([*words, *(["--wall"] if wall else []), *options]) as outcome:
            yield
    finally:
        print(outcome.summary, end="", file=sys.stderr)


def load_ipython_extension(shell: object) -> None:
    """`%load_ext hotline` adds the cell magic `%%hotline`."""
    from . import notebook

    notebook.register(shell)
