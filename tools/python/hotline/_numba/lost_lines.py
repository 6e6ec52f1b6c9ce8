"""Gives back the locations that LLVM's optimiser has dropped, from the tags of tags.py.

An instruction without a location would show the line of whatever happens to come before it. Here
it gets its own line, or else line 0, which means "none". llvmlite cannot edit an optimised module,
so this works on the module's text. It runs after the optimiser, and cannot change its choices.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from llvmlite import binding

from . import tags

_DEFINITION = re.compile(r"^define .* !dbg !(\d+).*\{\n(?:.*\n)*?\}$", re.MULTILINE)
_BLOCK = re.compile(r"^!(\d+) = distinct !DILexicalBlock\(.*line: (\d+)\)$", re.MULTILINE)
_LOCATION = re.compile(r"^!(\d+) = (?:distinct )?!DILocation\(line: (\d+), (?:column: \d+, )?"
                       r"scope: !(\d+)(?:, inlinedAt: !(\d+))?", re.MULTILINE)
_ATTACHMENT = re.compile(r", !dbg !(\d+)")
_CALLEE = re.compile(r" call [^@]*@([\w.]+)\(")
# Leaves out those that take no time, and jumps, which may be written on several lines.
_INSTRUCTION = re.compile(
    r"^  (?:%\S+ = (?!phi |alloca |invoke |landingpad )|store |(?:tail )?call ).*$", re.MULTILINE)


class _Location(NamedTuple):
    """As in LLVM's text, where nodes refer to each other by number."""

    line: int
    scope: str
    inlined_at: str = ""

    def attachment(self) -> str:
        inlined_at = f", inlinedAt: !{self.inlined_at}" if self.inlined_at else ""
        return f", !dbg !DILocation(line: {self.line}, scope: !{self.scope}{inlined_at})"


# For each body, the scope and the call of each copy of it in one function.
_Copies = dict[int, set[tuple[str, str]]]


class _Restorer:
    def __init__(self, module_text: str) -> None:
        self._bodies = {block: int(body) for block, body in _BLOCK.findall(module_text)}
        self._locations = {node: _Location(int(line), scope, inlined_at)
                           for node, line, scope, inlined_at in _LOCATION.findall(module_text)}
        self._math_calls = tags.read_math_calls(module_text)

    def restore_function(self, definition: re.Match[str]) -> str:
        text, subprogram = definition.group(0, 1)
        copies = self._copies_in(text)
        if not copies:  # Its debug info is Numba's own.
            return text
        return _INSTRUCTION.sub(lambda match: self._restore(match[0], copies, subprogram), text)

    def _restore(self, instruction: str, copies: _Copies, subprogram: str) -> str:
        attached = _ATTACHMENT.search(instruction)
        if attached and not self._was_dropped(self._locations[attached[1]]):
            return instruction
        origins = [_Location(tag.line, *copy)
                   for tag in self._tags_of(instruction) for copy in copies.get(tag.body, ())]
        location = origins[0] if len(origins) == 1 else _Location(0, subprogram)
        return _ATTACHMENT.sub("", instruction) + location.attachment()

    def _was_dropped(self, location: _Location) -> bool:
        """LLVM leaves a call that it has moved at line 0 of the subprogram, outside our blocks.

        What it has merged from several lines is at line 0 too, but within their block. That has
        no one line, whatever its tag says.
        """
        line, scope, inlined_at = location
        return line == 0 and not inlined_at and scope not in self._bodies

    def _tags_of(self, instruction: str) -> set[tags.Tag]:
        """All that it may have had."""
        if tag := tags.read(instruction):
            return {tag}
        callee = _CALLEE.search(instruction)
        return self._math_calls.get(tags.math_function(callee[1]), set()) if callee else set()

    def _copies_in(self, function_text: str) -> _Copies:
        copies: _Copies = {}
        for node in set(_ATTACHMENT.findall(function_text)):
            while node:
                _, scope, node = self._locations[node]
                if scope in self._bodies:
                    copies.setdefault(self._bodies[scope], set()).add((scope, node))
        return copies


def restore(module: Any) -> Any:
    """A module with the same code, in which each instruction has its own line or line 0."""
    text = str(module)
    restored_text = _DEFINITION.sub(_Restorer(text).restore_function, text)
    if restored_text == text:
        return module
    restored = binding.parse_assembly(restored_text)
    restored.name = module.name
    restored.verify()
    return restored


def mark_in_machine_code() -> None:
    """Has LLVM write line 0 for what it adds last of all, such as the spills of registers."""
    binding.set_option("hotline", "-use-unknown-locations=Enable")
