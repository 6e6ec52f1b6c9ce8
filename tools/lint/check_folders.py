"""Checks that no folder is crowded, and that includes between folders point one way.

Run it in the project's root, with the project's files on stdin, one path a line.

Folders are compared with their siblings: lib/a/x.h including lib/b/c/y.h means that lib/a uses
lib/b. A folder's own files count as one more sibling of its subfolders. There are two exceptions:

- A source file, unlike a header, may use any subfolder of its own folder. So a folder can both
  declare the interface that its subfolders implement and put them together, as main.cpp does.
- x86_64/ and aarch64/ count as part of their parent, whose headers they implement.
"""

from __future__ import annotations

import graphlib
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

MOST_FILES = 24
ARCHITECTURES = {"x86_64", "aarch64"}
SOURCE_SUFFIXES = {".c", ".cpp"}
INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
OWN_FILES = "*"


def crowded_folders(files: set[Path]) -> Iterator[str]:
    for folder, count in sorted(Counter(file.parent for file in files).items()):
        if count > MOST_FILES:
            yield f"{folder}/ has {count} files, and the limit is {MOST_FILES}. Split it by job."


def includes(files: set[Path]) -> Iterator[tuple[Path, Path]]:
    """Each file with each header of the project's that it includes."""
    for file in sorted(files):
        if file.suffix not in SOURCE_SUFFIXES | {".h"}:
            continue
        for name in INCLUDE.findall(file.read_text(errors="replace")):
            places = (Path(os.path.normpath(root / name)) for root in (*file.parents, Path("lib")))
            if header := next((place for place in places if place in files), None):
                yield file, header


def folder_of(file: Path) -> list[str]:
    return [part for part in file.parent.parts if part not in ARCHITECTURES] + [OWN_FILES]


def dependency(file: Path, header: Path) -> tuple[Path, Path] | None:
    """The two siblings that an include ties together, unless it is always allowed."""
    shared = Path()
    for user, used in zip(folder_of(file), folder_of(header)):
        if user != used:
            is_allowed = user == OWN_FILES and file.suffix in SOURCE_SUFFIXES
            return None if is_allowed else (shared / user, shared / used)
        shared /= user
    return None


def include_cycles(files: set[Path]) -> Iterator[str]:
    # For each folder, the folders that it uses, each with one include as an example.
    uses: dict[Path, dict[Path, str]] = defaultdict(dict)
    for file, header in includes(files):
        if folders := dependency(file, header):
            uses[folders[0]].setdefault(folders[1], f"{file} includes {header}")
    while cycle := find_cycle(uses):
        examples = [uses[user].pop(used) for user, used in zip(cycle, cycle[1:])]
        yield "\n  ".join([f"includes form a cycle: {' -> '.join(map(str, cycle))}", *examples])


def find_cycle(uses: dict[Path, dict[Path, str]]) -> list[Path]:
    """Folders of which each uses the next, and the last is the first again. Empty if none."""
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


def main() -> int:
    files = {Path(line) for line in sys.stdin.read().splitlines()}
    problems = [*crowded_folders(files), *include_cycles(files)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
