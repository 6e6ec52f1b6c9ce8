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

# A pattern that starts with plain text, such as "\n", is searched many times faster than with "^".
_SUBPROGRAM = re.compile(r" !dbg !(\d+)")
_LEXICAL_BLOCK = re.compile(r"\n!(\d+) = distinct !DILexicalBlock\(.*line: (\d+)\)")
_LOCATION = re.compile(r"\n!(\d+) = (?:distinct )?!DILocation\(line: (\d+), (?:column: \d+, )?"
                       r"scope: !(\d+)(?:, inlinedAt: !(\d+))?")
_ATTACHMENT = re.compile(r", !dbg !(\d+)")
# We restore only instructions that do work, as a single change costs a parse of the whole module.
# So not casts that leave the bits alone, or plain jumps. Nor those written on several lines.
_SKIPPED = "phi|alloca|bitcast|ptrtoint|inttoptr|invoke|landingpad"
_INSTRUCTION_START = rf"\n  (?:%\S+ = (?!(?:{_SKIPPED}) )|store |br i1 |(?:tail )?call )"
_INSTRUCTION = re.compile(_INSTRUCTION_START + ".*")
_INSTRUCTION_WITHOUT_LOCATION = re.compile(_INSTRUCTION_START + "(?!.*, !dbg !)")
_JUMPS_TO_ITSELF = re.compile(r"(\S+):.*\n  br [^\n]*label %\1(,|$)", re.DOTALL)


class _Location(NamedTuple):
    """As in LLVM's text, where nodes refer to each other by number."""

    line: int
    scope: str
    inlined_at: str = ""

    def attachment(self) -> str:
        inlined_at = f", inlinedAt: !{self.inlined_at}" if self.inlined_at else ""
        return f", !dbg !DILocation(line: {self.line}, scope: !{self.scope}{inlined_at})"


# LLVM may inline a body several times into one function. For each body, the scope and the
# `inlined_at` of each of its copies.
_Copies = dict[int, set[tuple[str, str]]]


class _Restorer:
    """Restores the functions of one module, given the metadata at the end of its text."""

    def __init__(self, metadata: str) -> None:
        self._body_of_scope = {node: int(body) for node, body in _LEXICAL_BLOCK.findall(metadata)}
        self._locations = {node: _Location(int(line), scope, inlined_at)
                           for node, line, scope, inlined_at in _LOCATION.findall(metadata)}
        self._placeholders = {node for node, location in self._locations.items()
                              if self._is_placeholder(location)}
        self._tags = tags.Reader(metadata)

    def restore_function(self, text: str) -> str:
        """`text` runs from a function's "define" to the next one."""
        subprogram = _SUBPROGRAM.search(text, 0, text.find("\n"))
        if not subprogram or not self._has_lost_locations(text):
            return text
        copies = self._copies_in(text)
        if not copies:  # Its debug info is Numba's own, from debug=True.
            return text
        no_line = _Location(0, subprogram[1])
        blocks, end, rest = text.partition("\n}\n")
        return "\n\n".join(self._restore_block(block, copies, no_line)
                           for block in blocks.split("\n\n")) + end + rest

    def _has_lost_locations(self, text: str) -> bool:
        """A quick test that spares most functions and blocks a look at each instruction."""
        if self._placeholders and not self._placeholders.isdisjoint(_ATTACHMENT.findall(text)):
            return True
        return _INSTRUCTION_WITHOUT_LOCATION.search(text) is not None

    def _restore_block(self, block: str, copies: _Copies, no_line: _Location) -> str:
        if not self._has_lost_locations(block):
            return block
        fallback = self._statement_of_loop(block) or no_line

        def restore_instruction(match: re.Match[str]) -> str:
            instruction = match[0]
            attached = _ATTACHMENT.search(instruction)
            if attached and attached[1] not in self._placeholders:
                return instruction
            origins = [_Location(tag.line, *copy) for tag in self._tags.candidates(instruction)
                       for copy in copies.get(tag.body, ())]
            location = origins[0] if len(origins) == 1 else fallback
            return _ATTACHMENT.sub("", instruction) + location.attachment()

        return _INSTRUCTION.sub(restore_instruction, block)

    def _statement_of_loop(self, block: str) -> _Location | None:
        """The location of the statement, such as `b = 2 * a`, if this block is the loop inside it.

        It is not enough that the block shows only one line: that could be the line of a `for`
        whose body has lost all its locations. So the line must also do what a `for` never does,
        which is to store something, or to consist of inlined code alone.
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

    def _is_placeholder(self, location: _Location) -> bool:
        """LLVM gives a call that it has moved line 0 of the subprogram, in place of no location.

        An instruction merged from several lines has line 0 too, but in one of our lexical blocks.
        It must stay there, as its tag names only one of those lines.
        """
        line, scope, inlined_at = location
        return line == 0 and not inlined_at and scope not in self._body_of_scope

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
                if scope in self._body_of_scope:
                    copies.setdefault(self._body_of_scope[scope], set()).add((scope, inlined_at))
        return copies


def restore(module: Any) -> Any:
    """A module with the same code, in which each instruction has its own line or line 0."""
    text = str(module)
    restorer = _Restorer(metadata=text[text.rfind("\n\n"):])
    header, *functions = text.split("\ndefine ")
    restored_functions = [restorer.restore_function(function) for function in functions]
    if restored_functions == functions:
        return module
    restored = binding.parse_assembly("\ndefine ".join([header, *restored_functions]))
    restored.name = module.name
    restored.verify()
    return restored


def emit_line_zero_for_unlocated_code() -> None:
    """Has LLVM write line 0 for what its code generator adds, such as register spills."""
    binding.set_option("hotline", "-use-unknown-locations=Enable")
