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
_SCOPE = re.compile(r"^!(\d+) = distinct !DILexicalBlock\(.*line: (\d+)\)$", re.MULTILINE)
_LOCATION = re.compile(r"^!(\d+) = (?:distinct )?!DILocation\(line: (\d+), (?:column: \d+, )?"
                       r"scope: !(\d+)(?:, inlinedAt: !(\d+))?", re.MULTILINE)
_ATTACHMENT = re.compile(r", !dbg !(\d+)")
# Leaves out those that take no time, and those that are written on several lines.
_INSTRUCTION = re.compile(
    r"^  (?:%\S+ = (?!phi |alloca |invoke |landingpad )|store |br |(?:tail )?call ).*$",
    re.MULTILINE)
_JUMPS_TO_ITSELF = re.compile(r"(\S+):.*\n  br [^\n]*label %\1(,|$)", re.DOTALL)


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
        self._bodies = {block: int(body) for block, body in _SCOPE.findall(module_text)}
        self._locations = {node: _Location(int(line), scope, inlined_at)
                           for node, line, scope, inlined_at in _LOCATION.findall(module_text)}
        self._tags = tags.Reader(module_text)

    def restore_function(self, definition: re.Match[str]) -> str:
        text, subprogram = definition.group(0, 1)
        copies = self._copies_in(text)
        if not copies:  # Its debug info is Numba's own.
            return text
        nowhere = _Location(0, subprogram)
        return "\n\n".join(self._restore_block(block, copies, nowhere)
                           for block in text.split("\n\n"))

    def _restore_block(self, block: str, copies: _Copies, nowhere: _Location) -> str:
        fallback = self._statement_of_loop(block) or nowhere

        def restore_instruction(match: re.Match[str]) -> str:
            instruction = match[0]
            attached = _ATTACHMENT.search(instruction)
            if attached and not self._was_dropped(self._locations[attached[1]]):
                return instruction
            origins = [_Location(tag.line, *copy) for tag in self._tags.candidates(instruction)
                       for copy in copies.get(tag.body, ())]
            location = origins[0] if len(origins) == 1 else fallback
            return _ATTACHMENT.sub("", instruction) + location.attachment()

        return _INSTRUCTION.sub(restore_instruction, block)

    def _statement_of_loop(self, block: str) -> _Location | None:
        """If the block is a loop inside one statement, such as `b = 2 * a`, then all of it is that
        statement's. One line does not prove it, as a `for` may have lost its whole body. But the
        line of a `for` stores nothing, and is not made of inlined code alone.
        """
        if not _JUMPS_TO_ITSELF.match(block):
            return None
        chains = {instruction: self._chain(attached[1]) for instruction in block.splitlines()
                  if (attached := _ATTACHMENT.search(instruction))}
        chains = {instruction: chain for instruction, chain in chains.items() if chain[-1].line}
        statements = {chain[-1] for chain in chains.values()}
        stores = any(instruction.startswith("  store ") for instruction in chains)
        is_inlined = all(len(chain) > 1 for chain in chains.values())
        return statements.pop() if len(statements) == 1 and (stores or is_inlined) else None

    def _was_dropped(self, location: _Location) -> bool:
        """LLVM leaves a call that it has moved at line 0 of the subprogram, outside our blocks.

        What it has merged from several lines is at line 0 too, but within their block. That has
        no one line, whatever its tag says.
        """
        line, scope, inlined_at = location
        return line == 0 and not inlined_at and scope not in self._bodies

    def _chain(self, node: str) -> list[_Location]:
        """A location, and those of the inlined calls around it."""
        chain = []
        while node:
            chain.append(self._locations[node])
            node = chain[-1].inlined_at
        return chain

    def _copies_in(self, function_text: str) -> _Copies:
        copies: _Copies = {}
        for node in set(_ATTACHMENT.findall(function_text)):
            for _, scope, inlined_at in self._chain(node):
                if scope in self._bodies:
                    copies.setdefault(self._bodies[scope], set()).add((scope, inlined_at))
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
