"""short_lived_code.py SECONDS: compiles code, runs it for about that long, and frees it.

Prints the share of its CPU time in which the evaluated code ran, and that of the executed code.
"""

import random
import sys
from time import thread_time


def evaluate(count):
    code = compile(f"sum(i * 3 for i in range({count}))", "<evaluated>", "eval")
    start = thread_time()
    eval(code)
    return thread_time() - start


def execute(count):
    code = compile(f"for i in range({count}):\n    i * 3", "<executed>", "exec")
    start = thread_time()
    exec(code, {})
    return thread_time() - start


TRIAL = 50_000
usual_count = TRIAL * float(sys.argv[1]) / min(execute(TRIAL) for _ in range(3))
print("ready", flush=True)
input()
evaluated = executed = 0
began = thread_time()
while (used := thread_time() - began) < 1.2:
    # Rounds of one length could keep step with the samples.
    count = int(usual_count * random.uniform(0.5, 1.5))
    evaluated += evaluate(count)
    executed += execute(count)
print(evaluated / used, executed / used)
