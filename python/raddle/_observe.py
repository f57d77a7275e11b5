"""Turns what the simulator sees of Numba's launches into exceptions."""

from collections.abc import Callable
from typing import Any

from raddle import _native


def launch(original: Callable[..., None], *arguments: Any) -> None:
    """Calls `cuda.core.launch`, and raises the kernel's fault in place of the driver's bare status."""
    _native.observe(lambda: original(*arguments), False)
