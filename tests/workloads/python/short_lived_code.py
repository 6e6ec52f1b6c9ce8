"""Code that is compiled, runs for a tenth of a millisecond, and is freed."""

from time import thread_time


def evaluate(number):
    eval(compile(f"sum(i * {number} for i in range(3000))", "<evaluated>", "eval"))


def execute(number):
    exec(compile(f"for i in range(3000):\n    i * {number}", "<executed>", "exec"), {})


number = 0
while thread_time() < 1.5:
    number += 1
    evaluate(number)
    execute(number)
