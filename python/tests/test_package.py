"""What importing the package does, and what it leaves alone."""

import subprocess
import sys

from raddle import _toolkit

OPEN_LIBNVVM = """
import ctypes, os, raddle._aliases
try:
    ctypes.CDLL("libnvvm.so.4", mode=os.RTLD_NOLOAD)
except OSError:
    print("not yet")
raddle._aliases.load("libnvvm.so.4")
major = ctypes.c_int()
ctypes.CDLL("libnvvm.so.4", mode=os.RTLD_NOLOAD).nvvmLLVMVersion(b"compute_75", ctypes.byref(major))
print(major.value, hasattr(ctypes.CDLL(None), "nvvmVersion"))
"""


def test_only_an_alias_makes_our_symbols_visible() -> None:
    assert subprocess.check_output([sys.executable, "-c", OPEN_LIBNVVM], text=True) == "not yet\n22 False\n"


def test_libdevice_is_found_in_this_environment() -> None:
    found = _toolkit.libdevice()
    assert found is not None
    assert found.is_relative_to(sys.prefix)
