"""What Numba would hand its compiler for a kernel."""

import warnings
from collections.abc import Iterator
from typing import Any

from numba import cuda
from numba.cuda import dispatcher
from numba.cuda.core import sigutils
from numba.cuda.core.errors import NumbaDebugInfoWarning
from numba.cuda.cudadrv import nvvm

from raddle._compile import Options


def programs(kernel: Any, signature: Any) -> Iterator[tuple[list[bytes], Options]]:
    """The modules, with line tables, and the options for each signature. The kernel itself stays as it is."""
    settings = {**kernel.targetoptions, "lto": False}
    if settings.get("device"):
        raise ValueError("a device function is compiled within its callers: pass a kernel that calls it")
    signatures = kernel.signatures if signature is None else [sigutils.normalize_signature(signature)[0]]
    if not signatures:
        raise ValueError(f"{kernel.__name__} is not compiled yet: launch it first, or pass a signature")
    settings["lineinfo"] = not settings.get("debug")
    major, minor = cuda.get_current_device().compute_capability
    is_fast = bool(settings.get("fastmath"))
    options: Options = {
        "arch": f"sm_{major}{minor}{'a' if major >= 9 else ''}",
        "opt_level": 3 if settings.get("opt", True) else 0,
        "debug": bool(settings.get("debug")),
        "flush_to_zero": is_fast,
        "precise_division": not is_fast,
        "precise_sqrt": not is_fast,
    }
    for types in signatures:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NumbaDebugInfoWarning)  # A function without a source file is no problem.
            library = dispatcher._Kernel(kernel.py_func, types, **settings).library
        yield [nvvm.llvm_replace(module).encode() for module in library.llvm_strs], options
