"""Queries and pages, of files and of Numba's kernels."""

import html
import linecache
from pathlib import Path

import numpy as np
import pytest
from numba import cuda

import raddle

pytestmark = pytest.mark.filterwarnings("ignore:.*(Grid size|Host array)")

STENCIL = Path(__file__).parents[2] / "examples" / "stencil.cu"
CELL = """
def scale(values, factor):
    i = cuda.grid(1)
    values[i] *= factor[0]  # </script>
"""


def test_a_file_is_queried():
    [found] = raddle.query(STENCIL, "deref & invariant")
    assert (found.file, found.line, found.column, found.end_column, found.text) == (str(STENCIL), 13, 34, 40, "*width")
    assert str(found) == f"{STENCIL}:13:34: *width"
    assert "warp" in raddle.views(STENCIL)["uniform"]


@pytest.mark.parametrize(
    ("language", "text", "query", "expected"),
    [
        ("c", "int f(int); int g(int x) { return 0 ? f(1) : f(x); }", "call & dead", "f(1)"),
        ("lisp", "(defn f [x] (g (g x))) (defn g [x] x)", "call & tail", "(g (g x))"),
        ("brainfuck", "+ [->++<] >[-]", "multiply", "[->++<]"),
    ],
)
def test_a_text_is_queried(language, text, query, expected):
    assert [found.text for found in raddle.query(text, query, language=language)] == [expected]


def test_mistakes_are_explained():
    with pytest.raises(ValueError, match="did you mean `uniform`"):
        raddle.query(STENCIL, "unifrom")
    with pytest.raises(ValueError, match="need a profile"):
        raddle.query(STENCIL, "hot")
    with pytest.raises(ValueError, match="no profile"):
        raddle.query(STENCIL, "hot", profile=STENCIL)
    with pytest.raises(raddle.CompileError):
        raddle.explore("__global__ void k() { nothing(); }")


def test_a_kernel_of_a_notebook_shows_its_python(monkeypatch):
    # A cell is in no file. The notebook leaves its text where tracebacks find it.
    raddle.enable(device="simulator")
    name, scope = "/nowhere/cell-7.py", {"cuda": cuda, "__name__": "__main__"}
    monkeypatch.setitem(linecache.cache, name, (len(CELL), None, CELL.splitlines(keepends=True), name))
    exec(compile(CELL, name, "exec"), scope)
    kernel = cuda.jit(scope["scale"])
    kernel[1, 4](np.ones(4), np.ones(1))

    products = raddle.query(kernel, "fmul & !uniform")
    assert [(found.source.number, found.source.text) for found in products] == [(4, CELL.splitlines()[3].strip())]
    page = raddle.explore(kernel)
    assert "values[i] *= factor[0]" in page.html
    assert html.unescape(page._repr_html_().split('srcdoc="')[1].split('"')[0]) == page.html
