"""Spells an instruction's location in places that LLVM's optimiser leaves alone.

When LLVM moves an instruction out of a loop or a branch, it drops the instruction's location, so
that a debugger does not jump about. But the instruction keeps its name, and a name has no effect
on the code. So each name starts with a tag, from which lost_lines.py restores the location.

What LLVM makes anew, such as the vector form of an instruction, has no tag. For that, the module
has an index of the lines on which some kinds of work are done.
"""

from __future__ import annotations

import re
import zlib
from typing import Any, NamedTuple

from llvmlite import ir

from .positions import Chain

_TAG = r"hotline\.(\d+)\.(\d+)\."
_TAGGED_INSTRUCTION = re.compile(rf'  %"?{_TAG}')
_ENTRY = re.compile(rf'^!\d+ = !\{{!"{_TAG}", !"([\w*]+)"\}}$', re.MULTILINE)

ANY_WORK = "*"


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
        add_to_index(instruction.module, math_function(instruction.callee.name), tag)


def read(instruction_text: str) -> Tag | None:
    match = _TAGGED_INSTRUCTION.match(instruction_text)
    return Tag(int(match[1]), int(match[2])) if match else None


def add_to_index(module: Any, work: str, tag: Tag) -> None:
    """`work` is a math function, or ANY_WORK for the line of a function that has no other."""
    module.add_named_metadata("hotline.index", [str(tag), work])


def read_index(module_text: str) -> dict[str, set[Tag]]:
    index: dict[str, set[Tag]] = {}
    for body, line, work in _ENTRY.findall(module_text):
        index.setdefault(work, set()).add(Tag(int(body), int(line)))
    return index
