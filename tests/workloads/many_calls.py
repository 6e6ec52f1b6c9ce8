"""Call-heavy Python. Writes the wall time that it took to the file `took`."""

import time


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


began = time.perf_counter()
fibonacci(35)
with open("took", "w") as file:
    file.write(str(time.perf_counter() - began))
