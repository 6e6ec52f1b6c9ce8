"""The %%hotline cell magic: attaches Hotline to the IPython kernel while one cell runs."""

from __future__ import annotations

import argparse
import ast
import html
import linecache
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError
from IPython.display import display

from . import HotlineError
from ._recording import Outcome, program, recording

_CONTEXT_LINES = 10  # Enough to show most cells whole.
_CONTROLS_HEIGHT = 90  # What the interactive graph needs beyond its picture, in pixels.
_MAX_GRAPH_HEIGHT = 640


def register(shell: Any) -> None:
    def hotline(line: str, cell: str) -> Any:
        """Profile a cell, and show its flame graph and its annotated source.

        Usage: %%hotline [-o FILE]... [OPTIONS OF hotline record]

        -o FILE also saves the profile, as .svg, .pb.gz, .folded or .pstats. The other options,
        such as -F HZ, --wall and --internals, are those of `hotline record`.
        """
        return _profile_cell(shell, line, cell)

    shell.register_magic_function(hotline, "cell")


def _profile_cell(shell: Any, line: str, cell: str) -> Any:
    outputs, options = _parse(line)
    run_cell = _compile(shell, line, cell)
    with tempfile.TemporaryDirectory(prefix="hotline-") as name:
        folder = Path(name)
        files = ["-o", str(folder / "cell.pb.gz"), "-o", str(folder / "cell.folded")]
        outcome = None
        try:
            with recording([*files, "--save-every", "0", *options]) as outcome:
                return run_cell()
        except HotlineError as error:
            if outcome is not None:
                raise  # It is the cell's own.
            raise UsageError(str(error)) from None
        finally:
            if outcome is not None:
                _show_outcome(outcome, shell, folder, outputs)


def _parse(line: str) -> tuple[list[str], list[str]]:
    """The files to save, and the options for `hotline record`."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("-o", "--output", action="append", default=[])
    try:
        known, others = parser.parse_known_args(shlex.split(line))
    except (argparse.ArgumentError, ValueError) as error:
        raise UsageError(f"%%hotline: {error}") from None
    return [os.path.abspath(os.path.expanduser(path)) for path in known.output], others


def _compile(shell: Any, line: str, cell: str) -> Callable[[], Any]:
    """Makes a function that runs the cell, and returns the value of its last expression."""
    # IPython drops the magic's line and blank ones after it; the editor counts them.
    blank_lines = cell[:len(cell) - len(cell.lstrip())].count("\n")
    source = f"# %%hotline {line}\n" + "\n" * blank_lines + shell.transform_cell(cell)
    file = shell.compile.cache(source, _number_of_running_cell(shell))
    module = shell.transform_ast(shell.compile.ast_parse(source, file))
    is_quiet = source.rstrip().endswith(";")
    has_value = module.body and isinstance(module.body[-1], ast.Expr) and not is_quiet
    value = shell.compile(ast.Expression(module.body.pop().value), file, "eval") \
        if has_value else "None"
    statements = shell.compile(module, file, "exec")

    def run_cell() -> Any:
        exec(statements, shell.user_global_ns, shell.user_ns)
        return eval(value, shell.user_global_ns, shell.user_ns)

    return run_cell


def _number_of_running_cell(shell: Any) -> int:
    # Versions of IPython differ in when they advance execution_count.
    return len(shell.history_manager.input_hist_raw) - 1


def _show_outcome(outcome: Outcome, shell: Any, folder: Path, outputs: list[str]) -> None:
    """Only prints its own failures, which must not replace the cell's value or exception."""
    summary = outcome.summary
    folded = folder / "cell.folded"
    if not outcome.is_written or not folded.exists():
        print(summary, end="", file=sys.stderr)
    elif not (stacks := folded.read_text(encoding="utf-8")):
        print("hotline: the cell ended before the first sample. Give it more work, or add --wall "
              "if it waits.", file=sys.stderr)
    else:
        try:
            filters = _save_cells(shell, folder, stacks) + _hide_kernel(stacks)
            _show(folder, filters, outputs, summary)
        except subprocess.CalledProcessError as error:
            print(error.stderr, end="", file=sys.stderr)


def _save_cells(shell: Any, folder: Path, stacks: str) -> list[str]:
    """No file holds a cell, so writes the sampled ones, and returns options that point to them."""
    options = []
    for file in list(linecache.cache):
        label = shell.compile.format_code_name(file)  # ("Cell", "In[3]"), or None.
        shown = next((name for name in (file, os.path.relpath(file)) if f"({name}:" in stacks), "")
        if label and shown:
            (folder / label[1]).write_text("".join(linecache.getlines(file)), encoding="utf-8")
            options += ["--source", f"{shown}={label[1]}"]
    return options


def _hide_kernel(stacks: str) -> list[str]:
    """Options that hide the frames by which the kernel came to run the cell, and our own."""
    paths = set(re.findall(r"^[^;\n]*;(.*hotline/notebook\.py:\d+\))", stacks, re.MULTILINE))
    frames = {frame for path in paths for frame in path.split(";")}
    return ["--hide", f"^({'|'.join(map(re.escape, frames))})$"]


def _show(folder: Path, filters: list[str], outputs: list[str], summary: str) -> None:
    def read(command: str, *options: str) -> str:
        return subprocess.run([program(), command, "cell.pb.gz", *filters, *options], cwd=folder,
                              capture_output=True, encoding="utf-8", check=True).stdout

    # Its heading names the kernel's command line, which says nothing here.
    source = read("annotate", "--context", str(_CONTEXT_LINES)).partition("\n\n")[2]
    graph = read("flamegraph", "--title", "%%hotline")
    notes = "".join(re.findall(r"^hotline: note: .*\n(?:  .*\n)*", summary, re.MULTILINE))
    hint = "" if outputs else "\nFor the flame graph, add -o FILE.svg after %%hotline.\n"
    page = f"{_frame_around(graph)}<pre style='overflow-x:auto'>{html.escape(source + notes)}</pre>"
    display({"text/html": page, "text/plain": source + notes + hint}, raw=True)
    for output in outputs:
        read("convert", "-o", output)


def _frame_around(graph: str) -> str:
    """In a sandbox the graph's script runs, and cannot touch the notebook."""
    picture_height = int(re.findall(r'<svg [^>]* height="(\d+)"', graph[:500])[0])
    height = min(picture_height + _CONTROLS_HEIGHT, _MAX_GRAPH_HEIGHT)
    document = f'<!DOCTYPE html><body style="margin:0;overflow:hidden">{graph}'
    return (f'<iframe sandbox="allow-scripts" title="Flame graph" srcdoc="{html.escape(document)}" '
            f'style="width:100%;height:{height}px;border:0"></iframe>')
