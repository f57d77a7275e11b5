#!/usr/bin/env python3
"""Gathers the CUDA sources of candle, whose IR is in the `clang` set.

Usage: candle_cuda.py OUT

OUT holds the kernel files and their headers, unmodified.
"""

import shutil
import sys
from pathlib import Path

from packages import candle


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    shutil.copytree(candle(), Path(sys.argv[1]), dirs_exist_ok=True)


if __name__ == "__main__":
    main()
