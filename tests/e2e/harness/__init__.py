"""What the end-to-end tests share: real runtimes, the installed hotline, and its stacks."""

from .machine import (
    BUILD, DEBIAN_PYTHON, ORDINARY_USER, ROOT, conda_program, need, need_root, program,
)
from .profiler import Profiler, Recording, Target
from .stacks import Stacks, every
from .workspace import Workspace

__all__ = [
    "BUILD", "DEBIAN_PYTHON", "ORDINARY_USER", "ROOT", "Profiler", "Recording", "Stacks",
    "Target", "Workspace", "conda_program", "every", "need", "need_root", "program",
]
