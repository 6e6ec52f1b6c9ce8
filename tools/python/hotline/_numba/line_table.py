"""Takes the place of the debug info builder with which Numba emits nothing."""

from __future__ import annotations

from typing import Any

from numba.core import debuginfo

from . import dwarf
from .positions import Chain, Function, Position, positions_of
from .safety import give_up_on_error

_PRANGE_BODY = "__numba_parfor_gufunc_"


class LineTable(debuginfo.DummyDIBuilder):  # type: ignore[misc]
    """Marks the lines of the function that `lowerer` turns into LLVM IR, and no variables."""

    def __init__(self, lowerer: Any, enclosing: LineTable | None) -> None:
        self._lowerer = lowerer
        self._routines: list[dwarf.Routine] = []  # A generator has several.
        self._function: Function
        self._start: Chain  # Stands for statements that have no line of ours.
        name, location = lowerer.fndesc.qualname, lowerer.func_ir.loc
        if enclosing and name.startswith(_PRANGE_BODY):
            self._function = enclosing._function
            self._start = enclosing._current()
        else:
            self._function = Function(name, location.filename, max(location.line, 1))
            self._start = (Position(self._function, 0),)
        self._unit = dwarf.Unit(lowerer.module, self._function.file)

    def marks(self, builder: Any) -> bool:
        return builder is getattr(self._lowerer, "builder", None)

    def mark_subprogram(self, function: Any, *args: Any, **kwargs: Any) -> None:
        with give_up_on_error():
            self._routines.append(dwarf.Routine(self._unit, function, self._function))

    def mark_location(self, builder: Any, *args: Any, **kwargs: Any) -> None:
        # Numba passes a line without its file, so the lowerer's own location tells more.
        with give_up_on_error():
            builder.debug_metadata = self._routines[-1].location(self._current())

    def finalize(self) -> None:
        with give_up_on_error():
            self._routines[-1].finish()

    def _current(self) -> Chain:
        return positions_of(self._lowerer.loc, self._function) or self._start
