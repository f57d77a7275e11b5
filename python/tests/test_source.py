"""CUDA C from Python: through `compile`, `launch` and `remarks`, and through our libnvrtc."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import raddle

EXAMPLES = Path(__file__).parents[2] / "examples"

FILL = "// It starts as PTX does.\n__global__ void fill(int *out) { out[threadIdx.x] = VALUE; }"

HISTOGRAM = """__global__ void count(const int *in, int *out) {
    int bins[200] = {};
    for (int i = 0; i < out[0]; i++) bins[in[i]]++;
    out[1] = bins[in[0]];
}"""

BINDINGS = """
import numpy as np
from cuda.bindings import driver, nvrtc

def call(function, *arguments):
    status, *results = function(*arguments)
    assert not status, status
    return results[0] if results else None

source = b"template <int N> __global__ void root(float *x) { x[threadIdx.x] = sqrtf(threadIdx.x * N); }"
program = call(nvrtc.nvrtcCreateProgram, source, b"root.cu", 0, [], [])
call(nvrtc.nvrtcAddNameExpression, program, b"root<4>")
call(nvrtc.nvrtcCompileProgram, program, 1, [b"--gpu-architecture=sm_90"])
cubin = b" " * call(nvrtc.nvrtcGetCUBINSize, program)
call(nvrtc.nvrtcGetCUBIN, program, cubin)
if cubin.startswith(b"\\x7fELF"):
    raise SystemExit("a cubin")

call(driver.cuInit, 0)
call(driver.cuCtxSetCurrent, call(driver.cuDevicePrimaryCtxRetain, 0))
module = call(driver.cuModuleLoadData, cubin)
kernel = call(driver.cuModuleGetFunction, module, call(nvrtc.nvrtcGetLoweredName, program, b"root<4>"))
roots, buffer = np.zeros(2, np.float32), call(driver.cuMemAlloc, 8)
call(driver.cuLaunchKernel, kernel, 1, 1, 1, 2, 1, 1, 0, 0, ((buffer,), (None,)), 0)
call(driver.cuMemcpyDtoH, roots, buffer, 8)
raise SystemExit(str(roots))
"""

WHOSE = """
import ctypes, raddle
raddle.enable()
from cuda.bindings import nvrtc
nvrtc.nvrtcVersion()
print([hasattr(ctypes.CDLL(name), "PyInit__native") for name in ("libnvrtc.so", "libnvrtc.so.13")])
"""


def python(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_a_file_is_compiled_and_launched() -> None:
    x, y = np.arange(100, dtype=np.float32), np.ones(100, dtype=np.float32)
    assert ".target sm_90" in raddle.compile(EXAMPLES / "saxpy.cu", arch="sm_90")
    raddle.launch(EXAMPLES / "saxpy.cu", x.size, 2.5, x, y, grid=1, block=128, kernel="saxpy")
    assert np.array_equal(y, 2.5 * x + 1)


def test_text_takes_macros_and_headers(tmp_path: Path) -> None:
    (tmp_path / "base.h").write_text("#define BASE 40")
    out = np.zeros(2, np.int32)
    macros: dict[str, str | int] = {"VALUE": "BASE + STEP", "STEP": 2}
    raddle.launch("#include <base.h>\n" + FILL, out, grid=1, block=2, macros=macros, include_paths=[tmp_path])
    assert out.tolist() == [42, 42]


def test_the_language_can_be_named() -> None:
    assert "define i32 @main(" in raddle.compile("int main(void) { return 0; }", language="c", emit="llvm")
    with pytest.raises(ValueError, match="language"):
        raddle.compile(FILL, language="fortran")  # type: ignore[arg-type]


def test_fast_math_gives_way_to_other_options() -> None:
    source = "__global__ void k(float *x) { x[0] = sinf(x[1]) / x[2]; }"
    assert "sin.approx.ftz" in raddle.compile(source, fast_math=True)
    assert "div.rn.ftz" in raddle.compile(source, precise_division=True, fast_math=True)


def test_a_fault_quotes_text_that_is_in_no_file() -> None:
    with pytest.raises(raddle.Fault) as raised:
        raddle.launch(FILL, np.zeros(1, np.int32), grid=1, block=2, macros={"VALUE": 1})
    line = raised.value.witnesses[0].lines[0]
    assert (line.number, line.text) == (2, FILL.splitlines()[1])


def test_errors_and_warnings_have_their_places() -> None:
    with pytest.raises(raddle.CompileError, match=r"\^") as raised:
        raddle.compile(FILL)
    error = raised.value
    assert (error.file, error.line, error.column) == ("<module 0>", 2, 53)
    assert "VALUE" in error.message and "\n" not in error.message
    with pytest.warns(UserWarning, match="mind the gap") as warned:
        raddle.compile("#warning mind the gap\n__global__ void k() {}")
    assert warned[0].filename == __file__


def test_remarks_quote_the_source() -> None:
    remarks = [remark for remark in raddle.remarks(HISTOGRAM) if "local memory" in remark.message]
    assert remarks and "bins" in (remarks[0].lines[0].text or "")


def test_nvidias_bindings_get_a_cubin_or_what_the_simulator_runs(tmp_path: Path) -> None:
    (tmp_path / "main.py").write_text(BINDINGS)
    assert python("-m", "raddle", "--nvrtc", tmp_path / "main.py").stderr == "a cubin\n"
    assert python("-m", "raddle", "--nvrtc", "--simulate", tmp_path / "main.py").stderr == "[0. 2.]\n"


def test_the_soname_stays_nvidias_only_where_numba_is_installed() -> None:
    assert python("-c", WHOSE).stdout == "[True, False]\n"
    assert python("-c", "import sys; sys.modules['numba_cuda'] = None" + WHOSE).stdout == "[True, True]\n"
