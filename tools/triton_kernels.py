#!/usr/bin/env python3
"""Compiles Triton kernels with raddle as their back end and with LLVM's, and holds both to NumPy in the simulator.

ptxas must accept each, since Triton goes on to run it. The times are those of the one stage, from IR to PTX.
"""

import os
import runpy
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.language.extra import libdevice

import raddle

ARCHITECTURES = [80, 89, 120]
TYPES = {"float32": "*fp32", "float16": "*fp16", "int32": "*i32"}


@triton.jit
def gelu(out: tl.tensor, x: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, mask=at < count).to(tl.float32)
    tl.store(out + at, 0.5 * value * (1 + libdevice.tanh(value)), mask=at < count)


@triton.jit
def softmax(out: tl.tensor, x: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + column
    row = tl.load(x + at, mask=column < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers), mask=column < width)


@triton.jit
def normalize(out: tl.tensor, x: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    start, squares = tl.program_id(0) * width, tl.zeros([BLOCK], tl.float32)
    for first in range(0, width, BLOCK):
        column = first + tl.arange(0, BLOCK)
        value = tl.load(x + start + column, mask=column < width, other=0.0)
        squares += value * value
    scale = tl.rsqrt(tl.sum(squares) / width)
    for first in range(0, width, BLOCK):
        column = first + tl.arange(0, BLOCK)
        tl.store(out + start + column, tl.load(x + start + column, mask=column < width) * scale, mask=column < width)


@triton.jit
def multiply(out: tl.tensor, a: tl.tensor, b: tl.tensor, size: tl.tensor, BLOCK: tl.constexpr) -> None:
    inner, tiles = tl.arange(0, BLOCK), size // BLOCK
    row, column = tl.program_id(0) // tiles * BLOCK + inner, tl.program_id(0) % tiles * BLOCK + inner
    total = tl.zeros([BLOCK, BLOCK], tl.float32)
    for first in range(0, size, BLOCK):
        left = tl.load(a + row[:, None] * size + first + inner[None, :])
        total += tl.dot(left, tl.load(b + (first + inner)[:, None] * size + column[None, :]))
    tl.store(out + row[:, None] * size + column[None, :], total)


@triton.jit
def attend(out: tl.tensor, q: tl.tensor, k: tl.tensor, v: tl.tensor, length: tl.tensor, BLOCK: tl.constexpr) -> None:
    tile = tl.arange(0, BLOCK)[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :]
    own = tl.program_id(0) * BLOCK * BLOCK + tile
    query, total = tl.load(q + own), tl.zeros([BLOCK, BLOCK], tl.float32)
    most, weight = tl.full([BLOCK], -float("inf"), tl.float32), tl.zeros([BLOCK], tl.float32)
    for first in range(0, length * BLOCK, BLOCK * BLOCK):
        scores = tl.dot(query, tl.trans(tl.load(k + first + tile)))
        higher = tl.maximum(most, tl.max(scores, 1))
        powers, decay = tl.exp(scores - higher[:, None]), tl.exp(most - higher)
        total = total * decay[:, None] + tl.dot(powers.to(tl.float16), tl.load(v + first + tile))
        most, weight = higher, weight * decay + tl.sum(powers, 1)
    tl.store(out + own, total / weight[:, None])


@triton.jit
def scan_sorted(out: tl.tensor, x: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.cumsum(tl.sort(tl.load(x + at))))


@triton.jit
def count(out: tl.tensor, x: tl.tensor, BLOCK: tl.constexpr) -> None:
    tl.atomic_add(out + tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)), 1)


@dataclass
class Case:
    kernel: Any
    block: int
    grid: int
    expected: Any
    """What the first argument, which starts as zeros, becomes."""
    inputs: list[Any]
    tolerance: float = 1e-5
    seconds: dict[str, float] = field(default_factory=dict)


def cases() -> list[Case]:
    random = np.random.default_rng(0)
    x, numbers = random.normal(size=(6, 300)).astype(np.float32), random.integers(0, 16, 512, dtype=np.int32)
    a, b = random.normal(size=(2, 96, 96)).astype(np.float16)
    q, k, v = random.normal(size=(3, 96, 32)).astype(np.float16) / 2

    def soft(rows: Any) -> Any:
        return np.exp(rows) / np.exp(rows).sum(1, keepdims=True)

    return [
        Case(gelu, 512, 4, 0.5 * x * (1 + np.tanh(x)), [x, x.size]),
        Case(gelu, 1024, 9, 0.5 * a * (1 + np.tanh(a)), [a, a.size], 5e-3),
        Case(softmax, 512, 6, soft(x), [x, 300]),
        Case(normalize, 128, 6, x / np.sqrt((x * x).mean(1, keepdims=True)), [x, 300]),
        Case(multiply, 32, 9, a.astype(np.float32) @ b, [a, b, 96], 1e-4),
        Case(attend, 32, 3, soft(q.astype(np.float32) @ k.T) @ v, [q, k, v, 96], 2e-3),
        Case(scan_sorted, 512, 1, np.sort(numbers).cumsum(dtype=np.int32), [numbers], 0),
        Case(count, 128, 4, np.bincount(numbers).astype(np.int32), [numbers], 0),
    ]


def check(case: Case, sm: int, name: str, hook: Callable[..., Any]) -> None:
    def timed_hook(*arguments: Any) -> Any:
        key = hook(*arguments)
        if arguments:
            make = arguments[1]["ptx"]

            def timed(llvm: str, metadata: dict[str, Any]) -> str:
                start, ptx = time.perf_counter(), str(make(llvm, metadata))
                case.seconds[name] = case.seconds.get(name, 0) + time.perf_counter() - start
                return ptx

            arguments[1]["ptx"] = timed
        return key

    triton.knobs.runtime.add_stages_inspection_hook = timed_hook
    out = np.zeros_like(case.expected)
    arguments = [out, *case.inputs]
    types = [TYPES[it.dtype.name] if isinstance(it, np.ndarray) else "i32" for it in arguments]
    # As at a launch, Triton learns what is a multiple of 16, which lets it use wide and asynchronous copies.
    is_round = [isinstance(it, np.ndarray) or it % 16 == 0 for it in arguments]
    facts = {(index,): [["tt.divisibility", 16]] for index, it in enumerate(is_round) if it}
    signature = dict(zip(case.kernel.arg_names, [*types, "constexpr"], strict=True))
    source = triton.compiler.ASTSource(case.kernel, signature, {"BLOCK": case.block}, facts)
    made = triton.compile(source, target=GPUTarget("cuda", sm, 32))
    assert ("Generated by raddle" in made.asm["ptx"]) == (name == "raddle")
    # Two pointers to scratch memory follow, which these kernels do not use.
    shape = {"grid": case.grid, "block": 32 * made.metadata.num_warps, "shared_bytes": made.metadata.shared}
    raddle.launch(made.asm["ptx"], *arguments, 0, 0, **shape)
    np.testing.assert_allclose(out, case.expected, rtol=case.tolerance, atol=case.tolerance)


def main() -> None:
    ours = runpy.run_path(str(Path(__file__).parents[1] / "examples/triton_hook.py"))["hook"]
    failures, all_cases = 0, cases()
    print("| kernel | raddle | LLVM | ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(TRITON_CACHE_DIR=cache, TRITON_DEFAULT_FP_FUSION="1")
        for case in all_cases:
            for sm in ARCHITECTURES:
                for name, hook in {"raddle": ours, "LLVM": lambda *_: ("LLVM", "")}.items():
                    try:
                        check(case, sm, name, hook)
                    except Exception as error:
                        print(f"{case.kernel.__name__}, sm_{sm}, {name}: {error}", file=sys.stderr)
                        failures += 1
            print_row(case.kernel.__name__, [case])
    print_row("all", all_cases)
    sys.exit(f"{failures} failures" if failures else 0)


def print_row(title: str, rows: list[Case]) -> None:
    ours, theirs = (1000 * sum(case.seconds.get(name, np.nan) for case in rows) for name in ("raddle", "LLVM"))
    print(f"| {title} | {ours:.1f} ms | {theirs:.1f} ms | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
