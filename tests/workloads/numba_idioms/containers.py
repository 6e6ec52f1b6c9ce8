"""Typed lists and dictionaries, sets, strings and classes."""

import numpy as np
from numba import float64, njit, typed
from numba.experimental import jitclass

from inputs import ANGLES, INDICES, VALUES


@njit
def table_of(keys):
    table = dict()
    for key in keys:
        table[key] = 1.0
    return table


@njit
def dictionary_lookup(table, keys):
    total = 0.0
    for key in keys:
        total += table[key] + table.get(key + 1, 0.0) + (2 * key in table) + (-key in table)  # work
    return total


@njit
def dictionary_update(table, keys):
    for key in keys:
        table[key] = table.pop(key) * table.get(key + 1, 1.0) * table.get(-key, 1.0)  # work
    return len(table)


@njit
def typed_list(items, values):
    size = len(items)
    largest = max(items) + items.count(values[0])  # work
    return largest / size


@njit
def list_of_arrays(rows):
    total = 0.0
    for row in rows:
        total += np.sin(row).sum()  # work
    return total


@njit
def comprehension(angles):
    shift = angles[0]
    sines = [np.sin(x + shift) for x in angles]  # work
    return sines[-1]


@njit
def set_of_keys(keys):
    first = keys[0]
    count = len(set(keys))  # work
    return count + first


@njit
def strings(text):
    size = len(text)
    words = len(text.upper().split(" "))  # work
    return words / size


@jitclass([("phase", float64)])
class Oscillator:
    def __init__(self):
        self.phase = 0.0

    def advance(self, angle):
        self.phase += np.sin(angle) + np.cos(2 * angle) + np.fmod(angle, 1e50)


@njit
def method(angles):
    oscillator = Oscillator()
    for angle in angles:
        oscillator.advance(angle)  # work
    return oscillator.phase


IDIOMS = {
    dictionary_lookup: [table_of(ANGLES), ANGLES],  # Hashing a float outweighs the loop.
    dictionary_update: [table_of(INDICES), INDICES],
    typed_list: [typed.List(VALUES), VALUES],
    list_of_arrays: [typed.List(ANGLES.reshape(20, -1))],
    comprehension: [ANGLES],
    set_of_keys: [INDICES],
    strings: ["a few short words " * 50_000],
    method: [ANGLES],
}
