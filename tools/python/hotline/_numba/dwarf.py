"""LLVM's debug metadata, as far as line tables and inline chains need it."""

from __future__ import annotations

import os
from typing import Any

from llvmlite import ir
from numba.core import debuginfo

from .positions import Function, Position

_WARN_ON_MISMATCH = 2  # How LLVM merges a module flag. It must be what Numba's debug=True uses.


class Unit:
    """The compile unit of one LLVM module."""

    def __init__(self, module: Any, file: str) -> None:
        self.module = module
        self._node = module.add_debug_info("DICompileUnit", {
            "language": ir.DIToken("DW_LANG_Python"),
            "file": self._file(file),
            "producer": "Numba with Hotline",
            "isOptimized": True,
            # LineTablesOnly would leave out the symbols and first lines of the functions.
            "emissionKind": ir.DIToken("FullDebug"),
        }, is_distinct=True)
        module.add_named_metadata("llvm.dbg.cu", self._node)
        integer = ir.IntType(32)
        for flag, value in (("Dwarf Version", debuginfo.DIBuilder.DWARF_VERSION),
                            ("Debug Info Version", debuginfo.DIBuilder.DEBUG_INFO_VERSION)):
            module.add_named_metadata(
                "llvm.module.flags", [integer(_WARN_ON_MISMATCH), flag, integer(value)])

    def subprogram(self, function: Function, symbol: str = "") -> Any:
        no_types = {"types": self.module.add_metadata([])}
        return self.module.add_debug_info("DISubprogram", {
            "name": function.name,
            "linkageName": symbol,
            "file": self._file(function.file),
            "line": function.first_line,
            "scopeLine": function.first_line,
            "type": self.module.add_debug_info("DISubroutineType", no_types),
            "isDefinition": True,
            "isOptimized": True,
            "unit": self._node,
        }, is_distinct=True)

    def _file(self, path: str) -> Any:
        folder, name = os.path.split(path if path.startswith("<") else os.path.abspath(path))
        return self.module.add_debug_info("DIFile", {
            "directory": _path_literal(folder), "filename": _path_literal(name)})


def _path_literal(text: str) -> Any:
    """llvmlite would refuse a path that is not UTF-8."""
    return ir.DIToken('"' + "".join(f"\\{byte:02x}" for byte in os.fsencode(text)) + '"')


class Routine:
    """One LLVM function with debug info, and the functions that Numba has inlined into it."""

    def __init__(self, unit: Unit, code: Any, function: Function) -> None:
        self._unit = unit
        self._code = code
        self._function = function
        self._scope = unit.subprogram(function, code.name)
        self._inlined_scopes: dict[Function, Any] = {}
        self._locations: dict[tuple[Position, ...], Any] = {}
        code.set_metadata("dbg", self._scope)

    def location(self, chain: tuple[Position, ...]) -> Any:
        if chain not in self._locations:
            function, line = chain[-1]
            fields = {"line": line, "scope": self._scope}
            if len(chain) > 1:
                fields.update(scope=self._inlined_scope(function),
                              inlinedAt=self.location(chain[:-1]))
            self._locations[chain] = self._unit.module.add_debug_info("DILocation", fields)
        return self._locations[chain]

    def locate_calls(self) -> None:
        """LLVM refuses a call without a location: it gets that of the code before it, or line 0."""
        for block in self._code.blocks:
            latest = self.location((Position(self._function, 0),))
            for instruction in block.instructions:
                latest = instruction.metadata.get("dbg", latest)
                if isinstance(instruction, ir.CallInstr):
                    instruction.set_metadata("dbg", latest)

    def _inlined_scope(self, function: Function) -> Any:
        if function not in self._inlined_scopes:
            self._inlined_scopes[function] = self._unit.subprogram(function)
        return self._inlined_scopes[function]


def cover_ufunc_loops(module: Any) -> None:
    """Gives debug info to the loop around a ufunc's kernel or a prange body.

    LLVM inlines the kernel there, and emits no lines for a function that has none of its own.
    """
    for code in module.functions:
        if code.name.startswith(("__ufunc__.", "__gufunc__.")) and not code.is_declaration:
            loop = Function("loop", "<numba>", 1)
            Routine(Unit(module, loop.file), code, loop).locate_calls()
