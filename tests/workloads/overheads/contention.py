"""Four threads take turns with the GIL, while a fifth sleeps and the main one waits for them."""

import threading
import time

finished = threading.Event()
start_together = threading.Barrier(4)


def compute():
    start_together.wait()
    stop = time.process_time() + 0.6
    while time.process_time() < stop:
        for _ in range(20_000):  # line: compute
            pass


def idle():
    finished.wait()  # line: idle


sleeper = threading.Thread(target=idle)
sleeper.start()
workers = [threading.Thread(target=compute) for _ in range(4)]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
finished.set()
