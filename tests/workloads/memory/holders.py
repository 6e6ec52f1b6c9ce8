"""Holds memory in several ways, and prints the MB that each marked line has at the peak."""

import ctypes
import json
import sys
import time

import numpy as np

MB = 1_000_000
M_MMAP_THRESHOLD = -3


def resident():
    with open("/proc/self/statm") as counts:
        return int(counts.read().split()[1]) * 4096 / MB


def map_each_array():
    """In the heap they would share huge pages, and chance would decide who touches each first."""
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 128 << 10)


def with_numpy():
    for _ in range(5):
        np.ones(150 * MB // 8).sum()  # line: temporary
    first = np.ones(300 * MB // 8)  # line: first
    second = np.full(100 * MB // 8, 2.0)  # line: second
    reserved = np.zeros(800 * MB // 8)  # line: reserved
    reserved[:120 * MB // 8] = 1  # line: filled
    reserved.sum()  # line: only read
    with open("/dev/zero", "rb") as source:
        data = source.read(200 * MB)  # line: read
    before = resident()
    words = [str(number) * 8 for number in range(1_500_000)]  # line: objects
    objects = resident() - before
    map_each_array()
    large, small = [], []
    for _ in range(300):
        large.append(first[:600_000 // 8] * 2)  # line: large turns
        small.append(first[:200_000 // 8] + 2)  # line: small turns
    for _ in range(100):
        large.append(first[:1_900_000 // 8] * 2)  # line: nearly 2 MB
        small.append(first[:MB // 8] + 2)  # line: 1 MB
    for _ in range(300):
        (first[:2 * MB // 8] * 2).sum()  # line: freed in each turn
        small.append(first[:500_000 // 8] + 2)  # line: kept in each turn
    for _ in range(15):
        large.append(first[:12 * MB // 8] * 2)  # line: 12 MB
        small.append(first[:8 * MB // 8] + 2)  # line: 8 MB
    return (first, second, reserved, data, words, large, small), {
        "temporary": 0, "first": 300, "second": 100, "reserved": 0, "filled": 120, "only read": 0,
        "read": 200, "objects": objects, "large turns": 180, "small turns": 60,
        "nearly 2 MB": 190, "1 MB": 100, "freed in each turn": 0, "kept in each turn": 150,
        "12 MB": 180, "8 MB": 120}


def amid_temporaries():
    map_each_array()
    source, kept = np.ones(MB), []
    for _ in range(300):
        (source[:2 * MB // 8] * 2).sum()  # line: freed before a small array
        kept.append(source[:500_000 // 8] + 2)  # line: small array
    for _ in range(50):
        (source[:3 * MB // 8] / 2).sum()  # line: freed before a large array
        kept.append(source[:6 * MB // 8] - 2)  # line: large array
    return (source, kept), {"freed before a small array": 0, "small array": 150,
                            "freed before a large array": 0, "large array": 300}


def with_numba():
    import numba

    @numba.njit
    def arrays(count):
        total = 0.0
        for _ in range(5):
            total += np.ones(count * 150).sum()  # line: compiled temporary
        first = np.ones(count * 300)  # line: compiled first
        reserved = np.empty(count * 800)  # line: compiled reserved
        for i in range(count * 120):
            reserved[i] = total  # line: compiled filled
        pieces = [np.ones(125) for _ in range(count * 8 // 10)]  # line: compiled objects
        return first, reserved, pieces[0], numba.typed.List(pieces)

    @numba.njit(parallel=True)
    def fill(values):
        for i in numba.prange(values.size):
            values[i] = i  # line: parallel

    arrays(10), fill(np.empty(10))
    before = resident()
    kept = arrays(MB // 8)
    objects = resident() - before - 420
    shared = np.empty(200 * MB // 8)
    fill(shared)
    return (kept, shared), {
        "compiled temporary": 0, "compiled first": 300, "compiled reserved": 0,
        "compiled filled": 120, "compiled objects": objects, "parallel": 200}


ways = {"numpy": with_numpy, "numba": with_numba, "temporaries": amid_temporaries}
kept, truth = ways[sys.argv[1]]()
time.sleep(1)
print(json.dumps({"resident": resident(), "lines": truth}))
