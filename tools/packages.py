"""Finds the pinned outside packages that the corpus scripts read."""

import functools
import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path


def cuda_home() -> Path:
    """NVIDIA's toolkit, as its wheels install it beside this Python."""
    return Path(sysconfig.get_paths()["purelib"]) / "nvidia" / "cu13"


def crate(name: str, version: str) -> Path:
    """The unpacked source of one crate."""
    subprocess.run(["cargo", "info", f"{name}@{version}"], check=True, capture_output=True, cwd=tempfile.gettempdir())
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    return next((home / "registry" / "src").glob(f"*/{name}-{version}"))


@functools.cache
def candle() -> Path:
    """The sources of candle's kernels."""
    return crate("candle-kernels", "0.11.1") / "src"


@functools.cache
def dfdx() -> Path:
    """The sources of dfdx, which two sets take their kernels from."""
    return crate("dfdx", "0.13.0") / "src"
