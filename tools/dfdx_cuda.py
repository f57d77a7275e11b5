#!/usr/bin/env python3
"""Gathers the CUDA sources of dfdx, whose IR is in the `clang` set.

Usage: dfdx_cuda.py OUT

OUT holds the kernel files and their headers, unmodified.
"""

import shutil
import sys
from pathlib import Path

from packages import dfdx


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for file in [*dfdx().rglob("*.cu"), *dfdx().rglob("*.cuh")]:
        shutil.copy(file, out)


if __name__ == "__main__":
    main()
