"""Logs every distinct Python call of a process, by sys.setprofile, to ACCURACY_CALLS.

Python imports this at start-up when its folder is on PYTHONPATH. Each call is written as soon as it
is first seen, so those of a forked child or an interpreter that is shutting down are kept too.
A line of the log is a tuple: the callee, its flags, the caller, and the caller's line. The caller
is None at a thread's root, and "collector" for what the garbage collector calls.
"""

import gc
import os
import sys
import threading

log = os.open(os.environ["ACCURACY_CALLS"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
# Code objects go by id, which is much faster to hash. They are kept, so that no id is used again.
seen = {}
interrupted = None  # The frame under which the collector is running.


def describe(code):
    return code.co_filename, code.co_name, code.co_firstlineno


def log_stack(frame, write=os.write):
    """All of it, since its outer calls may have begun before this thread was traced."""
    while frame is not None:
        caller = frame.f_back
        if caller is None:
            site = None, 0
        elif caller is interrupted:
            site = "collector", 0
        else:
            site = describe(caller.f_code), caller.f_lineno or 0
        call = describe(frame.f_code), frame.f_code.co_flags, *site
        if call not in seen:
            seen[call] = None
            write(log, f"{call!r}\n".encode())
        frame = caller


def on_event(frame, event, _argument):
    if event != "call":
        return
    caller = frame.f_back
    if caller is None or caller is interrupted:
        log_stack(frame)
        return
    key = id(frame.f_code), id(caller.f_code), caller.f_lasti
    if key not in seen:
        seen[key] = frame.f_code, caller.f_code
        log_stack(frame)


def on_collection(phase, _details, get_frame=sys._getframe):
    global interrupted
    interrupted = get_frame().f_back if phase == "start" else None


gc.callbacks.append(on_collection)
threading.setprofile(on_event)
sys.setprofile(on_event)
