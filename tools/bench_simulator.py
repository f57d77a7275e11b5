#!/usr/bin/env python3
"""Times one launch of a Numba kernel, checks its result against NumPy, and prints the figures as JSON.

Usage: bench_simulator.py KERNEL SIZE [BLOCKS]

It is plain Numba and knows nothing of raddle. `cargo xtask bench simulator` runs it under `python -m raddle --simulate`
and under NUMBA_ENABLE_CUDASIM=1. A small launch comes first, so that the clock covers no compilation.
"""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import cuda, float32, int64
from numpy.typing import NDArray

TILE = 16
BLOCK = 256


def matmul(a: Any, b: Any, product: Any) -> None:
    tile_a = cuda.shared.array((TILE, TILE), float32)
    tile_b = cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        tile_a[y, x] = a[row, start + x]
        tile_b[y, x] = b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += tile_a[y, k] * tile_b[k, x]
        cuda.syncthreads()
    product[row, column] = total


def reduction(values: Any, total: Any) -> None:
    sums = cuda.shared.array(BLOCK, int64)
    thread = cuda.threadIdx.x
    own = 0
    for index in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        own += values[index]
    sums[thread] = own
    half = BLOCK // 2
    while half > 0:
        cuda.syncthreads()
        if thread < half:
            sums[thread] += sums[thread + half]
        half //= 2
    if thread == 0:
        cuda.atomic.add(total, 0, sums[0])


def stencil(old: Any, new: Any) -> None:
    x, y = cuda.grid(2)
    if 0 < y < old.shape[0] - 1 and 0 < x < old.shape[1] - 1:
        new[y, x] = float32(0.25) * (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1])


class Work(NamedTuple):
    """A launch. Its last argument starts as zeros, and must end as `expected`."""

    grid: tuple[int, ...]
    block: tuple[int, ...]
    inputs: list[NDArray[Any]]
    expected: NDArray[Any]


def small_numbers(shape: tuple[int, ...], dtype: type[np.generic], seed: int = 0) -> NDArray[Any]:
    """Their sums and products are exact in any order."""
    return np.random.default_rng(seed).integers(-8, 8, shape, np.int8).astype(dtype)


def matmul_work(size: int) -> Work:
    a, b = (small_numbers((size, size), np.float32, seed) for seed in (1, 2))
    return Work((size // TILE,) * 2, (TILE, TILE), [a, b], a @ b)


def reduction_work(size: int) -> Work:
    values = small_numbers((size,), np.int32)
    return Work((-(-size // BLOCK),), (BLOCK,), [values], np.array([values.sum(dtype=np.int64)]))


def stencil_work(size: int) -> Work:
    old = small_numbers((size, size), np.float32)
    new = np.pad((old[:-2, 1:-1] + old[2:, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:]) / 4, 1)
    return Work((size // TILE,) * 2, (TILE, TILE), [old], new)


KERNELS: dict[str, tuple[Callable[..., None], Callable[[int], Work]]] = {
    "matmul": (matmul, matmul_work),
    "reduction": (reduction, reduction_work),
    "stencil": (stencil, stencil_work),
}


def measure(kernel: Any, work: Work) -> dict[str, float]:
    arguments = [cuda.to_device(array) for array in [*work.inputs, np.zeros_like(work.expected)]]
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    resident = memory("VmRSS")
    wall, cpu = time.perf_counter(), time.process_time()
    kernel[work.grid, work.block](*arguments)
    cuda.synchronize()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = memory("VmHWM")
    np.testing.assert_array_equal(arguments[-1].copy_to_host(), work.expected)
    threads = int(np.prod(work.grid + work.block))
    return {"wall": wall, "cpu": cpu, "threads": threads, "peak": peak, "growth": peak - resident}


def memory(field: str) -> int:
    [kilobytes] = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024


def main(name: str, size: str, blocks: str | None = None) -> None:
    function, make_work = KERNELS[name]
    kernel, work = cuda.jit(function), make_work(int(size))
    measure(kernel, make_work(TILE))
    print(json.dumps(measure(kernel, work._replace(grid=(int(blocks),)) if blocks else work)))


if __name__ == "__main__":
    main(*sys.argv[1:])
