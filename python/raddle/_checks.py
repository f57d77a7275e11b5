"""The simulator's optional checkers, as `enable` and `launch` take them."""

from collections.abc import Collection
from typing import Literal, TypeAlias

Checks: TypeAlias = bool | Collection[Literal["races", "uninitialized", "barriers"]]


def spell(checks: Checks | str) -> str:
    """As `RADDLE_CHECKS` has them."""
    if isinstance(checks, bool):
        return "all" if checks else "none"
    return checks if isinstance(checks, str) else ",".join(checks) or "none"
