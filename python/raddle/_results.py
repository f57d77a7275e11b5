"""What compilations and launches give and raise. The native module makes these objects."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class CompileError(Exception):
    """A module is not valid, or uses what raddle lacks. As a string, it is the whole message with its place."""

    __module__ = "raddle"  # As tracebacks should name it.

    message: str
    """What is wrong, without the place."""
    file: str | None
    line: int | None
    column: int | None


@dataclass(frozen=True)
class Line:
    """A line of the kernel's source or, where nothing is known of that, of the IR or the PTX."""

    file: str
    number: int
    text: str | None = field(default=None, compare=False)
    """Its text, if the file could be read."""

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"


@dataclass(frozen=True, kw_only=True)
class Match:
    """A part of a program that a query has found. Lines and columns count from 1, and the end is just after it."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    text: str
    whole: bool
    """False for a part of a macro's expansion, and for one of a template's copies."""
    source: Line | None
    """For an instruction of IR, the line that its debug information names: of a Numba kernel, the line of Python."""
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True, kw_only=True)
class Remark:
    """A decision of the optimizer, with its reason and any remedy. As a string, it is the whole report."""

    pass_name: str
    function: str
    message: str
    lines: tuple[Line, ...]
    """The line that it is about, then those of the calls that this was inlined at."""
    column: int | None
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True, kw_only=True)
class Witness:
    """One thread's part in a fault."""

    block: tuple[int, int, int]
    thread: tuple[int, int, int]
    lines: tuple[Line, ...]
    """The line where it stood, then those of the calls that led there."""


class FaultKind(StrEnum):
    """What a kernel did wrong. A later release may add kinds."""

    OUT_OF_BOUNDS = "out of bounds"
    MISALIGNED = "misaligned"
    UNINITIALIZED = "uninitialized"
    RACE = "race"
    DIVERGENT_BARRIER = "divergent barrier"
    DEADLOCK = "deadlock"
    STEP_LIMIT = "step limit"
    TRAP = "trap"
    ASSERTION = "assertion"
    STACK_OVERFLOW = "stack overflow"
    ILLEGAL_INSTRUCTION = "illegal instruction"


class Fault(RuntimeError):
    """A kernel did something wrong in the simulator. As a string, it is the whole report."""

    __module__ = "raddle"  # As tracebacks should name it.

    kind: FaultKind
    kernel: str
    address: int | None
    witnesses: tuple[Witness, ...]
    """The thread that faulted, then any others that took part."""
    output: str = ""
    """What a kernel under `launch` had printed by then."""


def hides_frame(raised: Any) -> bool:
    """As a module's `__tracebackhide__`, makes pytest's report of a fault end at the test's own launch."""
    return raised is not None and isinstance(raised.value, Fault)


def advise(fault: Fault, limit: str) -> None:
    """Names the setting that lifts the step limit. It cannot lift the limit on output, a fault of the same kind."""
    if fault.kind == FaultKind.STEP_LIMIT and " instructions, " in str(fault):
        fault.args = (f"{str(fault).rstrip()}\nIf the kernel only needs longer, raise the limit with {limit}.",)


@dataclass(frozen=True, kw_only=True)
class Counters:
    """Counts of what ran. A warp counts once, however many of its threads take part."""

    instructions: int
    thread_instructions: int
    """Instructions, once for each thread that was there."""
    branches: int
    divergent_branches: int
    global_requests: int
    global_transactions: int
    """The 32-byte sectors that the requests touched."""
    global_ideal_transactions: int
    """The fewest sectors that could have held the same bytes."""
    shared_requests: int
    bank_conflicts: int
    local_requests: int


@dataclass(frozen=True, kw_only=True)
class Profile:
    """What each line that ran did. As a string, it is a table."""

    lines: Mapping[Line, Counters]
    total: Counters
    _table: str = field(repr=False)

    def __str__(self) -> str:
        return self._table


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a launch gave, beside its changes to the arrays."""

    output: str
    """What `printf` wrote, block by block."""
    profile: Profile | None
    """The counters, if the launch asked for them."""
