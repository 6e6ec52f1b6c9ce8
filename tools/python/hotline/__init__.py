"""The Python side of the Hotline profiler.

Wherever this package can be imported, Numba loads it and compiles with line tables. That happens
inside the user's program, so importing it must stay cheap and free of side effects.
"""


def load_ipython_extension(shell: object) -> None:
    """`%load_ext hotline` adds the cell magic `%%hotline`."""
    from . import notebook

    notebook.register(shell)
