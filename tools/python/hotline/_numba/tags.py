"""Spells an instruction's location in places that LLVM's optimiser leaves alone.

When LLVM moves an instruction out of a loop or a branch, it drops the instruction's location, so
that a debugger does not jump about. But the instruction keeps its name, and a name has no effect
on the code. So each name starts with a tag, from which lost_lines.py restores the location.

What LLVM makes anew has no tag: the vector form of a call, or its own `sqrt` in place of the C
library's. So each module also lists the tags of its calls of math functions.
"""

from __future__ import annotations

import re
import zlib
from typing import Any, NamedTuple

from llvmlite import ir

from .positions import Chain

_TAG = r"hotline\.(\d+)\.(\d+)\."
_TAGGED_INSTRUCTION = re.compile(rf'  %"?{_TAG}')
_LISTED_CALL = re.compile(rf'^!\d+ = !\{{!"{_TAG}", !"(\w+)"\}}$', re.MULTILINE)


class Tag(NamedTuple):
    body: int  # Stands for a function, or for one place where Numba has inlined it.
    line: int

    @classmethod
    def of(cls, symbol: str, chain: Chain) -> Tag:
        # Unlike a counter, a checksum means the same to a later run that finds it in the cache.
        body = ascii((symbol, chain[:-1], chain[-1].function))
        return cls(zlib.crc32(body.encode()) or 1, chain[-1].line)

    def __str__(self) -> str:
        return f"hotline.{self.body}.{self.line}."


def math_function(symbol: str) -> str:
    """The "sqrt" of "sqrt", "sqrtf" and "llvm.sqrt.v4f64"."""
    return symbol.removeprefix("llvm.").partition(".")[0].rstrip("f")


def write(instruction: Any, tag: Tag) -> None:
    instruction.name = f"{tag}{instruction.name}"
    if isinstance(instruction, ir.CallInstr) and isinstance(instruction.callee, ir.Function) \
            and isinstance(instruction.type, (ir.FloatType, ir.DoubleType)):
        instruction.module.add_named_metadata(
            "hotline.calls", [str(tag), math_function(instruction.callee.name)])


def read(instruction_text: str) -> Tag | None:
    match = _TAGGED_INSTRUCTION.match(instruction_text)
    return Tag(int(match[1]), int(match[2])) if match else None


def read_math_calls(module_text: str) -> dict[str, set[Tag]]:
    """Where each math function was called before the optimiser ran."""
    calls: dict[str, set[Tag]] = {}
    for body, line, function in _LISTED_CALL.findall(module_text):
        calls.setdefault(function, set()).add(Tag(int(body), int(line)))
    return calls
