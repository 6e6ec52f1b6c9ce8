"""Pure Python: two lines call one function for 75% and 25% of the time."""

import sys
from time import thread_time


def work(seconds):
    end = thread_time() + seconds
    while thread_time() < end:
        total = 0
        for number in range(20000):
            total += number * number


def main():
    for _ in range(10):
        work(0.15)  # heavy
        work(0.05)  # light


if "--attach" in sys.argv:
    print("ready", flush=True)
    input()
main()
