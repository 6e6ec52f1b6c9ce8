"""`hotline top` in a real terminal."""

import re
import time

import pytest

from harness.terminal import Terminal

MOST = r"(?:[89]\d|100)\.\d%"


@pytest.fixture
def target(hotline, workspace):
    return hotline.start(workspace.compile("native/two_phases.c"))


@pytest.fixture
def top(hotline, workspace, target):
    terminal = Terminal(workspace, [hotline.binary, "top", "-p", target.pid, "--window", 2])
    try:
        terminal.await_screen(rf"FUNCTION\n +{MOST} +{MOST}  .*\(libc\.so\.6\)")
        yield terminal
    finally:
        terminal.tmux("kill-server")


def test_keys_change_the_table(top):
    top.await_screen(rf"Callers of .*libc.*\n +{MOST}  clear \(two_phases.c:\d+\)  memset\(buffer")
    top.press("m")
    top.await_screen(rf"only my code\n.*\n +{MOST} +{MOST}  clear \(two_phases.c\)", without="libc")
    top.press("l")
    top.await_screen(rf"LINE\n +{MOST} +{MOST}  clear \(two_phases.c:\d+\)")
    top.press("p", "l", "s")
    rows = re.findall(r"^.{8} *([\d.]+)%  (\S+)", top.await_screen(r"\[TOTAL\]  FUNCTION"), re.M)
    totals = [float(total) for total, _ in rows]
    assert len(rows) >= 3 and totals == sorted(totals, reverse=True)
    top.press("Down", "Down")
    top.await_screen(f"Callers of {re.escape(rows[2][1])}")

    top.tmux("resize-window", "-x", "24", "-y", "6")
    top.await_screen(r"\APAUSED.*\n.*TOTAL.*\n(.*\n){3}s sort")
    top.tmux("resize-window", "-x", "110", "-y", "30")
    top.await_screen(r"Callers of[\s\S]*q quit")
    top.press("q")
    screen = top.await_screen(r"status 0\n[\s\S]*icanon")
    assert " icanon" in screen and " echo " in screen


def test_pause_holds_the_table_and_old_samples_leave_it(top, target):
    top.press("p")
    paused = top.await_screen("PAUSED")
    target.go()
    time.sleep(2.5)
    assert top.screen() == paused
    top.press("p")
    top.await_screen(rf"{MOST}  second_phase", without="first_phase")

    target.go()
    top.await_screen(r"the target has ended[\s\S]*second_phase[\s\S]*status 0")


@pytest.mark.limit
@pytest.mark.parametrize("words, status, message", [
    ([], 2, "add -p PID"),
    (["-p", "{}", "--window", "0"], 2, "from 1 to 300 seconds"),
    (["-p", "{}", "--window", "301"], 2, "from 1 to 300 seconds"),
    (["-p", "{}"], 1, "needs a terminal"),
])
def test_refusals(hotline, target, words, status, message):
    words = [word.format(target.pid) for word in words]
    assert message in hotline.run("top", *words, status=status).stderr
