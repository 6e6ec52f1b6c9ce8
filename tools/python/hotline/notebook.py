"""The %%hotline cell magic: attaches Hotline to the IPython kernel while one cell runs."""

from __future__ import annotations

import argparse
import ast
import linecache
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError

from . import HotlineError
from ._display import show_report
from ._recording import Outcome, program, recording

_CONTEXT_LINES = 10  # Enough to show most cells whole.
_TITLE = "%%hotline"
_HELP = """\
Profile a cell, and show its report: findings, timeline, flame graph and source.

Usage: %%hotline [-o FILE]... [OPTIONS OF hotline record]

-o FILE also saves the profile, as .html, .svg, .pb.gz, .folded or any other format of
`hotline record`. A cell gets 999 samples a second unless -F says otherwise.
"""
_NOT_FOR_CELLS = re.compile(r".{0,8}--(pid|output|save-every|no-runtime-hooks)\b")


@dataclass
class _Request:
    """What the words after %%hotline ask for."""

    outputs: list[str]
    options: list[str]  # For `hotline record`.
    wants_help: bool

    @property
    def keeps_source(self) -> bool:
        return "--no-source" not in self.options


def register(shell: Any) -> None:
    def hotline(line: str, cell: str | None = None) -> Any:
        request = _parse(line)
        if request.wants_help:
            return _print_help()
        if cell is None:
            raise UsageError("write %%hotline, with two % signs, on the first line of a cell")
        return _profile_cell(shell, request, _compile(shell, line, cell))

    hotline.__doc__ = _HELP
    shell.register_magic_function(hotline, "line_cell")
    shell.input_transformers_cleanup.append(_allow_help_alone)


def _allow_help_alone(lines: list[str]) -> list[str]:
    """IPython refuses a cell magic with nothing below it, so that becomes the line magic."""
    is_help = re.fullmatch(r"%%hotline +(-h|--help)\s*", "".join(lines))
    return ["%hotline --help\n"] if is_help else lines


def _profile_cell(shell: Any, request: _Request, run_cell: Callable[[], Any]) -> Any:
    with tempfile.TemporaryDirectory(prefix="hotline-") as name:
        folder = Path(name)
        # The recorder gets the user's files too, and so refuses a bad one before the cell runs.
        paths = [str(folder / "cell.pb.gz"), str(folder / "cell.folded"), *request.outputs]
        files = [word for path in paths for word in ("-o", path.replace("%", "%%"))]
        outcome = None
        try:
            with recording([*files, "--save-every", "0", *request.options]) as outcome:
                return run_cell()
        except HotlineError as error:
            if outcome is not None:
                raise  # It is the cell's own.
            raise UsageError(str(error)) from None
        finally:
            if outcome is not None:
                _show_outcome(outcome, shell, folder, request)


def _parse(line: str) -> _Request:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("-o", "--output", action="append", default=[])
    parser.add_argument("-h", "--help", action="store_true")
    try:
        known, others = parser.parse_known_args(shlex.split(_without_comment(line)))
    except (argparse.ArgumentError, ValueError) as error:
        raise UsageError(f"%%hotline: {error}") from None
    outputs = [os.path.abspath(os.path.expanduser(path)) for path in known.output]
    return _Request(outputs, others, known.help)


def _without_comment(line: str) -> str:
    """As in a shell, a # starts one only at the start of a word, and outside quotes."""
    return re.sub(r"""('[^']*'|"[^"]*")|(?:^|\s)#.*""", r"\1", line)


def _print_help() -> None:
    usage = subprocess.run([program(), "record", "--help"], capture_output=True, encoding="utf-8")
    options = re.findall(r"^  +-.*\n(?: {8,}[^-\s].*\n)*", usage.stdout, re.MULTILINE)
    print(_HELP, "".join(each for each in options if not _NOT_FOR_CELLS.match(each)), sep="\n")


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


def _show_outcome(outcome: Outcome, shell: Any, folder: Path, request: _Request) -> None:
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
            filters = _name_cells(shell, folder, stacks, request.keeps_source)
            _show(folder, filters + _hide_kernel(stacks), request, summary)
        except subprocess.CalledProcessError as error:
            print(error.stderr, end="", file=sys.stderr)


def _name_cells(shell: Any, folder: Path, stacks: str, with_text: bool) -> list[str]:
    """Options that give each sampled cell its name, such as In[3], and its whole text."""
    # A profile may have only the end of a path, and the cell may have changed the working folder.
    sampled = {os.path.basename(file): file for file in re.findall(r" \(([^;\n]*?):\d+\)", stacks)}
    options = []
    for file in list(linecache.cache):
        label = shell.compile.format_code_name(file)  # ("Cell", "In[3]"), or None.
        shown = sampled.get(os.path.basename(file))
        if label and shown:
            text = "".join(linecache.getlines(file)) if with_text else ""
            (folder / label[1]).write_text(text, encoding="utf-8")
            options += ["--source", f"{shown}={label[1]}"]
    return options


def _hide_kernel(stacks: str) -> list[str]:
    """Options that hide the frames by which the kernel came to run the cell, and our own."""
    paths = set(re.findall(r"^[^;\n]*;(.*hotline/notebook\.py:\d+\))", stacks, re.MULTILINE))
    frames = {frame for path in paths for frame in path.split(";")}
    return ["--hide", f"^({'|'.join(map(re.escape, frames))})$"]


def _show(folder: Path, filters: list[str], request: _Request, summary: str) -> None:
    def read(command: str, *options: str) -> str:
        return subprocess.run([program(), command, "cell.pb.gz", *filters, *options], cwd=folder,
                              capture_output=True, encoding="utf-8", check=True).stdout

    # The files come first: the recorder has written them with the kernel's frames.
    for output in request.outputs:
        read("convert", "--title", _TITLE, "-o", output)
    read("convert", "--title", _TITLE, "-o", "cell.html")
    # `annotate` would quote from the disk what was not recorded.
    table = read("annotate", "--context", str(_CONTEXT_LINES)) if request.keeps_source \
        else read("report", "--by", "line", "--sort", "total", "--limit", "15")
    show_report(
        page=(folder / "cell.html").read_text(encoding="utf-8"),
        picture=read("flamegraph", "--title", _TITLE, "--width", "960", "--minwidth", "2"),
        text=table.partition("\n\n")[2],  # Its heading names the kernel's command line.
        notes="".join(re.findall(r"^hotline: note: .*\n(?:  .*\n)*", summary, re.MULTILINE)),
        hint="" if request.outputs else "\nFor the report, add -o FILE.html after %%hotline.\n")
