"""Raises a kernel's fault with what only Numba knows: its arrays, and any exception that one of its threads raised."""

import ctypes
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from numba.cuda.cudadrv import driver, nvvm

from raddle import _observe
from raddle._numba import arrays
from raddle._results import Fault, hides_frame

__tracebackhide__ = hides_frame

_held_back: ContextVar[list[Fault]] = ContextVar("held_back")
_shared_arrays: dict[str, tuple[str, tuple[int, ...]]] = {}


def around_kernel(launch_kernel: Callable[..., None], *arguments: Any, **keywords: Any) -> None:
    """Runs Numba's whole launch. If that raises a thread's exception, a fault that followed becomes its note."""
    faults: list[Fault] = []
    outer = _held_back.set(faults)
    try:
        launch_kernel(*arguments, **keywords)
    except Exception as error:
        for fault in faults:
            error.add_note(f"The launch also faulted, perhaps because that thread had stopped: {fault}")
        raise
    finally:
        _held_back.reset(outer)


def around_driver(launch: Callable[..., None], stream: object, config: object, function: object, *values: Any) -> None:
    """Runs the part of a launch that is the driver's."""
    try:
        _observe.launch(launch, stream, config, function, *values)
    except Fault as fault:
        kernel, dispatcher = _local("_Kernel.launch", "self"), _local("CUDADispatcher.call", "self")
        if fault.address is not None and kernel and dispatcher:
            names = list(inspect.signature(dispatcher.py_func).parameters)
            passed = arrays.among_arguments(names, kernel.argument_types, values)
            # A kernel from the cache has no annotation, and its symbols were numbered by another process.
            shared = _shared_arrays if kernel.type_annotation else {}
            fault.args = (arrays.name_the_element(str(fault), fault.address, passed, shared),)
        if not (kernel and _has_raised(kernel)):
            raise
        _held_back.get().append(fault)  # Numba goes on to raise the exception, before it copies any array back.


def noting_shared_arrays(declare_array: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Keeps a shared array's variable and shape, which its symbol does not tell."""
    if keywords.get("addrspace") == nvvm.ADDRSPACE_SHARED:
        assignment = _local("Lower.lower_assign", "inst")
        variable = assignment.target.name.partition(".")[0] if assignment else ""
        _shared_arrays[keywords["symbol_name"]] = variable, tuple(keywords["shape"])
    return declare_array(*arguments, **keywords)


def _has_raised(kernel: Any) -> bool:
    """Whether a thread has left the code of an exception, as it does with `debug=True`."""
    if not kernel.debug:
        return False
    function, code = kernel.library.get_cufunc(), ctypes.c_int()
    driver.device_to_host(ctypes.addressof(code), *function.module.get_global_symbol(f"{function.name}__errcode__"))
    return code.value != 0


def _local(caller: str, variable: str) -> Any:
    """A variable of the nearest caller of this name, or None. This spares Numba a patch for each thing that we read."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_qualname != caller:
        frame = frame.f_back
    return frame.f_locals.get(variable) if frame else None
