#!/usr/bin/env python3
"""Gathers gcc's self-checking execution tests, from Debian's package of gcc's source.

Usage: torture_c.py OUT [N]

OUT holds the tests of gcc.c-torture/execute that clang builds and passes with no special option, at -O0 and -O2.
The others rest on gcc alone (nested functions and the like). With N, only every Nth test is tried.
What the tests include lies in OUT/include/.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG = os.environ.get("CLANG", "clang-22")
PACKAGE = "gcc-12-source"

# Many tests predate C99. gcc 12 only warns about these.
LENIENT = [
    "-Wno-implicit-int",
    "-Wno-implicit-function-declaration",
    "-Wno-int-conversion",
    "-Wno-incompatible-pointer-types",
    "-Wno-return-mismatch",
]


def download(work: Path) -> Path:
    """Fetches the package. If the system has no lists of packages, private ones need no root."""
    if subprocess.run(["apt-get", "-qq", "download", PACKAGE], cwd=work, capture_output=True).returncode:
        (work / "lists" / "partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={work / 'lists'}", "-o", f"Dir::Cache={work}"]
        subprocess.run([*apt, "update"], cwd=work)
        subprocess.run([*apt, "download", PACKAGE], cwd=work, check=True)
    return next(work.glob("*.deb"))


def unpack(work: Path) -> Path:
    subprocess.run(["dpkg-deb", "-x", download(work), work], check=True)
    tarball = next(work.glob("usr/src/gcc-12/gcc-*.tar.xz"))
    subprocess.run(["tar", "-xf", tarball, "--wildcards", "*/gcc.c-torture/execute/*"], check=True, cwd=work)
    return next(work.glob("gcc-*/gcc/testsuite/gcc.c-torture/execute"))


def clang_passes(test: Path) -> bool:
    if b"-options" in test.read_bytes():
        return False
    program = str(test.with_suffix(".out"))
    try:
        for level in ("-O0", "-O2"):
            for command in ([CLANG, "-std=gnu17", "-w", *LENIENT, level, str(test), "-o", program, "-lm"], [program]):
                subprocess.run(command, check=True, capture_output=True, timeout=60, cwd=test.parent)
    except subprocess.SubprocessError:
        return False
    return True


def copy_includes(file: Path, folder: Path, out: Path) -> None:
    """Copies the files that one includes from the tests' folder. Some of them are tests that clang fails."""
    for name in re.findall(r'#\s*include\s*"([^"]+)"', file.read_text(errors="replace")):
        if (folder / name).is_file() and not (out / name).exists():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / name, out / name)
            copy_includes(folder / name, folder, out)


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    out, step = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor(os.cpu_count()) as pool:
        folder = unpack(Path(work))
        tests = sorted(folder.glob("*.c"))[::step]
        kept = [test for test, passes in zip(tests, pool.map(clang_passes, tests), strict=True) if passes]
        for test in kept:
            shutil.copy(test, out)
            copy_includes(test, folder, out / "include")
    print(f"{len(kept)} of {len(tests)} tests")


if __name__ == "__main__":
    main()
