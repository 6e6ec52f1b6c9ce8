"""Four threads take turns with the GIL, while a fifth sleeps and the main one waits for them."""

import threading
import time

finished = threading.Event()
arrivals = []


def compute():
    # The GIL is not fair. Two threads can keep the others from ever leaving a Barrier.
    arrivals.append(time.process_time())
    while len(arrivals) < 4:
        time.sleep(0)
    while time.process_time() < arrivals[-1] + 0.6:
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
