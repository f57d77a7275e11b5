"""Hands Python what the simulator sees of Numba's launches: faults, and counters."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from raddle import _aliases, _native
from raddle._results import Fault, Profile, advise, hides_frame

__tracebackhide__ = hides_frame

_recordings: ContextVar[tuple[list[Profile], ...]] = ContextVar("recordings", default=())


@contextmanager
def profile() -> Iterator[list[Profile]]:
    """Counts what each Python line does. Every Numba launch of this thread, within the block, adds to the list.

    Raises:
        RuntimeError: the simulator is not enabled.
    """
    if not _aliases.is_ours(_aliases.DRIVER):
        raise RuntimeError("only the simulator has counters: call raddle.enable(device='simulator') first")
    recording: list[Profile] = []
    outer = _recordings.set((*_recordings.get(), recording))
    try:
        yield recording
    finally:
        _recordings.reset(outer)


def launch(original: Callable[..., None], *arguments: Any) -> None:
    """Calls `cuda.core.launch`, and raises the kernel's fault in place of the driver's bare status."""
    recordings = _recordings.get()
    try:
        counted = _native.observe(lambda: original(*arguments), bool(recordings))
    except Fault as fault:
        name = _python_name(fault.kernel)
        fault.args, fault.kernel = (str(fault).replace(fault.kernel, name),), name
        advise(fault, "raddle.enable(step_limit=...) or RADDLE_STEP_LIMIT")
        raise
    if counted:
        for recording in recordings:
            recording.append(counted)


def _python_name(symbol: str) -> str:
    """The last part of a name that Numba has mangled, as in `_ZN8__main__5scaleB2v1...`."""
    name, rest = symbol, symbol.removeprefix("_ZN")
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        name, rest = rest[length.end() : end], rest[end:]
    return name.replace("_3clambda_3e", "<lambda>")
