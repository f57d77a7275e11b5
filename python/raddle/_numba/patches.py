"""Every change that raddle makes to numba-cuda. Each is something that a C library in NVIDIA's place cannot do."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

from numba.cuda import codegen, cudaimpl, debuginfo, dispatcher
from numba.cuda.core.errors import NumbaDebugInfoWarning
from numba.cuda.cudadrv import driver, nvvm

from raddle import _native
from raddle._numba import faults
from raddle._numba.linker import Linker
from raddle._results import hides_frame

__tracebackhide__ = hides_frame

_Function = Callable[..., Any]

# An attribute that is false, whatever is assigned to it.
_ALWAYS_OFF = property(lambda self: False, lambda self, value: None)

_NO_GPU_HINT = """With no GPU, raddle can run the kernels in its simulator:
use `python -m raddle --simulate`, or raddle.enable(device="simulator").
"""

_applied: set[str] = set()


def apply(roles: set[str]) -> None:
    """Makes the changes that raddle needs as the "compiler" and as the "simulator", once each."""
    if roles and not _applied:
        # LTO-IR is a closed format, which raddle can neither write nor run. LTO never changes what a kernel computes.
        codegen.CUDACodeLibrary._lto = _ALWAYS_OFF
        _wrap(codegen.JITCUDACodegen, "magic_tuple", _with_own_cache_key)
    if "compiler" in roles - _applied:
        _wrap(nvvm.CompilationUnit, "verify", _with_log)
        _wrap(nvvm.CompilationUnit, "compile", _with_log)
        if driver.driver.initialization_error == driver.DRIVER_NOT_FOUND_MSG:
            driver.driver.initialization_error += _NO_GPU_HINT  # Numba shows it only when the device is needed.
    if "simulator" in roles - _applied:
        driver._Linker.lto = _ALWAYS_OFF
        driver.Linker = Linker
        _wrap(dispatcher, "compile_cuda", _with_lines)
        _wrap(debuginfo.CUDADIBuilder, "_var_type", _only_for_debuggers)
        _wrap(cudaimpl, "_generic_array", faults.noting_shared_arrays)
        _wrap(dispatcher._Kernel, "launch", faults.around_kernel)
        _wrap(dispatcher, "launch", faults.around_driver)
        dispatcher.__tracebackhide__ = hides_frame
        codegen.run_nvdisasm = _no_machine_code
        if driver.driver.initialization_error:
            driver.driver.__init__()  # Numba was imported first, and found no driver then.
    _applied.update(roles)


def _wrap(owner: object, name: str, wrapper: _Function) -> None:
    """Sends the calls of a function through `wrapper`, which gets that function and then its arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*arguments: Any, **keywords: Any) -> Any:
        return wrapper(original, *arguments, **keywords)

    setattr(owner, name, wrapped)


def _with_own_cache_key(magic_tuple: _Function, generator: object) -> tuple[object, ...]:
    """Keeps the kernels that `cache=True` stores apart by compiler and by device."""
    return (*magic_tuple(generator), "raddle", _native.__version__, *sorted(_applied))


def _with_log(step: _Function, unit: Any) -> Any:
    """Shows why a compilation failed. Numba gives only the status."""
    try:
        return step(unit)
    except nvvm.nvvmError as error:
        error.add_note(unit.get_log())
        raise


def _with_lines(compile_cuda: _Function, *arguments: Any, **options: Any) -> Any:
    """Asks for line tables, so that faults and counters can name Python lines."""
    if options.get("debug") or options.get("lineinfo"):
        return compile_cuda(*arguments, **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NumbaDebugInfoWarning)  # A function without a source file is no problem.
        return compile_cuda(*arguments, **{**options, "lineinfo": True})


def _no_machine_code(cubin: object, flags: object) -> NoReturn:
    raise RuntimeError("raddle's simulator runs PTX, so there is no SASS to inspect: use inspect_asm()")


def _only_for_debuggers(describe_type: _Function, builder: Any, *arguments: Any, **keywords: Any) -> Any:
    """Line tables need no types. Describing them takes time, and fails for some, such as empty tuples."""
    return describe_type(builder, *arguments, **keywords) if builder.emission_kind == "FullDebug" else None
