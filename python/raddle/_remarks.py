"""Asks the optimizer why it did what it did."""

from typing import Any, Unpack

from raddle import _native
from raddle._compile import Options, Source, is_kernel, job
from raddle._results import Remark


def remarks(subject: Any, /, *link: Source, signature: Any = None, **options: Unpack[Options]) -> list[Remark]:
    """Compiles a Numba kernel, CUDA C or IR, and returns the optimizer's remarks in the order of their lines.

    Args:
        subject: a kernel from `cuda.jit`, or a module as for `compile`.
        link: further modules.
        signature: the types of a kernel's arguments, as for `cuda.jit`. The default is all that it is compiled for.
        options: as for `compile`. Those of a kernel default to its own.

    Raises:
        CompileError: a module is not valid, or cannot be compiled.
        ValueError: an option has no meaning, or the kernel has no signature yet.
    """
    if not is_kernel(subject, signature):
        return _native.remarks(job([subject, *link], options))

    from raddle._numba.programs import programs

    found = (_native.remarks(job([*modules, *link], own | options)) for modules, own in programs(subject, signature))
    return list(dict.fromkeys(remark for each in found for remark in each))
