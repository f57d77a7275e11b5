"""Adapts numba-cuda when it is imported, so that a program can still configure it through the environment first."""

import importlib.util
import sys
import warnings

from raddle import _imports

_KNOWN_SERIES = "0.30"

_roles: set[str] = set()


def check_version() -> None:
    """Warns if the installed Numba is not one whose insides we know."""
    if importlib.util.find_spec("numba_cuda"):
        version = importlib.import_module("numba_cuda").__version__
        found = None if version.startswith(f"{_KNOWN_SERIES}.") else f"this is {version}"
    else:
        found = "this Numba lacks that package" if importlib.util.find_spec("numba") else None
    if found:
        warnings.warn(f"raddle knows numba-cuda {_KNOWN_SERIES}, and {found}: it may not work", RuntimeWarning, 3)


def adapt(*, compiles: bool, simulates: bool) -> None:
    """Adapts Numba to raddle's compiler, its simulator or both: now if it is imported, and otherwise once it is."""
    _roles.update(["compiler"] * compiles + ["simulator"] * simulates)
    _imports.after("numba.cuda", lambda _: _patch())


def _patch() -> None:
    if sys.modules["numba"].config.ENABLE_CUDASIM:
        if "simulator" in _roles:
            raise RuntimeError(
                "NUMBA_ENABLE_CUDASIM makes Numba run kernels as Python, where raddle's simulator checks nothing: "
                "unset it"
            )
        warnings.warn("raddle is not used: NUMBA_ENABLE_CUDASIM makes Numba run kernels as Python", RuntimeWarning, 2)
        return
    from raddle._numba import patches

    patches.apply(_roles)
