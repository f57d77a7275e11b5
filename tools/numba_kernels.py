#!/usr/bin/env python3
"""Typical Numba kernels with loops, and the NVVM IR that Numba makes of them. Needs no GPU.

Usage: numba_kernels.py OUT

Each kernel becomes OUT/numba-<kernel>/ with 0.ll and options.txt. xtask/src/kernels/table/numba.rs launches them.
"""

import math
import sys
from pathlib import Path
from typing import Any

from numba import cuda, float32, int32

from numba_ir import pretend_device, record_compilations

TILE = 16
BLOCK = 128
BINS = 32


def saxpy(a: Any, x: Any, y: Any) -> None:
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        y[i] += a * x[i]


def matmul(a: Any, b: Any, product: Any) -> None:
    column, row = cuda.grid(2)
    if row < product.shape[0] and column < product.shape[1]:
        total = float32(0)
        for k in range(a.shape[1]):
            total += a[row, k] * b[k, column]
        product[row, column] = total


def tiled_matmul(a: Any, b: Any, product: Any) -> None:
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


def reduction(values: Any, totals: Any) -> None:
    sums = cuda.shared.array(BLOCK, float32)
    thread = cuda.threadIdx.x
    own = float32(0)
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
        totals[cuda.blockIdx.x] = sums[0]


def scan(values: Any, sums: Any) -> None:
    partial = cuda.shared.array(BLOCK, int32)
    thread, index = cuda.threadIdx.x, cuda.grid(1)
    partial[thread] = values[index]
    distance = 1
    while distance < cuda.blockDim.x:
        cuda.syncthreads()
        earlier = partial[thread - distance] if thread >= distance else 0
        cuda.syncthreads()
        partial[thread] += earlier
        distance *= 2
    sums[index] = partial[thread]


def stencil(old: Any, new: Any) -> None:
    start_x, start_y = cuda.grid(2)
    step_x, step_y = cuda.gridsize(2)
    for y in range(start_y + 1, old.shape[0] - 1, step_y):
        for x in range(start_x + 1, old.shape[1] - 1, step_x):
            new[y, x] = 0.25 * (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1])


def convolution(image: Any, mask: Any, result: Any) -> None:
    x, y = cuda.grid(2)
    if y < result.shape[0] and x < result.shape[1]:
        total = float32(0)
        for i in range(mask.shape[0]):
            for j in range(mask.shape[1]):
                row, column = y + i - mask.shape[0] // 2, x + j - mask.shape[1] // 2
                if 0 <= row < image.shape[0] and 0 <= column < image.shape[1]:
                    total += mask[i, j] * image[row, column]
        result[y, x] = total


def histogram(values: Any, low: Any, high: Any, counts: Any) -> None:
    own = cuda.shared.array(BINS, int32)
    for slot in range(cuda.threadIdx.x, BINS, cuda.blockDim.x):
        own[slot] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        slot = int((values[i] - low) * BINS / (high - low))
        if 0 <= slot < BINS:
            cuda.atomic.add(own, slot, 1)
    cuda.syncthreads()
    for slot in range(cuda.threadIdx.x, BINS, cuda.blockDim.x):
        cuda.atomic.add(counts, slot, own[slot])


def nbody(bodies: Any, forces: Any) -> None:
    i = cuda.grid(1)
    if i < bodies.shape[0]:
        force = cuda.local.array(3, float32)
        offset = cuda.local.array(3, float32)
        for axis in range(3):
            force[axis] = 0
        for j in range(bodies.shape[0]):
            square = float32(0.5)
            for axis in range(3):
                offset[axis] = bodies[j, axis] - bodies[i, axis]
                square += offset[axis] * offset[axis]
            pull = bodies[j, 3] / (square * math.sqrt(square))
            for axis in range(3):
                force[axis] += pull * offset[axis]
        for axis in range(3):
            forces[i, axis] = force[axis]


def mandelbrot(limit: Any, image: Any) -> None:
    x, y = cuda.grid(2)
    if y < image.shape[0] and x < image.shape[1]:
        c = complex(3 * x / image.shape[1] - 2.125, 2 * y / image.shape[0] - 1.0625)
        z, steps = 0j, 0
        while steps < limit and z.real * z.real + z.imag * z.imag < 4:
            z = z * z + c
            steps += 1
        image[y, x] = steps


def nearest(points: Any, centers: Any, labels: Any) -> None:
    i = cuda.grid(1)
    if i < points.shape[0]:
        least = math.inf
        for center in range(centers.shape[0]):
            distance = 0.0
            for axis in range(points.shape[1]):
                distance += (points[i, axis] - centers[center, axis]) ** 2
            if distance < least:
                least = distance
                labels[i] = center


def sparse_product(starts: Any, columns: Any, entries: Any, x: Any, y: Any) -> None:
    row = cuda.grid(1)
    if row < y.size:
        y[row] = 0
        for at in range(starts[row], starts[row + 1]):
            y[row] += entries[at] * x[columns[at]]


def softmax(x: Any, y: Any) -> None:
    row = cuda.grid(1)
    if row < x.shape[0]:
        largest = x[row, 0]
        for value in x[row]:
            largest = max(largest, value)
        total = float32(0)
        for column in range(x.shape[1]):
            y[row, column] = math.exp(x[row, column] - largest)
            total += y[row, column]
        for column in range(x.shape[1]):
            y[row, column] /= total


def search(ordered: Any, keys: Any, places: Any) -> None:
    for i in range(cuda.grid(1), keys.size, cuda.gridsize(1)):
        low, high = 0, ordered.size
        while low < high:
            middle = (low + high) // 2
            if ordered[middle] < keys[i]:
                low = middle + 1
            else:
                high = middle
        places[i] = low


SIGNATURES = {
    saxpy: "f4, f4[::1], f4[::1]",
    matmul: "f4[:, ::1], f4[:, ::1], f4[:, ::1]",
    tiled_matmul: "f4[:, ::1], f4[:, ::1], f4[:, ::1]",
    reduction: "f4[::1], f4[::1]",
    scan: "i4[::1], i4[::1]",
    stencil: "f8[:, ::1], f8[:, ::1]",
    convolution: "f4[:, ::1], f4[:, ::1], f4[:, ::1]",
    histogram: "f4[::1], f4, f4, i4[::1]",
    nbody: "f4[:, ::1], f4[:, ::1]",
    mandelbrot: "i8, i4[:, ::1]",
    nearest: "f8[:, ::1], f8[:, ::1], i4[::1]",
    sparse_product: "i4[::1], i4[::1], f8[::1], f8[::1], f8[::1]",
    softmax: "f4[:, ::1], f4[:, ::1]",
    search: "f4[::1], f4[::1], i8[::1]",
}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    pretend_device()
    names = (kernel.__name__ for kernel in SIGNATURES)
    record_compilations(lambda digest: Path(sys.argv[1]) / f"numba-{next(names)}")
    for kernel, parameters in SIGNATURES.items():
        cuda.jit(f"void({parameters})")(kernel)


if __name__ == "__main__":
    main()
