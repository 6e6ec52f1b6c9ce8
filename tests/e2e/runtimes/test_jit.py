"""JIT code from the GDB JIT list, perf maps and jitdump: a fake JIT, node, and CPython."""

import os
import re
import time
from pathlib import Path

import pytest

from harness import ORDINARY_USER, conda_program, need_root, program

BASE = 0x200000000  # Where the fake JIT puts its code.
SOURCES = ["perf map", "jitdump", "GDB list"]


def map_line(offset, name, size=64):
    return f"{BASE + offset:x} {size:x} {name}\n"


def announce(source, offset, name, size=64):
    return {"perf map": ["write", map_line(offset, name, size)],
            "jitdump": ["dump", offset, size, name],
            "GDB list": ["register", offset, name]}[source]


def named(name):
    return rf"^{re.escape(name)} \(.*\)_\[j\]$"


def assert_named(stacks, name, caller="early"):
    """All JIT code under `caller` has this name, and there is enough of it to tell."""
    jit = stacks.through("^main ", f"^{caller} ", r"_\[j\]$|\(anonymous\)$")
    assert jit.total > 100, stacks
    assert jit.share(named(name)) == 100, jit


def perf_map_of(pid):
    return Path(f"/tmp/perf-{pid}.map")


@pytest.fixture
def fake_jit(workspace):
    return workspace.compile("jit/fake_jit.c")


@pytest.fixture
def tidy(workspace):
    """Goes before a command that writes a perf map, which is then removed after the test."""
    pids = workspace / "pids"
    pids.touch()
    yield ["sh", "-c", 'echo $$ >> pids; exec "$@"', "sh"]
    for pid in pids.read_text().split():
        perf_map_of(pid).unlink(missing_ok=True)


def record(hotline, target):
    recorder = hotline.begin_attach(target.pid)
    target.go()
    return hotline.end_attach(recorder)


@pytest.mark.parametrize("source", SOURCES)
def test_code_announced_before_and_after_attaching(profiler, tidy, fake_jit, source):
    stacks = profiler.attach(*tidy, fake_jit, "anonymous", 1, *announce(source, 0, "before"),
                             "ready", "early", 0, 0.2, *announce(source, 64, "after"),
                             "late", 64, 0.3).stacks
    assert_named(stacks, "before")
    assert_named(stacks, "after", caller="late")


@pytest.mark.parametrize("source", ["perf map", "jitdump"])
def test_a_partial_overlap_leaves_the_rest(hotline, tidy, fake_jit, source):
    stacks = hotline.attach(*tidy, fake_jit, "anonymous", 1, *announce(source, 0, "old", 192),
                            *announce(source, 64, "new"), "ready",
                            "early", 128, 0.2, "late", 64, 0.2).stacks
    assert_named(stacks, "old")
    assert_named(stacks, "new", caller="late")


def test_the_richest_source_wins(hotline, tidy, fake_jit):
    both = [word for source in reversed(SOURCES) for word in announce(source, 0, source[:3])]
    stacks = hotline.attach(*tidy, fake_jit, "anonymous", 1, *both, "ready", "early", 0, 0.2).stacks
    assert_named(stacks, "GDB")


@pytest.mark.parametrize("appends", [False, True])
def test_a_map_left_by_an_earlier_process(hotline, tidy, fake_jit, appends):
    own_line = announce("perf map", 0, "fresh") if appends else []
    target = hotline.start(*tidy, fake_jit, "anonymous", 1, "ready", *own_line, "early", 0, 0.2)
    perf_map_of(target.pid).write_text(map_line(0, "stale"))
    os.utime(perf_map_of(target.pid), (time.time() - 3600,) * 2)
    recording = record(hotline, target)
    recording.stacks.assert_absent("^stale ", beside="^early ")
    if appends:
        assert_named(recording.stacks, "fresh")
    else:
        assert "older than the process" in recording.stderr


def test_every_form_of_line(hotline, tidy, fake_jit):
    lines = f"0x{BASE:016x} 0x40 long Work.spin(int)\nnonsense\n12 zz f\n{map_line(64, 'f')}"
    recording = hotline.launch(*tidy, fake_jit, "anonymous", 1, "write", lines,
                               "early", 0, 0.2, "late", 64, 0.2)
    assert_named(recording.stacks, "long Work.spin(int)")
    assert_named(recording.stacks, "f", caller="late")
    assert "skipped 2 of the lines" in recording.stderr


def process_figure(pid, file, key):
    return int(re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text())[1])


def test_five_million_lines_over_a_thousand_addresses(hotline, tidy, fake_jit):
    target = hotline.start(*tidy, fake_jit, "anonymous", 16, "ready", "early", 0, 0.2,
                           *announce("perf map", 64, "last"), "late", 64, 0.2, "ready")
    with perf_map_of(target.pid).open("w") as lines:
        block = "".join(map_line(64 * slot, f"f{slot}") for slot in range(1000))
        lines.writelines([block] * 5000)
    size = perf_map_of(target.pid).stat().st_size
    recorder = hotline.begin_attach(target.pid)
    target.go()
    target.expect("ready")
    while process_figure(recorder.pid, "io", "rchar") < size:
        time.sleep(0.1)
    time.sleep(1)  # Long enough for it to read the file again, if it would.
    peak_kib = process_figure(recorder.pid, "status", "VmHWM")
    bytes_read = process_figure(recorder.pid, "io", "rchar")
    target.go()
    stacks = hotline.end_attach(recorder).stacks
    print(f"peak {peak_kib} KiB; read {bytes_read} bytes for a map of {size}")
    assert_named(stacks, "f0")
    assert stacks.through("^late ", "^last ").total > 100
    assert bytes_read < 1.2 * size
    assert peak_kib < 150_000  # To keep every line would take over 1,000,000.


@pytest.mark.parametrize("source", ["perf map", "jitdump"])
def test_a_target_in_its_own_namespaces_that_is_gone(hotline, fake_jit, source):
    need_root()
    # The workspace may be under /tmp, so the program is copied from the working directory.
    enter = 'mount -t tmpfs none /tmp && cp fake_jit /tmp && cd /tmp && exec ./fake_jit "$@"'
    stacks = hotline.launch(program("unshare"), "--pid", "--mount", "--fork", "sh", "-c", enter,
                            "sh", "anonymous", 1, "early", 0, 0.3, *announce(source, 0, "inside"),
                            "early", 0, 0.3).stacks
    assert_named(stacks, "inside")


def plant_link(path, workspace):
    (workspace / "planted").write_text(map_line(0, "planted"))
    path.symlink_to(workspace / "planted")


def plant_foreign_file(path, _):
    need_root()
    path.write_text(map_line(0, "planted"))
    os.chown(path, ORDINARY_USER, ORDINARY_USER)


@pytest.mark.parametrize("plant, reason", [
    (plant_link, "is a symbolic link"),
    (lambda path, _: os.mkfifo(path), "is not a regular file"),
    (plant_foreign_file, "belongs to another user"),
], ids=["link", "FIFO", "foreign"])
def test_a_planted_map_is_refused(hotline, workspace, tidy, fake_jit, plant, reason):
    target = hotline.start(*tidy, fake_jit, "anonymous", 1, "ready", "early", 0, 0.2)
    plant(perf_map_of(target.pid), workspace)
    recording = record(hotline, target)
    recording.stacks.assert_absent("^planted ", beside="^early ")
    assert f"{perf_map_of(target.pid)} {reason}" in recording.stderr


@pytest.mark.parametrize("memory", ["anonymous", "memfd"])
def test_a_region_that_grows(hotline, tidy, fake_jit, memory):
    far = 2 * os.sysconf("SC_PAGE_SIZE")
    stacks = hotline.launch(*tidy, fake_jit, memory, 1, *announce("perf map", 0, "first"),
                            "early", 0, 0.1, memory, 4, *announce("perf map", far, "second"),
                            "early", 0, 0.2, "late", far, 0.2).stacks
    assert_named(stacks, "first")
    assert_named(stacks, "second", caller="late")


@pytest.mark.parametrize("damage, message", [
    ("cycle", "has a cycle"),
    ("size", "over the limit of 64 MiB"),
    ("freed", "cannot be read"),
    ("garbage", "skipped 1 of the objects"),
])
def test_a_damaged_gdb_list(hotline, fake_jit, damage, message):
    recording = hotline.attach(fake_jit, "anonymous", 1, "register", 0, "older", "register", 64,
                               "spoilt", "damage", damage, "register", 128, "newer", "ready",
                               "early", 0, 0.2, "late", 128, 0.2)
    assert_named(recording.stacks, "older")
    assert_named(recording.stacks, "newer", caller="late")
    assert message in recording.stderr


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(profiler, workspace, tidy, flag):
    stacks = profiler.launch(*tidy, program("node"), flag, "--interpreted-frames-native-stack",
                             "--no-turbo-inlining", workspace.copy("jit/callers.js")).stacks
    main, work = r"^main \(callers\.js:12\)_\[j\]$", r"^work \(callers\.js:2\)_\[j\]$"
    stacks.assert_split({(main, r"^heavy \(callers\.js:8\)_\[j\]$", work): 75,
                         (main, r"^light \(callers\.js:10\)_\[j\]$", work): 25})
    assert stacks.through(work).share(main) > 98
    assert stacks.through(work).truncated_share < 2
    assert len([frame for frame in stacks.frames if re.search(r"\bwork\b", frame)]) == 1


def test_node_without_a_flag_for_interpreted_frames(hotline, workspace, tidy):
    recording = hotline.launch(*tidy, program("node"), "--perf-basic-prof",
                               workspace.copy("jit/callers.js"))
    assert recording.stacks.share(r"^(work|heavy|light|main) \(callers\.js:") > 50
    assert "Start node with --interpreted-frames-native-stack" in recording.stderr


def test_python_trampolines_do_not_double_frames(hotline, tidy):
    code = "def spin():\n    for _ in range(30_000_000): pass\nspin()"
    command = [*tidy, conda_program("numba"), "-X", "perf", "-c", code]
    assert hotline.launch(*command, options=["--internals"]).stacks.share("^py::spin") > 50
    stacks = hotline.launch(*command).stacks
    assert stacks.share("^spin ") > 50
    stacks.assert_absent("py::", beside="^spin ")


BUSY_SCRIPTS = {
    "R": ["Rscript", "-e", "while (proc.time()[[1]] < 0.6) for (i in 1:10000) sqrt(i)"],
    "Perl": ["perl", "-e", "while ((times)[0] < 0.3) { sqrt for 1..10000 }"],
}


@pytest.mark.parametrize("language", BUSY_SCRIPTS)
def test_an_interpreter_whose_frames_are_not_read_gets_a_note(profiler, language):
    name, *arguments = BUSY_SCRIPTS[language]
    said = profiler.launch(program(name), *arguments).stderr
    assert re.findall(r"(\w+)'s own frames are not read", said) == [language]


def test_an_interpreter_that_only_helps_for_a_moment_gets_no_note(hotline, workspace):
    native = workspace.compile("native/two_callers.c")
    moment = "$start = (times)[0]; do { sqrt for 1..10000 } until (times)[0] > $start + 0.015"
    script = f"perl -e '{moment}'; {native} 1"
    recording = hotline.launch("sh", "-c", script)
    assert recording.stacks.through("^Perl_runops_").total > 0
    assert "own frames" not in recording.stderr
