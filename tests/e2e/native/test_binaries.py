"""Names and lines, however a binary was compiled, linked, stripped or replaced."""

import os
import re
import struct
from pathlib import Path

import pytest

from harness import ORDINARY_USER, need_root, program
from harness.marked_lines import line_number


def frame(name, source, mark):
    """The text of a frame at the line of a workload that is marked "line: MARK"."""
    number = line_number(source, f"line: {mark}$")
    return f"{name} ({Path(source).name}:{number})"


WITH_LINES = ";".join(frame(name, "native/inlined.cpp", mark) for name, mark in [
    ("main", "main"),
    ("physics::Grid<double>::solve", "solve"),
    ("physics::Grid<double>::solve::{lambda}::operator()", "lambda"),
    ("physics::Grid<double>::sweep", "sweep"),
    ("physics::relax", "relax"),
])
WITHOUT_LINES = "main (inlined);physics::Grid<double>::solve (inlined)"
WITHOUT_NAMES = re.compile(r";\[inlined\+0x\w+\];\[inlined\+0x\w+\]$")


def hottest(recording):
    """The stack of the hot loop, which must be whole."""
    frames, count = max(recording.stacks.counts, key=lambda item: item[1])
    assert count > 0.7 * recording.stacks.total and "[truncated]" not in frames, recording.stacks
    return ";".join(frames)


def build(hotline, *flags):
    return hotline.workspace.compile("native/inlined.cpp", flags=["-O2", "-g", *flags])


def build_split(hotline, compiler, version):
    """With -gsplit-dwarf, and after another unit, so that its addresses do not start at 0."""
    for source in ("native/library.c", "native/inlined.cpp"):
        hotline.workspace.compile(
            source, compiler=compiler, output=f"{Path(source).stem}.o",
            flags=["-c", "-O2", "-g", f"-gdwarf-{version}", "-gsplit-dwarf", "-DWORK=unused"])
    hotline.workspace.run("g++", "library.o", "inlined.o", "-o", "inlined")
    return hotline.workspace / "inlined"


def split(hotline, binary):
    """Moves the debug info and the symbols of `binary` into a file that it links to."""
    hotline.workspace.run("objcopy", "--only-keep-debug", binary, f"{binary}.debug")
    hotline.workspace.run("objcopy", "--strip-all", f"--add-gnu-debuglink={binary}.debug", binary)
    return Path(f"{binary}.debug")


@pytest.mark.parametrize("position", ["-pie", "-no-pie"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_every_linker_gives_the_same_names(hotline, linker, position):
    program(f"ld.{linker}")
    binary = build(hotline, f"-fuse-ld={linker}", position)
    assert hottest(hotline.launch(binary)).endswith(WITH_LINES)


@pytest.mark.parametrize("flag", ["-static", "-gdwarf-4", "-flto", "-gz=zlib", "-gz=zlib-gnu",
                                  "-Wl,--compress-debug-sections=zstd",
                                  "-fno-asynchronous-unwind-tables -fno-exceptions"])
def test_every_way_to_build_gives_the_same_names(hotline, flag):
    assert hottest(hotline.launch(build(hotline, *flag.split()))).endswith(WITH_LINES)


def test_an_unknown_codec_costs_only_the_lines(hotline):
    binary = Path(build(hotline, "-gz=zlib"))
    sections = hotline.workspace.run("readelf", "-SW", binary)
    with binary.open("r+b") as file:
        file.seek(int(re.search(r"\.debug_info +PROGBITS +\w+ (\w+)", sections)[1], 16))
        file.write(struct.pack("<I", 99))
    recording = hotline.launch(binary)
    assert hottest(recording).endswith(WITHOUT_LINES)
    assert "unknown codec 99" in recording.stderr


def test_a_stripped_binary_has_whole_stacks_and_one_frame_for_each_function(hotline):
    recording = hotline.launch(build(hotline, "-s"))
    assert WITHOUT_NAMES.search(hottest(recording))
    # Only the C library's start-up and exit code, such as _init and _fini, has no unwind tables.
    unknown = recording.stacks.through(r"^\[unknown\] \(inlined")
    assert unknown.total == unknown.through("^(_dl_fini|call_init) ").total <= 2, unknown


@pytest.mark.parametrize("flags", [[], ["-s", "-rdynamic"], ["-s"]], ids=" ".join)
def test_a_cold_part_is_one_frame_with_its_function(hotline, flags):
    binary = hotline.workspace.compile("native/cold_part.c", flags=["-O2"])
    assert "mostly_fast.cold" in hotline.workspace.run("nm", binary)
    binary = hotline.workspace.compile("native/cold_part.c", flags=["-O2", *flags])
    leaf = hottest(hotline.launch(binary)).rpartition(";")[2]
    assert re.match(r"\[cold_part\+0x" if flags == ["-s"] else "mostly_fast ", leaf)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_info_is_found_by_debuglink(hotline, build_id):
    binary = build(hotline, f"-Wl,--build-id={build_id}")
    debug = split(hotline, binary)
    (debug.parent / ".debug").mkdir()
    debug.rename(debug.parent / ".debug" / debug.name)
    assert hottest(hotline.launch(binary)).endswith(WITH_LINES)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_info_of_another_build_is_refused(hotline, build_id):
    other = split(hotline, build(hotline, f"-Wl,--build-id={build_id}", "-O1")).read_bytes()
    binary = build(hotline, f"-Wl,--build-id={build_id}")
    split(hotline, binary).write_bytes(other)
    recording = hotline.launch(binary)
    assert WITHOUT_NAMES.search(hottest(recording))
    assert "inlined.debug is from another build" in recording.stderr


def test_debug_info_is_found_by_build_id_in_the_targets_own_root(hotline):
    need_root()
    binary = build(hotline, "-static", "-Wl,--build-id=0xabcdef0123")
    folder = hotline.workspace / "usr/lib/debug/.build-id/ab"
    folder.mkdir(parents=True)
    split(hotline, binary).rename(folder / "cdef0123.debug")
    recording = hotline.launch(program("chroot"), ".", "/inlined")
    assert re.search(r"physics::relax \(.*inlined.cpp:\d+\)$", hottest(recording))


def test_debug_info_that_dwz_has_shared_out(hotline):
    binary = build(hotline)
    twin = hotline.workspace.compile("native/inlined.cpp", output="twin")
    hotline.workspace.run(program("dwz"), "-m", "common.debug", binary, twin)
    assert hottest(hotline.launch(binary)).endswith(WITH_LINES)


def test_symbols_in_gnu_debugdata(hotline):
    """As RHEL's packages are made."""
    binary = build(hotline)
    run = hotline.workspace.run
    run("objcopy", "--only-keep-debug", binary, "symbols")
    run("objcopy", "--strip-debug", "symbols")
    run(program("xz"), "symbols")
    run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=symbols.xz", binary)
    assert hottest(hotline.launch(binary)).endswith(WITHOUT_LINES)

    stream = hotline.workspace / "symbols.xz"
    stream.write_bytes(stream.read_bytes()[:-40])
    run("objcopy", "--update-section", ".gnu_debugdata=symbols.xz", binary)
    recording = hotline.launch(binary)
    assert WITHOUT_NAMES.search(hottest(recording))
    assert ".gnu_debugdata is damaged" in recording.stderr


@pytest.mark.parametrize("compiler, version, packager", [
    ("gcc", 4, None), ("gcc", 5, None), ("clang-14", 4, None), ("clang-14", 5, None),
    ("gcc", 4, "dwp"), ("clang-14", 5, "llvm-dwp-14")])
def test_split_dwarf_has_inlined_frames(hotline, compiler, version, packager):
    binary = build_split(hotline, compiler, version)
    if packager:
        hotline.workspace.run(program(packager), "library.dwo", "inlined.dwo", "-o", "inlined.dwp")
        (hotline.workspace / "inlined.dwo").unlink()
    stack = hottest(hotline.launch(binary))
    places = re.compile(r"\(inlined.cpp:\d+\)")
    assert places.findall(stack) == places.findall(WITH_LINES)
    assert stack.endswith(WITH_LINES.partition("::operator()")[2])


def test_split_dwarf_of_another_build_is_refused(hotline):
    binary = build_split(hotline, "gcc", 5)
    (hotline.workspace / "library.dwo").replace(hotline.workspace / "inlined.dwo")
    recording = hotline.launch(binary)
    without_inlined_calls = frame("physics::Grid<double>::solve", "native/inlined.cpp", "relax")
    assert hottest(recording).endswith(without_inlined_calls)
    assert "inlined.dwo is missing, or is from another build" in recording.stderr


def build_library(hotline, function, *flags, output="libwork.so"):
    flags = ["-O2", "-shared", "-fPIC", f"-DWORK={function}", *flags]
    return hotline.workspace.compile("native/library.c", output=output, flags=flags)


def build_library_user(hotline):
    return hotline.workspace.compile("native/library_user.c",
                                     flags=["-L.", "-lwork", "-Wl,-rpath,$ORIGIN"])


def test_a_library_with_two_executable_segments(hotline):
    library = build_library(hotline, "far_work", "-Wl,--section-start=far_code=0x900000")
    assert hotline.workspace.run("readelf", "-lW", library).count(" R E ") == 2
    assert hottest(hotline.launch(build_library_user(hotline))).endswith(
        "main (library_user);enter_library (libwork.so);far_work (libwork.so)")


@pytest.mark.parametrize("user", ["root", "ordinary"])
@pytest.mark.parametrize("moment", ["before attaching", "while recording"])
@pytest.mark.parametrize("fate", ["replaced", "deleted"])
def test_a_library_that_goes_while_in_use_never_has_the_new_names(hotline, fate, moment, user):
    need_root()
    library = build_library(hotline, "old_work")
    newer = build_library(hotline, "new_work", output="newer.so")
    binary = build_library_user(hotline)
    if user == "ordinary":
        hotline.become(ORDINARY_USER)

    def remove():
        return os.replace(newer, library) if fate == "replaced" else os.remove(library)

    target = hotline.start(binary, "wait")
    if moment == "before attaching":
        remove()
    recorder = hotline.begin_attach(target.pid)
    if moment == "while recording":
        remove()
    target.go()
    recording = hotline.end_attach(recorder)

    recording.stacks.assert_absent("new_work", beside="^enter_library ")
    if user == "ordinary" and moment == "before attaching":
        # From the target's memory, which has only the exported names.
        whole = r";main \(library_user\);enter_library \(libwork.so\);\[libwork.so\+0x\w+]$"
        assert re.search(whole, hottest(recording))
        assert "deleted or replaced" in recording.stderr
    else:
        assert hottest(recording).endswith("old_work (libwork.so)")


def test_fortran_has_module_procedures_and_lines(hotline):
    binary = hotline.workspace.compile(
        "native/heat.f90",
        flags=["-O2", "-g", "-fno-inline-functions", "-fno-optimize-sibling-calls"])
    stacks = hotline.launch(binary).stacks

    def at(name):
        return f"^{re.escape(frame(f'heat::{name}', 'native/heat.f90', name))}$"

    stacks.assert_split({(r"^simulate \(heat.f90:", at("fine"), at("sweep")): 75,
                         (r"^simulate \(heat.f90:", at("coarse"), at("sweep")): 25})
    assert stacks.share(at("sweep"), at("blend")) > 10
