"""Hotline without the system calls that are newer than Linux 4.18.

An old kernel answers them with ENOSYS, and an old seccomp filter with EPERM.
"""

import errno
import re

import pytest

from harness import DEBIAN_PYTHON, ORDINARY_USER, Stacks
from harness.daemon import wait_until

PYTHON_LINES = (r"^main \(split\.py:1[78]\)", r"^work \(split\.py:\d+\)")


@pytest.fixture(params=[pytest.param("ENOSYS", marks=pytest.mark.full), "EPERM"])
def old_kernel(request, workspace):
    return [workspace.compile("sampling/as_on_linux_4_18.c"), getattr(errno, request.param)]


def test_record_shows_python_lines_and_sleep(hotline, workspace, old_kernel):
    hotline.drop_root()
    hotline.caps = old_kernel
    workspace.copy("python/split.py")
    (workspace / "split.py").write_text(
        (workspace / "split.py").read_text().replace("range(10)", "range(2)"))
    stacks = hotline.launch(DEBIAN_PYTHON, "split.py").stacks
    assert stacks.through(*PYTHON_LINES).total > 200, stacks
    assert "total += number * number" in hotline.run("annotate", "out.folded").stdout

    stacks = hotline.launch("sh", "-c", "sleep 0.3; true", options=["--wall"]).stacks
    assert stacks.through("^sleep$", "nanosleep", r"\[off-cpu\]").total > 200, stacks


def test_the_command_gets_no_filter_of_hotlines(hotline, old_kernel):
    hotline.caps = old_kernel
    show = ["grep", "^Seccomp_filters", "/proc/self/status"]
    alone = hotline.spawn(show).communicate()[0]
    assert hotline.run("record", "-o", "out.folded", "--", *show).stdout == alone != ""


def test_a_large_folded_file_is_read(hotline, workspace, old_kernel):
    hotline.caps = old_kernel
    (workspace / "large.folded").write_text("".join(f"a;b{n % 7};c 1\n" for n in range(300_000)))
    assert Stacks.parse(hotline.run("convert", "large.folded", "-o", "-").stdout).total == 300_000


def test_the_daemon_profiles_stores_and_replaces_a_worker(node, old_kernel):
    node.launcher = old_kernel
    daemon = node.start_daemon("--user", ORDINARY_USER, "--frequency", 499, "--window", 3600)
    target = node.steps(user=ORDINARY_USER)
    node.await_profiled(target)
    total = 0
    for _ in range(3):  # Windows that start in one second must not replace each other.
        target.do("open 0.05")
        total, before = node.flushed().through("^main", "^open_work").total, total
        assert total > before + 10

    first = node.worker_of(ORDINARY_USER)
    node.kill(first)
    wait_until(lambda: node.worker_of(ORDINARY_USER) not in (None, first), "a new worker")
    assert re.search(r"^ok +hotlined +records", node.hotline("doctor").stdout, re.M)
    daemon.terminate()
    assert daemon.wait() == 0
