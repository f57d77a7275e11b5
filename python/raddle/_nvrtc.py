"""Puts our libnvrtc in the place of NVIDIA's, for the clients whose code it can compile."""

import importlib.util
import os

from raddle import _aliases, _toolkit

# Their own kernels are C++ beyond ours, and they reach NVRTC by the same soname as everyone else.
_NEED_NVIDIAS = ("numba_cuda", "cupy")
_OPTIONS = "RADDLE_NVRTC_OPTIONS"
_FOR_THE_SIMULATOR = "-ptx-as-cubin"


def is_free_to_take() -> bool:
    """Whether taking the soname can break no one."""
    is_needed = any(importlib.util.find_spec(package) for package in _NEED_NVIDIAS)
    return not is_needed and not _aliases.is_taken(_aliases.NVRTC)


def load(*, takes_soname: bool, simulates: bool) -> None:
    """Takes the name without a version, by which ctypes' users open it, and perhaps the soname too."""
    _toolkit.announce()
    options = os.environ.get(_OPTIONS, "").split()
    if simulates and _FOR_THE_SIMULATOR not in options:
        # Most clients ask for a cubin, which the simulator cannot run. They hand it to a call that takes PTX too.
        os.environ[_OPTIONS] = " ".join([*options, _FOR_THE_SIMULATOR])
    _aliases.load(_aliases.NVRTC_LINK)
    if takes_soname:
        _aliases.load(_aliases.NVRTC)
