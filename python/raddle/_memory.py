"""Carries a launch's arguments into the simulator, and its results back into the arrays.

A kernel sees each array as one run of little-endian elements, in row-major order. Arrays that are laid out so already
may overlap in any way: they share a region, as they share the host's memory. Any other array is packed into a region
of its own, which only the very same view can share.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


class Region(NamedTuple):
    """A buffer in the simulator. Its padding keeps arrays aligned that start at odd distances from each other."""

    name: str
    padding: int
    contents: bytes


class Pointer(NamedTuple):
    region: int
    offset: int


class Typed:
    """A NumPy scalar: a number for a parameter that has a type, and bytes for one that has none."""

    def __init__(self, scalar: np.generic) -> None:
        self.number = float(scalar) if isinstance(scalar, np.floating) else scalar.item()
        self.contents = _packed(np.asarray(scalar))


Value: TypeAlias = Pointer | Typed | bytes | int | float


class Memory:
    """The arguments of one launch."""

    def __init__(self, arguments: Sequence[object]) -> None:
        self._arrays = {at: np.asarray(each) for at, each in enumerate(arguments) if isinstance(each, np.ndarray)}
        self._pointers: dict[int, Pointer] = {}
        for at, array in self._arrays.items():
            if array.dtype.hasobject:
                raise TypeError(f"argument {at} holds Python objects")
        self._groups = _groups(self._arrays)
        self.regions = [self._region(number, group) for number, group in enumerate(self._groups)]
        self.values = [self._pointers.get(at) or _value(at, each) for at, each in enumerate(arguments)]

    def _region(self, number: int, group: list[int]) -> Region:
        arrays = [self._arrays[at] for at in group]
        start = min(map(_address, arrays))
        is_spread = any(_address(array) != start for array in arrays)
        padding = start % max(array.dtype.alignment for array in arrays) if is_spread else 0
        contents = bytearray(max(_address(array) - start + array.nbytes for array in arrays))
        for at, array in zip(group, arrays, strict=True):
            offset = _address(array) - start
            contents[offset : offset + array.nbytes] = _packed(array)
            self._pointers[at] = Pointer(number, padding + offset)
        name = f"argument {group[0]}" if len(group) == 1 else f"arguments {' and '.join(map(str, group))}"
        return Region(name, padding, bytes(contents))

    def write_back(self, contents: Sequence[bytes]) -> None:
        """Changes the arrays to what the regions hold now: all of them, or none."""
        changes = []
        for group, region, after in zip(self._groups, self.regions, contents, strict=True):
            now = np.frombuffer(after, np.uint8)
            changed = np.pad(now[region.padding :] != np.frombuffer(region.contents, np.uint8), (region.padding, 0))
            # A change to a read-only view is in order if it came through a writable one, so those go first.
            for at in sorted(group, key=lambda at: not _is_writable(self._arrays[at])):
                array, offset = self._arrays[at], self._pointers[at].offset
                span = slice(offset, offset + array.nbytes)
                if not changed[span].any():
                    continue
                if not _is_writable(array):
                    raise ValueError(f"the kernel changed argument {at}, which is read-only or overlaps itself")
                changes.append((array, now[span].view(_little_endian(array)).reshape(array.shape)))
                changed[span] = False
        for array, result in changes:
            array[...] = result


def _groups(arrays: dict[int, Array]) -> list[list[int]]:
    """The arguments' numbers, gathered by the region that they share."""
    groups = {at: [at] for at in arrays}
    for (first, a), (second, b) in itertools.combinations(arrays.items(), 2):
        if groups[first] is groups[second] or not np.shares_memory(a, b):
            continue
        if (_is_packed(a) and _is_packed(b)) or _layout(a) == _layout(b):
            merged = sorted(groups[first] + groups[second])
            groups.update(dict.fromkeys(merged, merged))
        elif _is_writable(a) or _is_writable(b):
            raise ValueError(
                f"arguments {first} and {second} share memory, but not both are C-contiguous and little-endian, "
                "so the kernel could not see them overlap: pass a copy of one"
            )
    return [group for at, group in groups.items() if group[0] == at]


def _value(at: int, argument: object) -> Value:
    match argument:
        case np.generic() if argument.dtype.kind in "biuf":
            return Typed(argument)
        case np.generic() if not argument.dtype.hasobject and not isinstance(argument, str):
            return _packed(np.asarray(argument))
        case int() if argument.bit_length() > 127:
            raise ValueError(f"argument {at}: {argument} is too large")
        case int() | float() | bytes():
            return argument
    raise TypeError(f"argument {at} is a {type(argument).__name__}: pass a NumPy array, a number or bytes")


def _address(array: Array) -> int:
    return int(array.ctypes.data)


def _layout(array: Array) -> object:
    return _address(array), array.shape, array.strides, array.dtype


def _little_endian(array: Array) -> np.dtype[Any]:
    dtype: np.dtype[Any] = array.dtype.newbyteorder("<")
    return dtype


def _packed(array: Array) -> bytes:
    return array.astype(_little_endian(array), copy=False).tobytes()


def _is_packed(array: Array) -> bool:
    return array.flags.c_contiguous and array.dtype == _little_endian(array)


def _is_writable(array: Array) -> bool:
    """Whether each element can take a value of its own. Those of a broadcast or a sliding window cannot."""
    reach = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < reach:
            return False
        reach += stride * (extent - 1)
    return array.flags.writeable
