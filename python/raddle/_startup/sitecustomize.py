"""Enables raddle in a child process of `python -m raddle`, which puts this folder on `PYTHONPATH`."""

import importlib
import os
import sys
from pathlib import Path


def _enable() -> None:
    choices = os.environ.get("_RADDLE_ENABLE", "").split(",", 3)
    # Another Python environment has another Numba, or none.
    if choices[3:] == [sys.prefix]:
        nvrtc = {"True": True, "False": False}.get(choices[2])
        importlib.import_module("raddle").enable(choices[0] or None, compiler=choices[1], nvrtc=nvrtc)


def _run_the_hidden_one() -> None:
    """This module hides any other of its name, which must still run."""
    sys.path[:] = [folder for folder in sys.path if Path(folder) != Path(__file__).parent]
    this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


_enable()
_run_the_hidden_one()
