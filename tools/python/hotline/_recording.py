"""Runs `hotline record` on this process, for `hotline.profile()` and for the notebook magic."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import HotlineError

_PR_SET_PTRACER = 0x59616D61
_FREQUENCY = 999  # Blocks and cells are short, so above the command line's default.
# Starting the recorder and waiting for it are no part of what is profiled.
_OWN_FRAMES = r"^(_start|_stop) \(.*hotline/_recording\.py:"


@dataclass
class Outcome:
    """Filled in when the recording has ended."""

    summary: str = ""
    is_written: bool = False


def program() -> str:
    # That is PREFIX/bin, from share/hotline/python as from lib/python3.N/site-packages.
    beside_package = Path(__file__).resolve().parent / "../../../../bin"
    path = shutil.which("hotline", path=beside_package) or shutil.which("hotline")
    if path is None:
        raise HotlineError("the hotline program is not on PATH. Add its folder to "
                           "os.environ['PATH'].")
    return path


@contextlib.contextmanager
def recording(options: Sequence[str]) -> Iterator[Outcome]:
    """Samples while the block runs. Raises before that if the options are wrong."""
    outcome, pid = Outcome(), os.getpid()
    with _children_may_attach():
        recorder = _start(options)
        try:
            yield outcome
        finally:  # A block that fails or is interrupted has a profile too.
            if os.getpid() == pid:  # A forked child leaves the block as well.
                _stop(recorder, outcome)


@contextlib.contextmanager
def _children_may_attach() -> Iterator[None]:
    """Yama lets only ancestors read a process. Naming ourselves admits our descendants."""
    prctl = ctypes.CDLL(None).prctl  # Without Yama it fails, and is not needed.
    prctl.argtypes = [ctypes.c_int] + [ctypes.c_ulong] * 4
    prctl(_PR_SET_PTRACER, os.getpid(), 0, 0, 0)
    try:
        yield
    finally:
        prctl(_PR_SET_PTRACER, 0, 0, 0, 0)


def _start(options: Sequence[str]) -> subprocess.Popen[str]:
    """Returns once it samples."""
    command = [program(), "record", "-p", str(os.getpid()), "-F", str(_FREQUENCY),
               "--drop", _OWN_FRAMES, *options]
    # In a session of its own, so that interrupting the block does not reach it.
    recorder = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                stderr=subprocess.PIPE, encoding="utf-8", start_new_session=True)
    assert recorder.stderr is not None
    said = ""
    try:
        for line in recorder.stderr:
            if line.startswith("hotline: recording"):
                return recorder
            said += line
        raise HotlineError(said.strip() or "hotline ended without recording")
    except BaseException:
        recorder.kill()
        recorder.communicate()
        raise


def _stop(recorder: subprocess.Popen[str], outcome: Outcome) -> None:
    recorder.send_signal(signal.SIGINT)
    outcome.summary = recorder.communicate()[1]
    outcome.is_written = recorder.returncode == 0
