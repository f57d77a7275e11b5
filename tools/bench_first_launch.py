#!/usr/bin/env python3
"""Times a Numba kernel's first launch up to its finished cubin, stage by stage, and prints the seconds as JSON.

Usage: bench_first_launch.py (raddle | nvidia | nvidia-lto) (small | large) (wall | cpu)

Numba takes the path that it takes on a GPU, and nvJitLink makes real machine code. raddle's stand-in for the driver
only answers its questions about the device. The clock stops where the cubin would be loaded.
"""

import functools
import gc
import json
import os
import random
import sys
import time
from collections.abc import Callable
from typing import Any

import raddle
from raddle import _aliases

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}

SMALL = """
def kernel(x, y):
    i = cuda.grid(1)
    if i < x.size:
        y[i] += 2.5 * x[i]
"""
SPECIES, REACTIONS = 32, 200


def large() -> str:
    """The rates of a random network of chemical reactions, written out as a code generator would write them."""
    choose = random.Random(1)
    lines = ["i = cuda.grid(1)", "heat = x[i]"]
    lines += [f"c{n} = x[i * {SPECIES} + {n}]; d{n} = 0.0" for n in range(SPECIES)]
    for _ in range(REACTIONS):
        a, b, product = choose.sample(range(SPECIES), 3)
        lines.append(f"rate = {choose.random()} * math.exp(-{choose.random()} / heat) * c{a} * c{b}")
        lines.append(f"d{a} -= rate; d{b} -= rate; d{product} += rate")
    lines += [f"y[i * {SPECIES} + {n}] = d{n}" for n in range(SPECIES)]
    return "\n    ".join(["def kernel(x, y):", *lines])


class Linked(BaseException):
    """Carries the cubin out of the launch."""


def stop(context: object, cubin: Any, *rest: object) -> None:
    raise Linked(bytes(cubin.code))


def main(compiler: str, size: str, clock_name: str) -> None:
    clock, seconds = CLOCKS[clock_name], dict.fromkeys(["import", "compiler", "ptxas"], 0.0)

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            # A full collection takes 100 ms, and is Python's time whichever stage sets it off. So it waits.
            gc.disable()
            start = clock()
            result = function(*arguments, **keywords)
            seconds[stage] += clock() - start
            gc.enable()
            return result

        return wrapper

    os.environ["CUDA_CACHE_DISABLE"] = "1"
    start = clock()
    if compiler == "raddle":
        raddle.enable()
    _aliases.load("libcuda.so.1")
    _aliases.load("libcuda.so")
    import math

    import numpy as np
    from numba import cuda
    from numba.cuda.cudadrv import driver, nvvm

    x, y = cuda.to_device(np.ones(1024)), cuda.to_device(np.ones(1024))
    seconds["import"] = clock() - start

    nvvm.compile_ir = timed("compiler", nvvm.compile_ir)
    driver._Linker.complete = timed("ptxas", driver._Linker.complete)
    driver.Context.create_module_image = stop
    namespace: dict[str, Any] = {"cuda": cuda, "math": math, "__name__": __name__}
    exec(SMALL if size == "small" else large(), namespace)
    start = clock()
    try:
        cuda.jit(namespace["kernel"], lto=False if compiler == "nvidia" else None)[1, 32](x, y)
    except Linked as linked:
        whole = clock() - start
        assert linked.args[0].startswith(b"\x7fELF"), "the linker made no machine code"
        assert seconds["compiler"] and seconds["ptxas"], "a stage went past the clock"
        print(json.dumps({**seconds, "python": whole - seconds["compiler"] - seconds["ptxas"], "whole": whole}))


if __name__ == "__main__":
    main(*sys.argv[1:])
