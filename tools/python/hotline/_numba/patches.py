"""All the places where we step into Numba. Each stand-in passes its arguments on untouched."""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any

from numba.core import caching, codegen, cpu, debuginfo, inline_closurecall, lowering

from . import dwarf, positions
from .line_table import LineTable
from .safety import give_up_on_error, has_given_up

# Raise this when the tables change, so that code with older ones is compiled again.
TABLE_VERSION = 1

Original = Callable[..., Any]

# Numba lowers a prange body in the middle of its enclosing function, under one global lock.
_open_tables: list[LineTable] = []


def lower(original: Original, self: Any) -> Any:
    depth = len(_open_tables)
    with give_up_on_error():
        # The user's own debug=True, code for a GPU and code for a file on disk stay as they are.
        if (isinstance(self.debuginfo, debuginfo.DummyDIBuilder)
                and isinstance(self.context, cpu.CPUContext) and not self.context.aot_mode):
            self.debuginfo = LineTable(self, _open_tables[-1] if _open_tables else None)
            _open_tables.append(self.debuginfo)
    try:
        return original(self)
    finally:
        del _open_tables[depth:]


def add_ir_module(original: Original, self: Any, ir_module: Any) -> Any:
    with give_up_on_error():
        dwarf.cover_ufunc_loops(ir_module)
    return original(self, ir_module)


def inline_ir(original: Original, self: Any, caller_ir: Any, block: Any, i: int, callee_ir: Any,
              *args: Any, **kwargs: Any) -> Any:
    call = block.body[i]
    result = original(self, caller_ir, block, i, callee_ir, *args, **kwargs)
    with give_up_on_error():
        positions.note_inlining(result[1], callee_ir.func_id.func, call.loc)
    return result


def inline_closure_call(original: Original, func_ir: Any, glbls: Any, block: Any, i: int,
                        callee: Any, *args: Any, **kwargs: Any) -> Any:
    call = block.body[i]
    result = original(func_ir, glbls, block, i, callee, *args, **kwargs)
    with give_up_on_error():
        positions.note_inlining(result[0], callee, call.loc)
    return result


def _our_cache(theirs: Any) -> Any:
    """Numba's cache does not tell code with lines from code without, so ours has its own files."""
    with give_up_on_error():
        ours = copy.copy(theirs)
        ours._index_path = theirs._index_path.removesuffix("nbi") + "hotline.nbi"
        ours._data_name_pattern = theirs._data_name_pattern.removesuffix("nbc") + "hotline.nbc"
        # The tables hold absolute paths, which are stale in a folder that has moved.
        ours._source_stamp = (theirs._source_stamp, theirs._index_path, TABLE_VERSION)
        return ours
    return theirs


def load(original: Original, self: Any, key: Any) -> Any:
    return original(_our_cache(self), key)


def save(original: Original, self: Any, key: Any, data: Any) -> None:
    # Without us the program might have found its code in the cache, and never met the full disk.
    with contextlib.suppress(OSError):
        original(_our_cache(self), key, data)


def flush(original: Original, self: Any) -> None:
    original(self)
    with contextlib.suppress(OSError):
        original(_our_cache(self))


def _named_parameters(function: Original) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD]


def _check_fits(stand_in: Original, original: Original) -> None:
    ours, theirs = _named_parameters(stand_in)[1:], _named_parameters(original)
    if inspect.getfullargspec(stand_in).varargs:
        theirs = theirs[:len(ours)]
    if ours != theirs:
        raise TypeError(f"{original.__qualname__} takes other arguments than it used to")


def _wrap(original: Original, stand_in: Original) -> Original:
    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if has_given_up():
            return original(*args, **kwargs)
        return stand_in(original, *args, **kwargs)
    return wrapper


def install() -> None:
    """Puts each stand-in in the place of its namesake, or raises and changes nothing."""
    places: list[tuple[Any, Original]] = [
        (lowering.BaseLower, lower),
        (codegen.JITCodeLibrary, add_ir_module),
        (inline_closurecall.InlineWorker, inline_ir),
        (inline_closurecall, inline_closure_call),
        (caching.IndexDataCacheFile, load),
        (caching.IndexDataCacheFile, save),
        (caching.IndexDataCacheFile, flush),
    ]
    for owner, stand_in in places:
        _check_fits(stand_in, getattr(owner, stand_in.__name__))
    for owner, stand_in in places:
        setattr(owner, stand_in.__name__, _wrap(getattr(owner, stand_in.__name__), stand_in))
