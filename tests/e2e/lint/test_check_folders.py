"""The lint step for folders passes a tidy tree, and names what is wrong with any other."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[3] / "tools" / "lint" / "check_folders.py"

# Each file, with what it includes.
TIDY = {
    "lib/base/text.h": [],
    "lib/base/registers.h": ["base/x86_64/numbers.h"],
    "lib/base/x86_64/numbers.h": ["base/text.h"],
    "lib/code/image.h": ["base/text.h", "generated.h"],
    "lib/code/image.cpp": ["code/image.h", "code/elf/file.h"],
    "lib/code/elf/file.h": ["code/image.h"],
    "lib/code/dwarf/unit.h": ["code/elf/file.h"],
    "tools/main.cpp": ["code/image.h", "tools/options.h"],
    "tools/options.h": ["code/dwarf/unit.h"],
}


def check(root, files):
    for name, headers in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(f'#include "{header}"\n' for header in headers))
    result = subprocess.run([sys.executable, SCRIPT], input="\n".join(files), cwd=root, text=True,
                            capture_output=True)
    return result.returncode, result.stderr


def test_a_tidy_tree_passes(tmp_path):
    assert check(tmp_path, TIDY) == (0, "")


def test_a_folder_may_have_24_files_and_no_more(tmp_path):
    pages = {f"docs/{number}.md": [] for number in range(24)}
    assert check(tmp_path, pages) == (0, "")
    status, errors = check(tmp_path, {**pages, "docs/more.md": []})
    assert status == 1 and "docs/ has 25 files" in errors


@pytest.mark.parametrize("file, header, included", [
    ("lib/base/text.cpp", "code/image.h", "lib/code/image.h"),
    ("lib/base/x86_64/numbers.cpp", "code/elf/file.h", "lib/code/elf/file.h"),
    ("lib/code/elf/file.cpp", "code/dwarf/unit.h", "lib/code/dwarf/unit.h"),
    ("lib/code/elf/file.cpp", "../dwarf/unit.h", "lib/code/dwarf/unit.h"),
    ("lib/code/names.h", "code/dwarf/unit.h", "lib/code/dwarf/unit.h"),
    ("lib/base/text.cpp", "tools/options.h", "tools/options.h"),
])
def test_an_include_that_closes_a_cycle_is_named(tmp_path, file, header, included):
    status, errors = check(tmp_path, {**TIDY, file: [header]})
    assert status == 1
    assert "includes form a cycle" in errors and f"{file} includes {included}" in errors
