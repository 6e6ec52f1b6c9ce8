"""Where a statement of Numba's IR came from.

Numba inlines some calls itself, before LLVM sees them: closures, inline="always", and the array
functions that parallel=True turns into loops. The statements keep their file and line, but nothing
says whose they were or where they were called, so we note that on their locations.
"""

from __future__ import annotations

import copy
import functools
from typing import Any, NamedTuple

# The attributes that we add to Numba's objects.
_INLINED_AT = "_hotline_inlined_at"  # Of a location: the inlined calls that lead to it.
_MADE_FOR = "_hotline_made_for"  # Of a location: the call for which Numba wrote the statement.
_FUSED_FROM = "_hotline_fused_from"  # Of a parallel loop: the loops that it was fused from.


class Function(NamedTuple):
    name: str
    file: str
    first_line: int


class Position(NamedTuple):
    function: Function
    line: int  # 0 when unknown.


Chain = tuple[Position, ...]  # A statement and the inlined calls that lead to it, outermost first.

# The inlined calls that lead to a statement, innermost first: the callee's name and first line, and
# the call's file and line. Plain tuples, as Numba may pickle its IR for a process without Hotline.
_Calls = tuple[tuple[str, int, str, int], ...]


def _calls_of(location: Any) -> _Calls:
    return getattr(location, _INLINED_AT, ())


def note_inlining(blocks: Any, callee: Any, call: Any) -> None:
    """`blocks` is a copy of the body of `callee`, which has replaced the call at `call`."""
    code = getattr(callee, "__code__", None) or callee.code  # A closure is not yet a function.
    name = getattr(code, "co_qualname", None) or getattr(callee, "__qualname__", code.co_name)
    calls = ((name, code.co_firstlineno, call.filename, call.line), *_calls_of(call))
    for block in blocks.values():
        for statement in block.body:
            # Later passes make new statements from an expression's location too.
            value = getattr(statement, "value", None)
            for node in [statement, value] if hasattr(value, "op") else [statement]:
                node.loc = copy.copy(node.loc)
                setattr(node.loc, _INLINED_AT, _calls_of(node.loc) + calls)


def note_expansion(statements: Any, call: Any) -> None:
    """Numba has written `statements` for the call at `call`, and given them some other line."""
    for statement in statements:
        if not _calls_of(statement.loc):
            statement.loc = copy.copy(statement.loc)
            setattr(statement.loc, _MADE_FOR, call)
        for block in getattr(statement, "loop_body", {}).values():
            note_expansion(block.body, call)


def _loops_in(parfor: Any) -> tuple[tuple[bool, Any], ...]:
    """For each loop that was fused into this one, whether the user wrote it, and its location."""
    is_prange = parfor.patterns[0][:2] == ("prange", "user")
    itself = ((is_prange, parfor.loc),)
    loops: tuple[tuple[bool, Any], ...] = vars(parfor).get(_FUSED_FROM, itself)
    return loops


def note_fusion(parfor: Any, absorbed: Any) -> None:
    # setattr() would make it an operand of the loop.
    vars(parfor)[_FUSED_FROM] = _loops_in(parfor) + _loops_in(absorbed)


def locations_of_loop(parfor: Any) -> list[Any]:
    """The locations of the pranges in a parallel loop, or else of the array code behind it."""
    loops = _loops_in(parfor)
    return [location for is_prange, location in loops if is_prange] or \
        [location for _, location in loops]


def chain_of(location: Any, function: Function) -> Chain:
    """The chain of calls from `function` down to `location`. Empty if it is not known."""
    location = getattr(location, _MADE_FOR, location)
    return _chain(function, location.filename, location.line, _calls_of(location))


@functools.lru_cache(maxsize=1024)  # One line of source makes many statements.
def _chain(function: Function, file: str, line: int, calls: _Calls) -> Chain:
    chain = []
    for name, first_line, call_file, call_line in calls:
        chain.append(Position(Function(name, file, first_line), line))
        file, line = call_file, call_line
    chain.append(Position(function, line))
    if file != function.file or not all((position.line or 0) > 0 for position in chain):
        return ()
    return tuple(reversed(chain))
