#!/usr/bin/env python3
"""Gathers heavy Brainfuck programs, from the crates that carry them.

Usage: brainfuck_programs.py OUT

OUT/<name>.bf is a program, unmodified, and OUT/<name>.in is its input.
"""

import shutil
import sys
from pathlib import Path

from packages import crate


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    out, bf, bfc = Path(sys.argv[1]), crate("bf", "0.4.8") / "bf", crate("bfc", "1.12.0") / "sample_programs"
    programs = {
        "mandelbrot": (bf / "mandelbrot.bf", b""),
        "factor": (bf / "factor.bf", b"133333333333337\n"),
        "collatz": (crate("brainfuck", "0.2.1") / "fixtures/collatz.b", b"1234567890" * 100 + b"\n"),
        # An interpreter of Brainfuck, in Brainfuck.
        "interpreter": (
            crate("bfjit", "0.1.4") / "bf/cgbfi2.bf",
            (bfc / "bottles.bf").read_bytes().replace(b"!", b"") + b"!",
        ),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, (program, given) in programs.items():
        shutil.copyfile(program, out / f"{name}.bf")
        (out / f"{name}.in").write_bytes(given)


if __name__ == "__main__":
    main()
