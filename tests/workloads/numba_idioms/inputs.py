"""The idioms' arguments. A call takes milliseconds, so that Python's part in it does not show."""

import numpy as np

_random = np.random.default_rng(1)

VALUES = _random.uniform(0.1, 2.0, 2_000_000)
MATRIX = VALUES.reshape(2000, 1000)
# The sine or the remainder of a huge angle takes many times as long as the loop around it.
ANGLES = VALUES[:50_000] * 1e200
ANGLE_MATRIX = ANGLES.reshape(50, -1)
INDICES = _random.integers(0, VALUES.size, 200_000)
