"""Takes the place of DummyDIBuilder, the debug info builder with which Numba emits nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from numba.core import debuginfo

from . import dwarf
from .positions import Chain, Function, Position, chain_of, locations_of_loop
from .safety import give_up_on_error

_PRANGE_BODY = "__numba_parfor_gufunc_"
_ARRAY_EXPRESSION = "<array expression>"


class LineTable(debuginfo.DummyDIBuilder):  # type: ignore[misc]
    """Marks the lines of the function that `lowerer` turns into LLVM IR, and no variables."""

    def __init__(self, lowerer: Any, enclosing: LineTable | None) -> None:
        self._lowerer = lowerer
        self._info: dwarf.FunctionInfo  # Of the LLVM function in hand. A generator has several.
        self._loop: Chain = ()  # The parallel loop or array expression that is being lowered.
        self._function: Function
        self._default: Chain  # For statements that Numba wrote itself.
        name, location = lowerer.fndesc.qualname, lowerer.func_ir.loc
        if enclosing and name.startswith(_PRANGE_BODY):
            self._function = enclosing._function
            self._default = enclosing._current_chain()
        else:
            self._function = Function(name, location.filename, max(location.line, 1))
            self._default = (Position(self._function, 0),)
        self._unit = dwarf.Unit(lowerer.module, self._function.file)

    def owns(self, builder: Any) -> bool:
        return builder is getattr(self._lowerer, "builder", None)

    def mark_subprogram(self, function: Any, *args: Any, **kwargs: Any) -> None:
        with give_up_on_error():
            self._info = dwarf.FunctionInfo(self._unit, function, self._function, self._only_line())

    def mark_location(self, builder: Any, *args: Any, **kwargs: Any) -> None:
        # Numba passes a line without its file, so the lowerer's own location tells more.
        with give_up_on_error():
            builder.debug_metadata = self._info.location(self._current_chain())

    @contextlib.contextmanager
    def marking_loop(self, parfor: Any) -> Iterator[None]:
        """Marks a parallel loop, which Numba does not. One fused from several lines gets line 0."""
        with give_up_on_error():
            chains = [self._chain(location) for location in locations_of_loop(parfor)]
            is_one_line = len({chain[0] for chain in chains}) == 1
            self._loop = chains[0] if is_one_line else (Position(self._function, 0),)
        self.mark_location(self._lowerer.builder)
        yield
        self._loop = ()

    @contextlib.contextmanager
    def marking_array_expression(self) -> Iterator[None]:
        """Marks its loop as a call inlined at its line, which Hotline hides.

        An inlined call has a range of addresses. So what the code generator adds within the loop,
        such as the spills of wide registers, is known to be of this line.
        """
        outer = self._loop
        with give_up_on_error():
            chain = self._current_chain()
            function, line = chain[-1]
            self._loop = (*chain, Position(Function(_ARRAY_EXPRESSION, function.file, line), line))
        self.mark_location(self._lowerer.builder)
        yield
        self._loop = outer

    def finalize(self) -> None:
        with give_up_on_error():
            self._info.finish()

    def _chain(self, location: Any) -> Chain:
        return chain_of(location, self._function) or self._default

    def _current_chain(self) -> Chain:
        return self._loop or self._chain(self._lowerer.loc)

    def _only_line(self) -> int:
        """The line of a function that has no other, such as the loop of an array expression."""
        statements = [each for block in self._lowerer.blocks.values() for each in block.body]
        lines = {self._chain(each.loc)[0].line for each in statements}
        lines.discard(self._function.first_line)  # The `def` line only receives the arguments.
        return lines.pop() if len(lines) == 1 else 0
