"""Finds NVIDIA's libdevice in the running Python's environment, which need not be activated."""

import os
import sys
from pathlib import Path

_FILE = "nvvm/libdevice/libdevice.10.bc"
# The toolkit's folder within `site-packages`, for CUDA 13 and for CUDA 12.
_IN_WHEELS = ("nvidia/cu13", "nvidia/cuda_nvcc")


def find() -> Path | None:
    """This environment's libdevice. None leaves the search to the compiler, which honours `RADDLE_LIBDEVICE`."""
    if os.environ.get("RADDLE_LIBDEVICE"):
        return None
    toolkits = [*(Path(folder, wheel) for folder in sys.path for wheel in _IN_WHEELS), Path(sys.prefix)]
    return next((toolkit / _FILE for toolkit in toolkits if (toolkit / _FILE).is_file()), None)
