# cython: language_level=3, cdivision=True
"""Each kind of Cython function. `split` spends 75% on one line and 25% on the next.

A sample lands just after a slow instruction, so the innermost marked lines have two in a row.
"""

from cython.parallel cimport prange
from libc.stdio cimport FILE, fclose, fflush, fopen, fread, fwrite
from posix.unistd cimport fsync, read, write

cdef extern from "stdio.h":
    int fileno(FILE *stream)

ctypedef fused number:
    long
    double


cdef inline double damp(double x) noexcept nogil:
    return x / (1.0 + 1.0 / (1.0 + x))  # line: damp


cdef double kernel(long count) noexcept nogil:
    cdef double total = 0
    cdef long index
    for index in range(count):
        total = damp(total + index)  # line: calls damp
    return total


def split(long count):
    cdef double first = kernel(3 * count)  # line: heavy
    cdef double second = kernel(count)  # line: light
    return first + second


cdef number decay(number value, long count) noexcept:
    cdef long index
    for index in range(count):
        value = (value + count) / (1 + count / (value + index + 1))  # line: fused
    return value


def fused(long count):
    return decay[double](1.0, count) + decay[long](1, count)  # line: calls fused


def read_rows(long count):
    for _ in range(2):
        yield kernel(count)  # line: generator


def parallel(long count):
    cdef double total = 0
    cdef long index
    for index in prange(4, nogil=True, num_threads=2):
        total += kernel(count + index)  # line: prange
    return total


def recurse(long depth, long count):
    return recurse(depth - 1, count) if depth else kernel(count)  # line: recursion


cdef class Grid:
    cdef double step(self, long count):
        return kernel(count) + 1.0  # line: step

    cpdef double run(self, long count):
        return self.step(count) + 1.0  # line: run


def copy_file(bytes path, long blocks):
    """Writes a file and reads it back, through libc."""
    cdef char block[65536]
    cdef size_t size = 0
    cdef FILE *stream = fopen(path, b"wb")
    for _ in range(blocks):
        fwrite(block, 1, sizeof(block), stream)  # line: fwrite
    fflush(stream)
    fsync(fileno(stream))  # line: fsync
    fclose(stream)
    stream = fopen(path, b"rb")
    for _ in range(blocks):
        size += fread(block, 1, sizeof(block), stream)  # line: fread
    fclose(stream)
    return size


def rewrite_file(bytes path, long times):
    """Most disk file systems wait a moment when a file is cut short and written again."""
    cdef FILE *stream
    for _ in range(times):
        stream = fopen(path, b"w")  # line: fopen
        fwrite(b"one line", 1, 8, stream)
        fclose(stream)  # line: fclose


def relay(int source, int sink, size_t size):
    """Waits for a byte from one pipe, and then until another has taken `size` bytes."""
    cdef bytes data = bytes(size)
    cdef char byte
    cdef ssize_t moved = read(source, &byte, 1)  # line: slow read
    moved += write(sink, <char *>data, size)  # line: slow write
    return moved


AT_IMPORT = kernel(8_000_000)  # line: module
