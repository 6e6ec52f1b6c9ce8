"""Spells an instruction's location in places that LLVM's optimiser leaves alone.

When LLVM moves an instruction out of a loop or a branch, it drops the instruction's location, so
that a debugger does not jump about. But the instruction keeps its name, and a name has no effect
on the code. So each name starts with a tag, from which lost_lines.py restores the location.

What LLVM makes anew has no tag: the vector form of an instruction, or its own `sqrt` in place of
the C library's. So each module also lists where it does slow operations: divisions, and calls of
math functions.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from llvmlite import ir

from .positions import Chain

_TAG = r"hotline\.(\d+)\.(\d+)\."
_TAGGED_INSTRUCTION = re.compile(rf'\s+%"?{_TAG}')
_SLOW_LIST_ENTRY = re.compile(rf' = !\{{!"{_TAG}", !"(\w+)"\}}')
_DIVISIONS = ("fdiv", "frem", "sdiv", "srem", "udiv", "urem")
_MAYBE_SLOW = {*_DIVISIONS, "call", "invoke"}
_SLOW_OPERATION = re.compile(rf" = ({'|'.join(_DIVISIONS)}) | call [^@]*@([\w.]+)\(")


class Tag(NamedTuple):
    """A location. A "body" is the code of one function, or one copy that Numba has inlined."""

    body: int  # A checksum, never 0.
    line: int

    @classmethod
    def of(cls, symbol: str, chain: Chain) -> Tag:
        # Unlike a counter, a checksum means the same to a later run that finds it in the cache.
        body = ascii((symbol, chain[:-1], chain[-1].function))
        return cls(zlib.crc32(body.encode()) or 1, chain[-1].line)

    def __str__(self) -> str:
        return f"hotline.{self.body}.{self.line}."


def _math_function(symbol: str) -> str:
    """The "sqrt" of "sqrt", "sqrtf" and "llvm.sqrt.v4f64"."""
    return symbol.removeprefix("llvm.").partition(".")[0].rstrip("f")


def _slow_operations(instruction: Any) -> Iterator[str]:
    if instruction.opname in _DIVISIONS:
        yield instruction.opname
    callee = getattr(instruction, "callee", None)
    if not isinstance(callee, ir.Function) or "dbg" in callee.metadata:
        return
    if callee.is_declaration and isinstance(instruction.type, (ir.FloatType, ir.DoubleType)):
        yield _math_function(callee.name)
    # Numba writes some operators, such as % on floats, as functions with no lines of their own.
    for block in callee.blocks:
        for inner in block.instructions:
            yield from _slow_operations(inner)


def write(instructions: Iterable[Any], tag: Tag) -> None:
    prefix = str(tag)
    for instruction in instructions:
        if not isinstance(instruction.type, ir.VoidType):  # LLVM names only what has a value.
            instruction.name = prefix + instruction.name
        if instruction.opname in _MAYBE_SLOW:
            for operation in _slow_operations(instruction):
                instruction.module.add_named_metadata("hotline.slow", [prefix, operation])


class Reader:
    """Finds the tags for the instructions of an optimised module, given its metadata as text."""

    def __init__(self, metadata: str) -> None:
        self._slow: dict[str, set[Tag]] = {}
        for body, line, operation in _SLOW_LIST_ENTRY.findall(metadata):
            self._slow.setdefault(operation, set()).add(Tag(int(body), int(line)))

    def candidates(self, instruction_text: str) -> set[Tag]:
        """The instruction's tag, or else those of all that it may have been made from."""
        if match := _TAGGED_INSTRUCTION.match(instruction_text):
            return {Tag(int(match[1]), int(match[2]))}
        if match := _SLOW_OPERATION.search(instruction_text):
            return self._slow.get(match[1] or _math_function(match[2]), set())
        return set()
