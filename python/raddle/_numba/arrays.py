"""Rewrites a fault's report in terms of the Python kernel's arrays, of which the simulator knows only the bytes."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from numba.cuda import types

# How the simulator describes an address.
_PLACE = re.compile(r"byte (?P<offset>-?\d+) of (?P<owner>[^(]+) \((?P<size>\d+) bytes; (?P<space>\w+) address \w+\)")

Declarations: TypeAlias = Mapping[str, tuple[str, tuple[int, ...]]]
"""The variable and the shape of each shared array, by its symbol."""


@dataclass(frozen=True)
class Array:
    """An array or a view, as the kernel sees it. `start` is the address of its first element."""

    name: str
    start: int
    item_bytes: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def row_major(cls, name: str, size: int, shape: tuple[int, ...]) -> Self:
        strides = tuple(size // math.prod(shape[: axis + 1]) for axis in range(len(shape)))
        return cls(name, 0, strides[-1], shape, strides)

    def index(self, address: int) -> list[int] | None:
        """The index that leads to this address, within the shape or not. None between the elements of a view."""
        reaches = [(extent - 1) * stride for extent, stride in zip(self.shape, self.strides, strict=True)]
        rest = address - self.start - sum(reach for reach in reaches if reach < 0)
        index = [0] * len(self.shape)
        for axis in sorted(range(len(index)), key=lambda axis: (-abs(self.strides[axis]), -self.shape[axis])):
            extent, stride = self.shape[axis], self.strides[axis]
            # An axis of one element may have any stride, which must not take the others' share.
            if stride and (extent > 1 or abs(stride) > sum(map(abs, reaches))):
                steps, rest = divmod(rest, abs(stride))
                index[axis] = steps if stride > 0 else extent - 1 - steps
        return index if 0 <= rest < self.item_bytes else None

    def holds(self, address: int) -> bool:
        index = self.index(address)
        return index is not None and all(0 <= at < extent for at, extent in zip(index, self.shape, strict=True))

    def describe(self, address: int) -> str:
        index = self.index(address)
        part = f"byte {address - self.start}" if index is None else f"element {index}"
        return f"{part} of {self.name} of shape {self.shape}"


def name_the_element(report: str, address: int, arrays: Iterable[Array], shared: Declarations) -> str:
    """Says which element of which array the address is. What is in no array keeps the simulator's words."""

    def describe(place: re.Match[str]) -> str:
        offset, size = int(place["offset"]), int(place["size"])
        if (symbol := place["owner"].strip("`")).startswith("_cudapy_smem_"):
            variable, shape = shared.get(symbol, ("", ()))
            name = f"shared array `{variable}`" if variable.isidentifier() else "a shared array"
            if not shape or 0 in shape:
                return place[0].replace(place["owner"], name)
            return Array.row_major(name, size, shape).describe(offset)
        # Several arguments may be views of one allocation, and the address does not tell which was indexed.
        allocation = range(address - offset, address - offset + size)
        views = [array for array in arrays if place["space"] == "global" and array.start in allocation]
        holders = [array for array in views if array.holds(address)]
        return " or ".join(array.describe(address) for array in holders or views) or place[0]

    return _PLACE.sub(describe, report, count=1)


def among_arguments(names: Sequence[str], kinds: Sequence[Any], values: Sequence[Any]) -> list[Array]:
    """Finds the arrays in the flat list of values that Numba launches with, where host arrays are copies already."""
    arrays, at = [], 0
    for name, kind in _leaves(zip(names, kinds, strict=False)):
        if isinstance(kind, types.Array):
            # Two null pointers and the count of elements come first.
            fields, at = values[at + 3 : at + 5 + 2 * kind.ndim], at + 5 + 2 * kind.ndim
            arrays.append((f"argument `{name}`", kind.ndim, fields))
        else:
            at += 2 if isinstance(kind, types.Complex) else 1
    if at != len(values):
        return []  # An extension has laid its argument out in a way of its own.
    return [
        Array(name, int(start), item_bytes, tuple(axes[:rank]), tuple(axes[rank:]))
        for name, rank, (item_bytes, start, *axes) in arrays
    ]


def _leaves(parameters: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """The parameters and their types, with tuples taken apart."""
    for name, kind in parameters:
        if isinstance(kind, types.BaseTuple):
            yield from _leaves((f"{name}[{position}]", member) for position, member in enumerate(kind))
        else:
            yield name, kind
