"""The optimizer's remarks, by Python line."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numba import cuda, float32

import raddle

pytestmark = pytest.mark.filterwarnings("ignore:.*(Grid size|Host array)")

SAXPY = Path(__file__).parents[2] / "examples" / "saxpy.ll"


@pytest.fixture(autouse=True)
def simulator() -> None:
    raddle.enable(device="simulator")


def smooth(values: Any, which: Any, out: Any) -> None:
    i = cuda.grid(1)
    window = cuda.local.array(8, float32)
    for k in range(8):
        window[k] = values[8 * i + k]
    at = which[i]
    while which[at] != at:
        at = which[at]
    out[i] = window[at]


def said(remarks: list[raddle.Remark], pass_name: str, text: str) -> str:
    """What a pass says of the lines that have this text."""
    found = [each for each in remarks if each.pass_name == pass_name and text in (each.lines[0].text or "")]
    assert found, "\n".join(map(str, remarks))
    assert all(each.function == "smooth" and each.lines[0].file.endswith("test_remarks.py") for each in found)
    return "\n".join(each.message for each in found)


def test_a_kernels_remarks_name_its_lines() -> None:
    kernel = cuda.jit(smooth)
    remarks = raddle.remarks(kernel, signature="void(f4[::1], i8[::1], f4[::1])")
    assert not kernel.signatures
    assert "not read-only" in said(remarks, "read-only-loads", "at = which[i]")
    assert "trip count" in said(remarks, "loop-unroll", "while which[at] != at")
    assert "local memory" in said(remarks, "stack-coloring", "window[at]")

    kernel[1, 1](np.ones(8, np.float32), np.zeros(1, np.int64), np.zeros(1, np.float32))
    assert raddle.remarks(kernel) == remarks
    assert raddle.remarks(kernel, opt_level=0) != remarks


def test_a_module_has_remarks_at_its_own_lines() -> None:
    remark = next(each for each in raddle.remarks(SAXPY, arch="sm_90") if each.pass_name == "read-only-loads")
    line = remark.lines[0]
    assert " load " in SAXPY.read_text().splitlines()[line.number - 1]
    assert str(remark) == f"{line}:{remark.column}: remark: in `saxpy`: {remark.message} [read-only-loads]"


def test_wrong_subjects_are_explained() -> None:
    with pytest.raises(ValueError, match="launch it first, or pass a signature"):
        raddle.remarks(cuda.jit(smooth))
    with pytest.raises(ValueError, match="pass a kernel that calls it"):
        raddle.remarks(cuda.jit(smooth, device=True))
    with pytest.raises(TypeError, match="not function"):
        raddle.remarks(smooth)
    with pytest.raises(TypeError, match="takes a signature"):
        raddle.remarks(SAXPY, signature="void()")
