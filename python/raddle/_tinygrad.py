"""Leads tinygrad to our libraries. It opens them by their paths, so an alias does not reach it.

It compiles in child processes that run none of the program, so what they need goes through the environment.
"""

import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

from raddle import _imports, _native

_NATIVE = str(Path(_native.__file__).absolute())
_CACHE_SUFFIX = f".raddle-{_native.__version__}"


def has_opened_another(library: str) -> bool:
    """Whether it is too late for our "nvrtc" or our "cuda"."""
    bindings = sys.modules.get(f"tinygrad.runtime.autogen.{library}")
    return bindings is not None and vars(bindings.dll).get("_name") != _NATIVE


def adapt(*, compiles: bool, simulates: bool) -> None:
    """Makes raddle tinygrad's NVRTC, its driver, or both."""
    if not importlib.util.find_spec("tinygrad"):
        return
    if compiles:
        os.environ["NVRTC_PATH"] = _NATIVE
        _imports.after("tinygrad.helpers", _keep_cache_apart)
    if simulates:
        _imports.after("tinygrad.runtime.support.c", _find_our_driver)
        _imports.after("tinygrad.runtime.graph.cuda", _do_without_graphs)


def _keep_cache_apart(helpers: Any) -> None:
    """tinygrad remembers PTX by its source alone, and would take NVRTC's for ours, or ours for NVRTC's."""
    if not helpers.CACHEDB.endswith(_CACHE_SUFFIX):
        helpers.CACHEDB = os.environ["CACHEDB"] = helpers.CACHEDB + _CACHE_SUFFIX
        helpers._db_connection = None


def _find_our_driver(c: Any) -> None:
    """The variable that names the driver to tinygrad is `CUDA_PATH`, which means a toolkit to everyone else."""
    find = c.DLL.findlib
    c.DLL.findlib = staticmethod(lambda name, *places: _NATIVE if name == "cuda" else find(name, *places))


def _do_without_graphs(graph: Any) -> None:
    """The simulator has no graphs. With none, `TinyJit` launches its kernels one by one."""
    graph.CUDAGraph = None
