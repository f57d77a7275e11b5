"""Finds NVIDIA's libdevice and ptxas in the running Python's environment, which need not be activated."""

import os
import sys
from pathlib import Path

# Each file's place in a toolkit, by the variable that names it to the compiler.
_FILES = {"RADDLE_LIBDEVICE": "nvvm/libdevice/libdevice.10.bc", "RADDLE_PTXAS": "bin/ptxas"}
# The toolkit's folder within `site-packages`, for CUDA 13 and for CUDA 12.
_IN_WHEELS = ("nvidia/cu13", "nvidia/cuda_nvcc")


def libdevice() -> Path | None:
    """This environment's libdevice. None leaves the search to the compiler, which honours `RADDLE_LIBDEVICE`."""
    return _find("RADDLE_LIBDEVICE")


def announce() -> None:
    """Names this environment's files to our libnvrtc, whose callers have no way to, here and in child processes."""
    os.environ.update({variable: str(path) for variable in _FILES if (path := _find(variable))})


def _find(variable: str) -> Path | None:
    if os.environ.get(variable):
        return None
    toolkits = [*(Path(folder, wheel) for folder in sys.path for wheel in _IN_WHEELS), Path(sys.prefix)]
    return next((file.absolute() for toolkit in toolkits if (file := toolkit / _FILES[variable]).is_file()), None)
