"""Spends 0.15 s in each of the copies of model.py that its arguments name."""

import os
import runpy
import sys

for path in sys.argv[1:]:
    runpy.run_path(os.path.abspath(path))["spin"](0.15)
