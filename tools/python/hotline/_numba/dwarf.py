"""LLVM's debug metadata, as far as line tables and inline chains need it."""

from __future__ import annotations

import os
from typing import Any

from llvmlite import ir
from numba.core import debuginfo

from . import tags
from .positions import Chain, Function, Position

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

    def subprogram(self, function: Function, symbol: str = "", only_line: int = 0) -> Any:
        """Given `only_line`, Hotline puts there whatever has lost its line in this function."""
        no_types = {"types": self.module.add_metadata([])}
        return self.module.add_debug_info("DISubprogram", {
            "name": f"{function.name}:{only_line}" if only_line else function.name,
            "linkageName": symbol,
            "file": self._file(function.file),
            "line": function.first_line,
            "scopeLine": function.first_line,
            "type": self.module.add_debug_info("DISubroutineType", no_types),
            "isDefinition": True,
            "isOptimized": True,
            "unit": self._node,
        }, is_distinct=True)

    def block(self, subprogram: Any, file: str, body: int) -> Any:
        """A scope for a whole subprogram. Its line is never emitted, so it holds a tag's body."""
        return self.module.add_debug_info("DILexicalBlock", {
            "scope": subprogram, "file": self._file(file), "line": body}, is_distinct=True)

    def _file(self, path: str) -> Any:
        folder, name = os.path.split(path if path.startswith("<") else os.path.abspath(path))
        return self.module.add_debug_info("DIFile", {
            "directory": _path_literal(folder), "filename": _path_literal(name)})


def _path_literal(text: str) -> Any:
    """llvmlite would refuse a path that is not UTF-8."""
    return ir.DIToken('"' + "".join(f"\\{byte:02x}" for byte in os.fsencode(text)) + '"')


class Routine:
    """One LLVM function with debug info, and the functions that Numba has inlined into it."""

    def __init__(self, unit: Unit, code: Any, function: Function, only_line: int = 0) -> None:
        self._unit = unit
        self._code = code
        self._function = function
        self._subprogram = unit.subprogram(function, code.name, only_line)
        self._blocks: dict[int, Any] = {}
        self._locations: dict[Chain, Any] = {}
        self._tags: dict[int, tags.Tag] = {}  # By the id() of a location.
        code.set_metadata("dbg", self._subprogram)

    def location(self, chain: Chain) -> Any:
        if chain not in self._locations:
            tag = tags.Tag.of(self._code.name, chain)
            fields = {"line": tag.line, "scope": self._block(tag.body, chain)}
            if len(chain) > 1:
                fields["inlinedAt"] = self.location(chain[:-1])
            self._locations[chain] = self._unit.module.add_debug_info("DILocation", fields)
            self._tags[id(self._locations[chain])] = tag
        return self._locations[chain]

    def finish(self, default_line: int = 0) -> None:
        """Puts the instructions that have no location at `default_line`, and tags them all."""
        default = self.location((Position(self._function, default_line),))
        for block in self._code.blocks:
            for instruction in block.instructions:
                # Each value of a variable is named after its alloca, whatever line made the value.
                if isinstance(instruction, ir.AllocaInstr):
                    continue
                if "dbg" not in instruction.metadata:
                    instruction.set_metadata("dbg", default)
                tags.write(instruction, self._tags[id(instruction.metadata["dbg"])])

    def _block(self, body: int, chain: Chain) -> Any:
        if body not in self._blocks:
            function = chain[-1].function
            subprogram = self._unit.subprogram(function) if len(chain) > 1 else self._subprogram
            self._blocks[body] = self._unit.block(subprogram, function.file, body)
        return self._blocks[body]


def cover_ufunc_loops(module: Any) -> None:
    """Gives debug info to the loop around a ufunc's kernel or a prange body.

    LLVM inlines the kernel there, and emits no lines for a function that has none of its own.
    """
    for code in module.functions:
        if code.name.startswith(("__ufunc__.", "__gufunc__.")) and not code.is_declaration:
            loop = Function("loop", "<numba>", 1)
            Routine(Unit(module, loop.file), code, loop).finish(loop.first_line)
