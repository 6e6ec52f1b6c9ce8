"""Limits that only a whole run of `hotline` reaches."""

import os
import re

import pytest

from harness import DEBIAN_PYTHON, program
from harness.caps import MEMORY_BYTES

pytestmark = pytest.mark.limit


def test_the_caps_are_in_force(hotline):
    script = f"import os; os.system('ulimit -t'); bytearray({MEMORY_BYTES})"
    cpu_seconds, error = hotline.spawn([DEBIAN_PYTHON, "-c", script]).communicate()
    assert cpu_seconds == "20\n" and "MemoryError" in error


@pytest.mark.parametrize("options", [[], ["--source", "fit.py=./fit.py"]], ids=["found", "named"])
def test_annotate_reads_a_million_lines_of_a_source_file(hotline, workspace, options):
    lines = "\n" * 999_999 + "last" + "x" * 300 + "\nbeyond\n"
    (workspace / "fit.py").write_text(lines.ljust(16 << 20, "\n"))
    shown = hotline.run("annotate", "-", *options,
                        input="py;f (fit.py:1000000) 1\npy;f (fit.py:1000001) 1\n").stdout
    assert re.search(r"lastx{236}\.\.\.", shown) and "beyond" not in shown


def test_a_named_source_file_past_the_limit_is_refused(hotline, workspace):
    (workspace / "huge.py").touch()
    os.truncate(workspace / "huge.py", (256 << 20) + 1)
    done = hotline.run("annotate", "-", "--source", "fit.py=huge.py",
                       input="f (fit.py:1) 1\n", status=1)
    assert "over 268435456 bytes" in done.stderr


def test_the_largest_flame_graph_is_drawn(hotline):
    svg = hotline.run("flamegraph", "--width=100000", "--height=1000", "--fontsize=1000",
                      input="a;b 1\n").stdout
    assert 'width="100000"' in svg


def test_inlined_calls_past_the_limit_land_on_the_line_of_their_call(hotline, workspace):
    depth = 300  # Function n is on line 302 - n, and calls function n + 1.
    functions = [f"INLINED f{depth}(void) {{ for (volatile int i = 0; i < 1e8; ++i); }}",
                 *(f"INLINED f{n}(void) {{ f{n + 1}(); }}" for n in range(depth - 1, 0, -1))]
    (workspace / "nest.c").write_text("\n".join([
        "#define INLINED __attribute__((always_inline)) static inline void", *functions,
        "int main(void) { f1(); }"]))
    workspace.run(program("gcc"), "-O1", "-g", "nest.c", "-o", "nest")
    stacks = hotline.launch("./nest").stacks.through("^f1 ")
    assert stacks.ending_in(r"^f255 \(nest\.c:47\)$").total > 0.8 * stacks.total, stacks


@pytest.mark.parametrize("threads, caller", [(4095, "^oldest "), (4096, r"^\[python\?\]$")])
def test_the_oldest_of_too_many_python_threads_has_no_frames(profiler, threads, caller):
    script = profiler.workspace.copy("python/many_threads.py")
    stacks = profiler.attach(DEBIAN_PYTHON, script, threads).stacks.through("^crc32")
    assert stacks.share(caller) > 50, stacks
