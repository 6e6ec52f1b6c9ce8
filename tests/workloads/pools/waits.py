"""Two lines hand work to other threads or processes and wait for it. The argument says how."""

import multiprocessing
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(10_000))


def first_task(seconds):
    burn(seconds)


def second_task(seconds):
    burn(seconds)


def in_another_program(task, seconds):
    subprocess.run(["sh", "-c", f"'{sys.executable}' waits.py {task.__name__} {sum(seconds)}; :"])
    return []


def polled(task, seconds):
    thread = threading.Thread(target=task, args=[sum(seconds)])
    thread.start()
    while thread.is_alive():
        thread.join(0.002)
    return []


def make_map(how):
    if how == "threads":
        return ThreadPoolExecutor(2).map
    if how == "fork":
        return multiprocessing.get_context("fork").Pool(2).map
    if how in ("spawn", "forkserver"):
        return ProcessPoolExecutor(2, multiprocessing.get_context(how)).map
    return {"command": in_another_program, "polling": polled}[how]


def main(how):
    parallel_map = make_map(how)  # line: make
    list(parallel_map(first_task, [0.1] * 8))  # line: first
    list(parallel_map(second_task, [0.1] * 6))  # line: second


def beside_a_background_thread():
    threading.Thread(target=first_task, args=[1000], daemon=True).start()
    burn(0.5)  # line: computes
    before = time.process_time()
    while time.process_time() < before + 0.5:
        time.sleep(0.05)  # line: sleeps


if __name__ == "__main__":
    if sys.argv[1].endswith("_task"):
        globals()[sys.argv[1]](float(sys.argv[2]))
    elif sys.argv[1] == "background":
        beside_a_background_thread()
    else:
        main(sys.argv[1])
