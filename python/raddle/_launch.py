"""Runs a kernel in the simulator, on NumPy arrays."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, TypeAlias, Unpack

from raddle import _compile, _native
from raddle._checks import Checks, spell
from raddle._compile import Options, Source
from raddle._results import Fault, Outcome, advise, hides_frame

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

__tracebackhide__ = hides_frame

Extents: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


class Settings(NamedTuple):
    """How the native module is to launch."""

    kernel: str | None
    grid: list[int]
    block: list[int]
    shared_bytes: int
    cooperative: bool
    checks: str
    profile: bool
    step_limit: int | None


def launch(
    source: Source,
    /,
    *arguments: NDArray[Any] | np.generic | int | float | bytes,
    grid: Extents,
    block: Extents,
    kernel: str | None = None,
    shared_bytes: int = 0,
    cooperative: bool = False,
    checks: Checks = True,
    profile: bool = False,
    step_limit: int | None = None,
    link: Iterable[Source] = (),
    **options: Unpack[Options],
) -> Outcome:
    """Runs a kernel in the simulator, and writes its results into the arrays. After an exception they are unchanged.

    Args:
        source: PTX, or CUDA C or IR to compile first: text, bytes or a path.
        arguments: an array is a pointer to its elements, in row-major order. A number is converted to its parameter's
            type. A half or a struct is a NumPy scalar, or bytes.
        grid, block: one to three counts: of blocks, and of threads in each.
        kernel: the kernel's name, if there are several.
        shared_bytes: the size of the dynamic shared memory.
        cooperative: lets the grid synchronize as a whole.
        checks: the optional checkers: all, none, or those named.
        profile: keeps counters for each line.
        step_limit: how many warp instructions a block may execute.
        link: more modules, of any of those kinds.
        options: those of `compile`. `threads` limits the simulator too.

    Raises:
        Fault: the kernel did something wrong.
        CompileError: a module is not valid, or uses what the compiler or the simulator lacks.
        ValueError, TypeError: the arguments do not suit the kernel, or it changed a read-only array.
    """
    # NumPy takes long to import, and `python -m raddle` has no need of it.
    from raddle._memory import Memory

    if isinstance(link, str | bytes):
        raise TypeError("link takes a list of modules")
    shape = _extents("grid", grid), _extents("block", block)
    settings = Settings(kernel, *shape, shared_bytes, cooperative, spell(checks), profile, step_limit)
    memory = Memory(arguments)
    job = _compile.job([source, *link], options)
    try:
        outcome, contents = _native.launch(job, settings, memory.regions, memory.values)
    except Fault as fault:
        advise(fault, "raddle.launch(step_limit=...)")
        raise
    memory.write_back(contents)
    return outcome


def _extents(name: str, extents: Extents) -> list[int]:
    try:
        counts = [operator.index(count) for count in (extents if isinstance(extents, Iterable) else [extents])]
    except TypeError:
        raise TypeError(f"a {name} is one to three integers, not {extents!r}") from None
    if not 1 <= len(counts) <= 3 or not all(0 < count < 2**32 for count in counts):
        raise ValueError(f"a {name} is one to three positive counts, not {extents!r}")
    return [*counts, 1, 1][:3]
