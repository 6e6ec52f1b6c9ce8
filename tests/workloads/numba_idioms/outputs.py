"""Usage: outputs.py FOLDER FAMILY [IDIOM...]. Runs each idiom once, and prints a digest of all it
computed. Each object file that Numba has made is left in the folder.
"""

import hashlib
import itertools
import sys
from pathlib import Path

import numpy as np
from numba.core import codegen

from corpus import idioms_of


def keep_objects(folder):
    numbers = itertools.count()
    numbas_hook = codegen.JITCodeLibrary._object_compiled_hook

    def keep(module, contents):
        (folder / f"{next(numbers):04}.o").write_bytes(contents)
        numbas_hook(module, contents)

    folder.mkdir()
    codegen.JITCodeLibrary._object_compiled_hook = staticmethod(keep)


if __name__ == "__main__":
    folder, family, *names = sys.argv[1:]
    keep_objects(Path(folder))
    for function, arguments in idioms_of(family, names):
        result = function(*arguments)
        arrays = [np.asarray(result), *(each for each in arguments if isinstance(each, np.ndarray))]
        digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays))
        print(function.__name__, digest.hexdigest())
