"""A plain Numba program. With `--bug`, its kernel reads past the end of an array."""

import sys

import numpy as np
from numba import cuda


@cuda.jit
def shift(source, target):
    i = cuda.grid(1)
    target[i] = source[i + 1]


source, target = np.arange(32.0 if "--bug" in sys.argv else 33.0), cuda.device_array(32)
shift[1, 32](cuda.to_device(source), target)
print(target.copy_to_host().sum())
