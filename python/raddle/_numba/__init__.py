"""Adapts numba-cuda when it is imported, so that a program can still configure it through the environment first."""

import importlib.util
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

_MODULE = "numba.cuda"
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
    if _MODULE in sys.modules:
        _patch()
    elif _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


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


class _Finder:
    """Lets the other finders find `numba.cuda`, and patches it after it has run."""

    is_searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != _MODULE or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in sys.meta_path)), None)
        finally:
            self.is_searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                _patch()

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


_finder = _Finder()
