"""Sleeps for 1.5 s beside three threads that only wait, in the standard library's code."""

import threading
import time

never = threading.Event()
for _ in range(3):
    threading.Thread(target=never.wait, daemon=True).start()
time.sleep(1.5)
