"""All the functions of Numba that the hook replaces.

Each stand-in has the name of the function that it replaces. It receives that function as
`original`, and calls it with the same arguments.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any

from numba.core import caching, codegen, cpu, debuginfo, dispatcher, inline_closurecall, lowering
from numba.core.ir import Assign, Expr, Loc
from numba.parfors import parfor
from numba.stencils import stencil, stencilparfor

from . import dwarf, lost_lines, positions
from .line_table import LineTable
from .safety import give_up_on_error, has_given_up

# Raise this when the tables change, so that code with older ones is compiled again.
TABLE_VERSION = 3

Original = Callable[..., Any]

# Numba lowers a prange body in the middle of its enclosing function, under one global lock.
_open_tables: list[LineTable] = []


@functools.lru_cache(maxsize=None)
def _caller_named(name: str) -> Original:
    """A function that only calls another, and so puts this name on the stack."""
    def call(function: Original, *args: Any) -> Any:
        return function(*args)

    # Python 3.9 and 3.10 have no qualified names.
    names: dict[str, Any] = {key: name for key in ("co_name", "co_qualname")
                             if hasattr(call.__code__, key)}
    call.__code__ = call.__code__.replace(co_filename="<numba>", **names)
    return call


def compile(original: Original, self: Any, sig: Any) -> Any:
    """Tells the profile which function Numba compiles. Its findings read this name."""
    call = None
    with give_up_on_error():
        cached = "" if isinstance(self._cache, caching.NullCache) else ", cached"
        call = _caller_named(f"[compiling {self.py_func.__name__}{cached}]")
    return call(original, self, sig) if call else original(self, sig)


def lower(original: Original, self: Any) -> Any:
    depth = len(_open_tables)
    with give_up_on_error():
        # The user's own debug=True, code for a GPU and code for a file on disk stay as they are.
        if (isinstance(self.debuginfo, debuginfo.DummyDIBuilder)
                and isinstance(self.context, cpu.CPUContext) and not self.context.aot_mode):
            self.debuginfo = LineTable(self, _open_tables[-1] if _open_tables else None)
            _open_tables.append(self.debuginfo)
            # On the instance, as each Numba has its own way to a parallel loop from here.
            self.lower_inst = functools.partial(lower_inst, self.lower_inst, self.debuginfo)
    try:
        return original(self)
    finally:
        del _open_tables[depth:]


def lower_inst(original: Original, table: LineTable, inst: Any) -> Any:
    if isinstance(inst, parfor.Parfor):
        with table.marking_loop(inst):
            return original(inst)
    if isinstance(inst, Assign) and isinstance(inst.value, Expr) and inst.value.op == "arrayexpr":
        with table.marking_array_expression():
            return original(inst)
    return original(inst)


def suspend_emission(original: Original, builder: Any) -> Any:
    # To spare a debugger some jumps, Numba leaves the line off such work as freeing an array.
    if _open_tables and _open_tables[-1].owns(builder):
        return contextlib.nullcontext()
    return original(builder)


def fuse_parfors_inner(original: Original, parfor1: Any, parfor2: Any) -> Any:
    with give_up_on_error():
        positions.note_fusion(parfor1, parfor2)
    return original(parfor1, parfor2)


def add_ir_module(original: Original, self: Any, ir_module: Any) -> Any:
    with give_up_on_error():
        dwarf.describe_ufunc_loops(ir_module)
    return original(self, ir_module)


def _optimize_final_module(original: Original, self: Any) -> None:
    original(self)
    with give_up_on_error():
        self._final_module = lost_lines.restore(self._final_module)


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


def copy_ir_with_calltypes(original: Original, self: Any, ir: Any, calltypes: Any) -> Any:
    """The copy of a stencil's kernel goes into a loop that Numba writes as text."""
    kernel, kernel_calltypes = original(self, ir, calltypes)
    with give_up_on_error():
        positions.note_inlining(kernel.blocks, ir.func_id.func, Loc("<string>", 1))
    return kernel, kernel_calltypes


def _mk_stencil_parfor(original: Original, self: Any, label: Any, in_args: Any, out_arr: Any,
                       stencil_ir: Any, index_offsets: Any, target: Any, *args: Any) -> Any:
    with give_up_on_error():
        call = self.func_ir.blocks[label].find_variable_assignment(target.name)
        positions.note_inlining(stencil_ir.blocks, stencil_ir.func_id.func, call.loc)
    statements = original(self, label, in_args, out_arr, stencil_ir, index_offsets, target, *args)
    with give_up_on_error():
        positions.note_expansion(statements, call.loc)
    return statements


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
        (dispatcher.Dispatcher, compile),
        (lowering.BaseLower, lower),
        (debuginfo, suspend_emission),
        (parfor, fuse_parfors_inner),
        (codegen.JITCodeLibrary, add_ir_module),
        (codegen.JITCodeLibrary, _optimize_final_module),
        (inline_closurecall.InlineWorker, inline_ir),
        (inline_closurecall, inline_closure_call),
        (stencil.StencilFunc, copy_ir_with_calltypes),
        (stencilparfor.StencilPass, _mk_stencil_parfor),
        (caching.IndexDataCacheFile, load),
        (caching.IndexDataCacheFile, save),
        (caching.IndexDataCacheFile, flush),
    ]
    for owner, stand_in in places:
        _check_fits(stand_in, getattr(owner, stand_in.__name__))
    for owner, stand_in in places:
        setattr(owner, stand_in.__name__, _wrap(getattr(owner, stand_in.__name__), stand_in))
    lost_lines.emit_line_zero_for_unlocated_code()
