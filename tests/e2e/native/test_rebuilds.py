"""A binary that is rebuilt or replaced never lends its names to the code of another build."""

import os
import re
import shutil

import pytest

from harness import DEBIAN_PYTHON, ORDINARY_USER
from harness.daemon import wait_until


def build_twins(workspace, *flags):
    """Two builds without a build id, which differ in nothing but one name."""
    for twin in "ab":
        workspace.compile("native/library.c", output=f"{twin}.so",
                          flags=["-O2", "-Wl,--build-id=none", f"-DWORK=work_{twin}", *flags])


@pytest.mark.parametrize("renewal", ["unlink", "overwrite"])
@pytest.mark.parametrize("turn", [0.001, pytest.param(0.03, marks=pytest.mark.full), 0.25])
def test_builds_that_take_turns_at_one_path(user, renewal, turn):
    build_twins(user.workspace, "-shared", "-fPIC", f"-DSECONDS={turn}")
    program = user.workspace.compile("native/rebuilds.c")
    recording = user.launch(program, renewal, 0.5)
    stacks = recording.stacks

    wrong = stacks.through("^run_a ", "^work_b").total + stacks.through("^run_b ", "^work_a").total
    right = stacks.through("^run_a ", "^work_a").total + stacks.through("^run_b ", "^work_b").total
    inside = stacks.through(r"generated\.so").total
    print(f"{inside} samples in the library: {right} right, {wrong} wrong")
    assert inside > 100 and wrong == 0, stacks
    assert stacks.through("^work_").total == right, stacks
    if turn == 0.25:
        assert right > 0.8 * inside, stacks
        assert re.search("generated.so was (rebuilt|deleted|overwritten)", recording.stderr)


@pytest.mark.parametrize("renew", ["rm -f cur; cp", "cp"])
def test_a_program_that_is_rebuilt_and_run_under_the_daemon(node, renew):
    sources = "native/library.c", "native/library_user.c"
    for twin in "ab":
        node.workspace.compile(*sources, output=twin, flags=[
            "-O2", "-Wl,--build-id=none", f"-DWORK=work_{twin}", "-DSECONDS=0.005"])
        node.workspace.compile(*sources, output=f"long_{twin}", flags=[
            "-O2", "-Wl,--build-id=none", f"-DWORK=work_{twin}", "-DSECONDS=0.3"])
    os.chown(node.workspace.path, ORDINARY_USER, ORDINARY_USER)
    # A process is named after the link that it was run by, which tells the builds apart.
    for twin in "ab":
        (node.workspace / f"run_{twin}").symlink_to("cur")
    script = (f"run() {{ {renew} $1$2 cur; ./run_$2; }}; read; "
              "for i in $(seq 30); do run '' a; run '' b; done; run long_ a; run long_ b; "
              "echo done; read")
    shell = node.spawn("bash", "-c", f"echo ready; {script}", user=ORDINARY_USER)
    assert shell.stdout.readline() == "ready\n"
    node.start_daemon("--pid", shell.inner_pid, "--frequency", 999, "--window", 3600)
    wait_until(lambda: shell.inner_pid in node.profiled(), "the shell")
    print(file=shell.stdin, flush=True)
    assert shell.stdout.readline() == "done\n"

    stacks = node.flushed()
    for own, other in ("ab", "ba"):
        stacks.assert_never(f"^run_{own}", f"^work_{other}")
        assert stacks.through(f"^run_{own}", "^main", f"^work_{own}").total > 150, stacks


def test_python_whose_library_was_replaced_before_the_attach(user):
    workspace = user.workspace
    include, library = workspace.run(DEBIAN_PYTHON, "-c", """if True:
        from sysconfig import get_config_var as get
        print(get("INCLUDEPY"), get("LIBDIR") + "/" + get("INSTSONAME"))""").split()
    copy = shutil.copy(library, workspace.path)
    host = workspace.compile("python/host.c",
                             flags=["-O2", f"-I{include}", copy, "-Wl,-rpath,$ORIGIN"])
    target = user.start(host, workspace.copy("python/split.py"), "--attach")
    os.replace(shutil.copy(host, workspace / "another"), copy)
    attached = user.begin_attach(target.pid)
    target.go()
    stacks = user.end_attach(attached).stacks

    assert stacks.share("^run_script ", "^<module> ", r"^main \(split.py:\d+",
                        r"^work \(split.py:\d+") > 90, stacks
    lines = (workspace / "split.py").read_text().splitlines()
    first, second = (rf"^main \(split.py:{number}\)" for number, line in enumerate(lines, 1)
                     if re.match(r" +work\(", line))
    stacks.assert_split({first: 75, second: 25})
