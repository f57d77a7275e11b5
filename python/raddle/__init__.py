"""An optimizing compiler from NVVM and LLVM IR to PTX, and a simulator that runs PTX with no GPU."""

from raddle._enable import enable
from raddle._native import __version__

__all__ = ["__version__", "enable"]
