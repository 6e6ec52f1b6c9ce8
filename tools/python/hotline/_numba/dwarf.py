"""LLVM's debug metadata, as far as line tables and inline chains need it."""

from __future__ import annotations

import collections
import functools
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
        self._module = module
        self._files: dict[str, Any] = {}
        self._node = self._add("DICompileUnit", {
            "language": ir.DIToken("DW_LANG_Python"),
            "file": self._file(file),
            "producer": "Numba with Hotline",
            "isOptimized": True,
            # LineTablesOnly would leave out the symbols and first lines of the functions.
            "emissionKind": ir.DIToken("FullDebug"),
            "nameTableKind": ir.DIToken("None"),  # Only a debugger looks functions up by name.
        }, is_distinct=True)
        self._function_type = self._add("DISubroutineType", {"types": ir.DIToken("!{}")})
        module.add_named_metadata("llvm.dbg.cu", self._node)
        integer = ir.IntType(32)
        for flag, value in (("Dwarf Version", debuginfo.DIBuilder.DWARF_VERSION),
                            ("Debug Info Version", debuginfo.DIBuilder.DEBUG_INFO_VERSION)):
            module.add_named_metadata(
                "llvm.module.flags", [integer(_WARN_ON_MISMATCH), flag, integer(value)])

    def subprogram(self, function: Function, symbol: str = "", only_line: int = 0) -> Any:
        """`only_line` goes into the name. Hotline shows it for code here that has no line."""
        return self._add("DISubprogram", {
            "name": f"{function.name}:{only_line}" if only_line else function.name,
            "linkageName": symbol,
            "file": self._file(function.file),
            "line": function.first_line,
            "scopeLine": function.first_line,
            "type": self._function_type,
            "isDefinition": True,
            "isOptimized": True,
            "unit": self._node,
        }, is_distinct=True)

    def lexical_block(self, subprogram: Any, file: str, body: int) -> Any:
        """The scope of a whole body. LLVM never emits its line, so we keep `Tag.body` there."""
        return self._add("DILexicalBlock", {
            "scope": subprogram, "file": self._file(file), "line": body}, is_distinct=True)

    def location(self, line: int, scope: Any, inlined_at: Any) -> Any:
        return self._add("DILocation", {"line": line, "scope": scope, "inlinedAt": inlined_at})

    def _file(self, path: str) -> Any:
        if path not in self._files:
            folder, name = os.path.split(path if path.startswith("<") else os.path.abspath(path))
            self._files[path] = self._add("DIFile", {
                "directory": _path_literal(folder), "filename": _path_literal(name)})
        return self._files[path]

    def _add(self, kind: str, fields: dict[str, Any], is_distinct: bool = False) -> Any:
        # Module.add_debug_info() would hash every node that this one leads to, in search of a twin.
        number = str(len(self._module.metadata))
        return ir.DIValue(self._module, is_distinct, kind, fields.items(), name=number)


@functools.lru_cache(maxsize=None)
def _path_literal(text: str) -> Any:
    """llvmlite would refuse a path that is not UTF-8."""
    return ir.DIToken('"' + "".join(f"\\{byte:02x}" for byte in os.fsencode(text)) + '"')


class FunctionInfo:
    """The debug info of one LLVM function, and of the functions that Numba has inlined into it."""

    def __init__(self, unit: Unit, llvm_function: Any, function: Function,
                 only_line: int = 0) -> None:
        self._unit = unit
        self._llvm_function = llvm_function
        self._function = function
        self._subprogram = unit.subprogram(function, llvm_function.name, only_line)
        self._scopes: dict[int, Any] = {}  # By Tag.body.
        self._locations: dict[Chain, Any] = {}
        self._tags: dict[int, tags.Tag] = {}  # By the id() of a location.
        llvm_function.set_metadata("dbg", self._subprogram)

    def location(self, chain: Chain) -> Any:
        if chain not in self._locations:
            tag = tags.Tag.of(self._llvm_function.name, chain)
            scope = self._scope(tag.body, chain)
            inlined_at = self.location(chain[:-1]) if len(chain) > 1 else None
            self._locations[chain] = self._unit.location(tag.line, scope, inlined_at)
            self._tags[id(self._locations[chain])] = tag
        return self._locations[chain]

    def finish(self, default_line: int = 0) -> None:
        """Puts the instructions that have no location at `default_line`, and tags them all."""
        default = self.location((Position(self._function, default_line),))
        by_location = collections.defaultdict(list)
        for block in self._llvm_function.blocks:
            for instruction in block.instructions:
                # LLVM names each value of a variable after its alloca, so a tag there would spread
                # to values from other lines.
                if not isinstance(instruction, ir.AllocaInstr):
                    location = instruction.metadata.setdefault("dbg", default)
                    by_location[id(location)].append(instruction)
        for location_id, instructions in by_location.items():
            tags.write(instructions, self._tags[location_id])

    def _scope(self, body: int, chain: Chain) -> Any:
        if body not in self._scopes:
            function = chain[-1].function
            subprogram = self._unit.subprogram(function) if len(chain) > 1 else self._subprogram
            self._scopes[body] = self._unit.lexical_block(subprogram, function.file, body)
        return self._scopes[body]


def describe_ufunc_loops(module: Any) -> None:
    """Gives debug info to the loop around a ufunc's kernel or a prange body.

    LLVM inlines the kernel there, and emits no lines for a function that has none of its own.
    """
    for each in module.functions:
        if each.name.startswith(("__ufunc__.", "__gufunc__.")) and not each.is_declaration:
            loop = Function("loop", "<numba>", 1)
            FunctionInfo(Unit(module, loop.file), each, loop).finish(loop.first_line)
