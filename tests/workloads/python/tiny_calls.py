"""Two functions with a helper each, in calls that are shorter than any read from outside."""

from time import thread_time


def left_helper(x):
    return x * x + x * 3 + x % 7


def right_helper(x):
    return x * x + x * 5 + x % 9


def left(x):
    return left_helper(x) + 1


def right(x):
    return right_helper(x) + 1


while thread_time() < 1.5:
    for number in range(20000):
        left(number)
        right(number)
