"""Ways of writing Numba code, each with one line that does all the work.

Usage: corpus.py SECONDS FAMILY [IDIOM...]. Compiles an idiom, prints "ready IDIOM" and waits for a
line. Then runs it for that much CPU time, prints "done" and waits again before the next.

A family is a file beside this one. Its IDIOMS maps each function to its arguments, and the line
that does the work ends in `# work`. The lines around it cost next to nothing, and are there to
catch time that slips. A sample lands just after a slow instruction, which may be on the next line,
so an idiom over scalars makes several slow calls on its line.
"""

import importlib
import sys
import time


def idioms_of(family, names=()):
    idioms = importlib.import_module(family).IDIOMS
    return [(function, arguments) for function, arguments in idioms.items()
            if not names or function.__name__ in names]


def pause(*words):
    print(*words, flush=True)
    sys.stdin.readline()


if __name__ == "__main__":
    seconds, family, *names = sys.argv[1:]
    for function, arguments in idioms_of(family, names):
        function(*arguments)
        pause("ready", function.__name__)
        end = time.process_time() + float(seconds)
        while time.process_time() < end:
            function(*arguments)
        pause("done")
