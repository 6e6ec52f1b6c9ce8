"""Runs inside gdb: at each SIGPROF, sets our walk of the stopped thread beside gdb's backtrace.

The environment names the probe (WALKER) and the number of stops (POINTS). Writes verdicts.json.
"""

import collections
import json
import os
import re
import subprocess

import gdb

REGISTERS = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip".split()


def our_walk(walker):
    frame = gdb.newest_frame()
    print(*(int(frame.read_register(name)) % 2**64 for name in REGISTERS),
          file=walker.stdin, flush=True)
    end, *callers = walker.stdout.readline().split()
    return end == "whole", [int(address) for address in callers]


def backtrace():
    """The return addresses. Inlined and tail calls leave none, and a null one ends a stack."""
    frames = [gdb.newest_frame()]
    while older := frames[-1].older():
        frames.append(older)
    real = [frame.pc() for frame in frames
            if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME)]
    return [address for address in real[1:] if address]


def return_for_real():
    """Runs the thread until its function has returned. False if that cannot be seen to happen."""
    try:
        listing = gdb.execute("disassemble", to_string=True)
    except gdb.error:
        return False
    returns = [int(address, 16) for address in re.findall(r"(0x\w+) <\+\d+>:\s+ret", listing)]
    for address in returns:
        gdb.execute(f"break *{address} thread {gdb.selected_thread().num}")
    for _ in range(50):  # Alarms go on coming meanwhile.
        if gdb.newest_frame().pc() in returns:
            break
        gdb.execute("continue")
    gdb.execute("delete")
    has_returned = gdb.newest_frame().pc() in returns
    while gdb.newest_frame().pc() in returns:
        gdb.execute("stepi")
    return has_returned


def judge(whole, ours):
    def agrees(truth):
        return ours == (truth if whole else truth[:len(ours)])

    theirs = backtrace()
    if agrees(theirs):
        return "same" if whole else "incomplete"
    story = f"{whole} {list(map(hex, ours))}\n{gdb.execute('backtrace', to_string=True)}"
    # Without CFI gdb guesses, so the program itself has to show where the function returns to.
    if return_for_real() and agrees([gdb.newest_frame().pc(), *backtrace()]):
        return "right where gdb is wrong" if whole else "incomplete"
    return f"wrong: {story}"


def main():
    gdb.execute("handle all nostop noprint pass", to_string=True)
    gdb.execute("handle SIGPROF stop nopass")
    gdb.execute("set backtrace past-main on")
    gdb.execute("set backtrace past-entry on")
    gdb.execute("run")
    walker = subprocess.Popen([os.environ["WALKER"], str(gdb.selected_inferior().pid)],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    verdicts = collections.Counter()
    for _ in range(int(os.environ["POINTS"])):
        verdicts[judge(*our_walk(walker))] += 1
        gdb.execute("continue")
    walker.communicate()
    with open("verdicts.json", "w") as file:
        json.dump(verdicts, file)


main()
