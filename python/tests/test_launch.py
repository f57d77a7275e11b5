"""`raddle.compile` and `raddle.launch`."""

import pickle
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import raddle

ROOT = Path(__file__).parents[2]
SAXPY = ROOT / "examples/saxpy.ll"
REVERSE = ROOT / "examples/reverse.ll"

# One thread copies bytes forwards, so that an overlap shows.
COPY = """define ptx_kernel void @copy(ptr %to, ptr %from, i32 %count) {
entry:
  br label %next
next:
  %i = phi i32 [0, %entry], [%j, %next]
  %source = getelementptr i8, ptr %from, i32 %i
  %target = getelementptr i8, ptr %to, i32 %i
  %byte = load i8, ptr %source
  store i8 %byte, ptr %target
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %count
  br i1 %more, label %next, label %done
done:
  ret void
}"""

PRINT = r"""@format = internal addrspace(1) constant [4 x i8] c"hi\0A\00"
declare i32 @vprintf(ptr, ptr)
define ptx_kernel void @greet(ptr %out) {
  call i32 @vprintf(ptr addrspacecast (ptr addrspace(1) @format to ptr), ptr null)
  store i8 1, ptr %out
  ret void
}"""


def saxpy(x: NDArray[Any], y: NDArray[Any], **options: Any) -> raddle.Outcome:
    return raddle.launch(SAXPY, y.size, 2, x, y, grid=1, block=32, **options)


def floats(count: int) -> NDArray[np.float32]:
    return np.arange(count, dtype=np.float32)


def test_numpy_is_not_imported_until_a_launch() -> None:
    subprocess.run([sys.executable, "-c", "import raddle, sys; assert 'numpy' not in sys.modules"], check=True)


def test_compile_takes_text_bytes_and_paths() -> None:
    sources: list[str | bytes | Path] = [SAXPY, str(SAXPY), SAXPY.read_text(), SAXPY.read_bytes()]
    [ptx] = {raddle.compile(source, arch="sm_90") for source in sources}
    assert ".target sm_90" in ptx and "fma.rn.f32" in ptx
    assert "fma" not in raddle.compile(SAXPY, fma=False)
    assert ".version 8.5" in raddle.compile(SAXPY, ptx_version="8.5")
    assert "alloca" in raddle.compile(SAXPY, emit="llvm", opt_level=0)
    assert raddle.compile(SAXPY, COPY).count(".entry") == 2


def test_compile_errors_have_their_place() -> None:
    with pytest.raises(raddle.CompileError, match="<module 1>:2:3: error: ") as caught:
        raddle.compile(SAXPY, "define void @f() {\n  frobnicate\n}")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.line, error.column) == ("<module 1>", 2, 3)
    assert error.message.startswith("expected an instruction")
    with pytest.raises(raddle.CompileError, match=r"<module 0>:2:1: .*`\.what`"):
        raddle.launch(".version 8.0\n.what", grid=1, block=1)


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"arch": "sm_1"}, ValueError, "sm_1"),
        ({"opt_level": 4}, ValueError, "use 0, 1, 2 or 3"),
        ({"fast": True}, TypeError, "unexpected keyword argument 'fast'"),
        ({"grid": 0}, ValueError, "a grid is one to three positive counts"),
        ({"block": (1, 1, 1, 1)}, ValueError, "a block is one to three"),
        ({"block": 2048}, ValueError, "1024"),
        ({"kernel": "daxpy"}, ValueError, "choose one of:\n    saxpy"),
        ({"link": [COPY]}, ValueError, "several kernels"),
        ({"checks": ["speed"]}, ValueError, "the checks are"),
        ({"libdevice": "missing.bc"}, FileNotFoundError, "missing.bc"),
    ],
)
def test_wrong_options_are_explained(options: dict[str, Any], kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match=message):
        raddle.launch(SAXPY, 0, 0, 0, 0, **{"grid": 1, "block": 1, **options})


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ((0, 0), ValueError, r"takes 4 arguments, not 2\n    saxpy\(.u32, .f32, .u64, .u64\)"),
        ((2**32, 0, 0, 0), ValueError, "argument 0: 4294967296 does not fit .u32"),
        ((2**200, 0, 0, 0), ValueError, "argument 0: .* is too large"),
        ((np.float32(1), 0, 0, 0), ValueError, "argument 0: .u32 takes an integer"),
        ((0, 0, [1.0], 0), TypeError, "argument 2 is a list"),
        ((0, 0, 0, np.array([None])), TypeError, "argument 3 holds Python objects"),
    ],
)
def test_wrong_arguments_are_explained(arguments: tuple[Any, ...], kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match=message):
        raddle.launch(SAXPY, *arguments, grid=1, block=1)


@pytest.mark.parametrize(
    ("type_", "argument", "expected"),
    [
        ("i16", -2, np.int16(-2)),
        ("i8", np.True_, np.int8(1)),
        ("i64", np.uint8(200), np.int64(200)),
        ("float", np.int64(3), np.float32(3)),
        ("double", 0.1, np.float64(0.1)),
        ("half", np.float16(1.5), np.float16(1.5)),
        ("{float, float}", np.complex64(1 + 2j), np.complex64(1 + 2j)),
        ("{i32, float}", np.array([(1, 2)], ">i4,>f4")[0], np.array([(1, 2)], "<i4,<f4")[0]),
        ("{i16, i16}", b"abcd", np.void(b"abcd")),
    ],
)
def test_values_reach_their_parameters(type_: str, argument: Any, expected: np.generic) -> None:
    kernel = f"define ptx_kernel void @k({type_} %x, ptr %out) {{\n store {type_} %x, ptr %out\n ret void\n}}"
    out = np.zeros((), expected.dtype)
    raddle.launch(kernel, argument, out, grid=1, block=1)
    assert out[()] == expected


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
@pytest.mark.parametrize("view", ["a", "a.T", "a[1:3]", "a[::2, 1::2]", "a[::-1]", "a[:, 2]", "a[:0]"])
def test_results_land_in_any_view(view: str, dtype: str) -> None:
    whole, expected = (floats(24).reshape(4, 6).astype(dtype) for _ in range(2))
    y, wanted = eval(view, {"a": whole}), eval(view, {"a": expected})
    saxpy(floats(y.size), y)
    wanted += 2 * floats(y.size).reshape(y.shape)
    assert np.array_equal(whole, expected)


def test_arrays_that_overlap_do_so_in_the_kernel() -> None:
    a = np.arange(8, dtype=np.uint8)
    raddle.launch(COPY, a[2:], a[:6], 6, grid=1, block=1)
    assert a.tolist() == [0, 1] * 4

    b = floats(8)
    saxpy(b[::2], b[::2])
    saxpy(b[::2], b[1::2])
    assert b.tolist() == [0, 1, 6, 15, 12, 29, 18, 43]
    with pytest.raises(raddle.Fault, match=r"race .* arguments 2 and 3"):
        saxpy(b[1:], b[:-1])
    with pytest.raises(ValueError, match="arguments 2 and 3 share memory"):
        saxpy(b[::-1], b)


def test_an_odd_overlap_keeps_its_alignment() -> None:
    kernel = "define ptx_kernel void @k(ptr %bytes, ptr %words) {\n store i32 -1, ptr %words\n ret void\n}"
    a = np.zeros(2, np.int32)
    raddle.launch(kernel, a.view(np.uint8)[1:], a[1:], grid=1, block=1)
    assert a.tolist() == [0, -1]


def test_read_only_arrays_may_be_read_but_not_changed() -> None:
    y = floats(4)
    x = y.view()
    x.flags.writeable = False
    saxpy(x, y)
    saxpy(np.broadcast_to(np.float32(1), 4), y)
    assert y.tolist() == [2, 5, 8, 11]
    for target in [x, np.lib.stride_tricks.as_strided(y, (2, 2), (4, 4))]:
        with pytest.raises(ValueError, match="changed argument 3, which is read-only or overlaps itself"):
            saxpy(floats(4), target)
    assert y.tolist() == [2, 5, 8, 11]


def test_a_fault_has_its_facts_and_changes_nothing() -> None:
    data = floats(32)
    with pytest.raises(raddle.Fault, match="%new = load float") as caught:
        raddle.launch(REVERSE, data, grid=1, block=32)
    fault = pickle.loads(pickle.dumps(caught.value))
    assert (fault.kind, fault.kernel) == ("race", "reverse")
    assert [(each.thread, each.lines[0].number) for each in fault.witnesses] == [((0, 0, 0), 18), ((31, 0, 0), 16)]
    assert np.array_equal(data, floats(32))
    raddle.launch(REVERSE, data, grid=1, block=32, checks=["uninitialized", "barriers"])
    raddle.launch(REVERSE, data, grid=1, block=32, checks="barriers")  # type: ignore[arg-type]

    y = floats(8)
    with pytest.raises(raddle.Fault, match="out of bounds"):
        raddle.launch(SAXPY, 9, 2, floats(9), y, grid=9, block=1, checks=False, threads=1)
    assert np.array_equal(y, floats(8))


def test_printf_is_returned_even_with_a_fault() -> None:
    assert raddle.launch(PRINT, np.zeros(1), grid=2, block=1, checks=False) == raddle.Outcome(
        output="hi\nhi\n", profile=None
    )
    with pytest.raises(raddle.Fault) as caught:
        raddle.launch(PRINT, 0, grid=1, block=1)
    assert (caught.value.output, caught.value.address) == ("hi\n", 0)


def test_the_profile_counts_each_line() -> None:
    profile = saxpy(floats(20), floats(20), profile=True).profile
    assert profile is not None
    store = profile.lines[raddle.Line(str(SAXPY), 29)]
    assert (store.global_requests, store.global_transactions, store.thread_instructions) == (1, 3, 20)
    assert profile.total.divergent_branches == 1
    assert "store float %sum" in str(profile)


def test_libdevice_is_found() -> None:
    kernel = """declare double @__nv_exp(double)
    define ptx_kernel void @k(double %x, ptr %out) {
      %y = call double @__nv_exp(double %x)
      store double %y, ptr %out
      ret void
    }"""
    out = np.zeros(1)
    raddle.launch(kernel, 1, out, grid=1, block=1)
    assert out[0] == pytest.approx(np.e, rel=1e-15)


def test_other_threads_run_during_a_launch() -> None:
    """With so long a switch interval, this thread gets the lock back only if the launch lets go of it."""
    spin = "define ptx_kernel void @spin() {\n br label %again\nagain:\n br label %again\n}"
    events = []

    def run() -> None:
        with pytest.raises(raddle.Fault, match="step limit"):
            raddle.launch(spin, grid=1, block=1, opt_level=0, step_limit=20_000_000)
        events.append("ended")

    def call(frame: object, event: str, function: object) -> None:
        if event == "c_call" and function is raddle._native.launch:
            events.append("began")
            began.set()

    began, interval = threading.Event(), sys.getswitchinterval()
    thread = threading.Thread(target=run)
    sys.setswitchinterval(1000)
    threading.setprofile(call)
    try:
        thread.start()
        began.wait()
        events.append("meanwhile")
        thread.join()
    finally:
        threading.setprofile(None)
        sys.setswitchinterval(interval)
    assert events == ["began", "meanwhile", "ended"]


def test_a_label_does_not_make_ir_look_like_ptx() -> None:
    ir = "define ptx_kernel void @k(ptr %out) {\n br label %.target\n.target:\n store i32 7, ptr %out\n ret void\n}"
    out = np.zeros(1, np.int32)
    raddle.launch(ir, out, grid=1, block=1)
    assert out[0] == 7


def test_the_step_limit_names_its_keyword() -> None:
    with pytest.raises(raddle.Fault, match=re.escape("raise the limit with raddle.launch(step_limit=...)")):
        raddle.launch(COPY, np.zeros(1000), np.zeros(1000), 8000, grid=1, block=1, step_limit=100)


def test_a_fractional_grid_is_named() -> None:
    with pytest.raises(TypeError, match=r"a grid is one to three integers, not 1\.0"):
        raddle.launch(COPY, grid=8 / 8, block=1)  # type: ignore[arg-type]


def test_a_name_is_a_file_whatever_its_suffix(tmp_path: Path) -> None:
    source = tmp_path / "kernel.txt"
    source.write_text("__global__ void fill(int *out) { *out = 1; }\n")
    assert ".entry _Z4fillPi" in raddle.compile(str(source))
    with pytest.raises(FileNotFoundError):
        raddle.compile("absent")
