#!/usr/bin/env python3
"""Records the NVVM IR that Numba's own test suite hands to libNVVM. Needs no GPU.

Usage: numba_ir.py OUT [TEST_MODULE...]

Each distinct compilation that libNVVM accepts becomes OUT/<test module>-<hash>/ with
0.ll, 1.ll, ... and options.txt. Launches do nothing and assertions are off, so every
test goes on to its next kernel. Nothing here checks a result.
A module that was asked for by name and gives no case is an error.
"""

import contextlib
import hashlib
import importlib
import inspect
import os
import pkgutil
import subprocess
import sys
import types
import unittest
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

PACKAGE = "numba.cuda.tests.cudapy"
SECONDS_PER_MODULE = 900
LEFT_OUT = {"test_caching"}  # It waits on child processes that need a real device.


def nothing(*args: Any, **kwargs: Any) -> None:
    return None


def pretend_device() -> None:
    """Lets kernels compile for sm_90, with host arrays in place of device arrays."""
    import numpy as np
    from numba import cuda
    from numba.cuda import decorators, dispatcher
    from numba.cuda.cudadrv import devices, driver
    from numba.cuda.memory_management import rtsys

    class HostArray(np.ndarray):
        def copy_to_host(self, ary: Any = None, stream: int = 0) -> Any:
            return np.asarray(self) if ary is None else ary

        copy_to_device = nothing

    def compile_only(self: Any, args: Any, launch_config: Any) -> None:
        if not self.specialized:
            plain = [np.asarray(a) if isinstance(a, HostArray) else a for a in args]
            self._compile_for_args(*plain)

    device = types.SimpleNamespace(compute_capability=(9, 0), id=0, supports_float16=True, supports_bfloat16=True)
    context = types.SimpleNamespace(device=device, reset=nothing, synchronize=nothing)
    devices.get_context = cuda.current_context = lambda *args: context
    devices._runtime.ensure_context = contextlib.nullcontext
    devices._runtime.get_or_create_context = lambda number: context
    cuda.get_current_device = dispatcher.get_current_device = lambda: device
    cuda.api.get_current_device = lambda: device
    cuda.is_available = lambda: True
    cuda.synchronize = driver._to_core_stream = dispatcher._Kernel.bind = nothing
    cuda.to_device = lambda a, *args, **kwargs: np.array(a).view(HostArray)
    cuda.device_array = lambda shape, dtype=np.float64, **kwargs: np.zeros(shape, dtype).view(HostArray)
    cuda.device_array_like = lambda a, **kwargs: np.zeros_like(a).view(HostArray)
    decorators._have_nvjitlink = lambda: False  # Otherwise Numba asks for LTO-IR as well.
    dispatcher.CUDADispatcher.call = compile_only
    rtsys.memsys_enable_stats = rtsys.memsys_disable_stats = nothing
    rtsys.get_allocation_stats = lambda *args: types.SimpleNamespace(alloc=0, free=0, mi_alloc=0, mi_free=0)

    for holder in (unittest.TestCase, np.testing):
        for name in dir(holder):
            if name.startswith("assert") and "aise" not in name and "arn" not in name:
                setattr(holder, name, nothing)


def record_compilations(folder: Callable[[str], Path]) -> None:
    """Saves each compilation in the folder that its hash gives."""
    from numba.cuda.cudadrv.nvvm import CompilationUnit

    add_module, compile_unit = CompilationUnit.add_module, CompilationUnit.compile

    def add(self: Any, text: bytes) -> None:
        self.__dict__.setdefault("texts", []).append(text)
        add_module(self, text)

    def compile_and_save(self: Any) -> Any:
        result = compile_unit(self)
        options = b"\n".join(self.options) + b"\n"
        if b"-gen-lto" not in options:
            digest = hashlib.sha1(b"".join(self.texts) + options).hexdigest()[:10]
            case = folder(digest)
            case.mkdir(parents=True, exist_ok=True)
            (case / "options.txt").write_bytes(options)
            for number, text in enumerate(self.texts):
                (case / f"{number}.ll").write_bytes(text)
        return result

    CompilationUnit.add_module, CompilationUnit.compile = add, compile_and_save


def run_module(out: Path, module: str) -> None:
    warnings.simplefilter("ignore")
    pretend_device()
    record_compilations(lambda digest: out / f"{module.removeprefix('test_')}-{digest}")
    tests = importlib.import_module(f"{PACKAGE}.{module}")
    suite = unittest.defaultTestLoader.loadTestsFromModule(tests)
    for name, function in inspect.getmembers(tests, inspect.isfunction):
        if name.startswith("test_") and not inspect.signature(function).parameters:
            suite.addTest(unittest.FunctionTestCase(function))
    suite.run(unittest.TestResult())


def run_in_child(out: Path, module: str) -> int:
    """Returns how many cases the module gave."""
    command = [sys.executable, "-O", __file__, "--child", str(out), module]
    environment = {**os.environ, "PYTHONHASHSEED": "0"}
    try:
        done = subprocess.run(command, env=environment, capture_output=True, timeout=SECONDS_PER_MODULE)
        remark = f" (exit status {done.returncode})" if done.returncode else ""
    except subprocess.TimeoutExpired:
        remark = " (stopped at the time limit)"
    cases = len(list(out.glob(module.removeprefix("test_") + "-*")))
    print(f"{module}: {cases}{remark}", flush=True)
    return cases


def all_modules() -> list[str]:
    import numba.cuda

    folder = Path(numba.cuda.__file__).parent / "tests" / "cudapy"
    names = [module.name for module in pkgutil.iter_modules([str(folder)])]
    return [name for name in names if name.startswith("test_") and name not in LEFT_OUT]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--child":
        return run_module(Path(sys.argv[2]), sys.argv[3])
    out, names = Path(sys.argv[1]).resolve(), sys.argv[2:]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts = list(pool.map(lambda module: run_in_child(out, module), names or all_modules()))
    if names and not all(counts):
        sys.exit("a test module gave no case")


if __name__ == "__main__":
    main()
