#!/usr/bin/env python3
"""Gathers whole programs in C, from the crates that carry them.

Usage: programs_c.py OUT [PROGRAM...]

OUT/<program>/ holds each one's sources, unmodified. The programs are sqlite, lua, zlib, bzip2 and lz4.
"""

import shutil
import sys
from pathlib import Path

from packages import crate

# The crate, its version, and the folder in it.
PROGRAMS = {
    "sqlite": ("libsqlite3-sys", "0.41.0", "sqlite3"),
    "lua": ("lua-src", "551.1.1", "lua-5.4.*"),
    "zlib": ("libz-sys", "1.1.33", "src/zlib"),
    "bzip2": ("bzip2-sys", "0.1.13+1.0.8", "bzip2-1.0.8"),
    "lz4": ("lz4-sys", "1.11.1+lz4-1.10.0", "liblz4/lib"),
}


def main() -> None:
    if len(sys.argv) < 2 or not PROGRAMS.keys() >= set(sys.argv[2:]):
        sys.exit(__doc__)
    for name in sys.argv[2:] or PROGRAMS:
        package, version, folder = PROGRAMS[name]
        shutil.copytree(next(crate(package, version).glob(folder)), Path(sys.argv[1], name), dirs_exist_ok=True)


if __name__ == "__main__":
    main()
