"""`heavy` and `light` call `work` 3:1, until it is killed. It compiles little, for emulators."""

from numba import njit


@njit
def work(steps):
    state = 1
    for _ in range(steps):
        state = (state * state + 12345) ^ (state >> 7)
    return state


@njit
def heavy(steps):
    return work(3 * steps)


@njit
def light(steps):
    return work(steps)


def main(steps):
    heavy(steps)
    light(steps)


main(1)
print("ready", flush=True)
while True:
    main(300_000)
