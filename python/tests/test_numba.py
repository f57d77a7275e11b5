"""Numba on the simulator. Numba's own tests cover results: these cover what raddle adds."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, ObjectCode, launch
from numba import cuda, float32

import raddle

pytestmark = pytest.mark.filterwarnings("ignore:.*(Grid size|Host array)")


@pytest.fixture(autouse=True)
def simulator() -> Iterator[None]:
    """Numba is imported by now, which is not too late as long as it has loaded no library of NVIDIA's."""
    raddle.enable(device="simulator")
    yield
    raddle.enable(checks=True)


def next_of(values: Any, index: int) -> Any:
    return values[index + 1]


fetch = cuda.jit(next_of)


def shift(source: Any, target: Any) -> None:
    index = cuda.grid(1)
    target[index] = fetch(source, index)


def transpose(source: Any, target: Any) -> None:
    tile = cuda.shared.array((32, 32), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    tile[y, x] = source[y, x]
    cuda.syncthreads()
    target[y, x] = tile[x, y]


def line(function: Any, offset: int) -> raddle.Line:
    return raddle.Line(__file__, inspect.getsourcelines(function)[1] + offset)


def test_a_fault_names_the_python_lines_the_thread_and_the_address() -> None:
    kernel, source, target = cuda.jit(shift), cuda.to_device(np.arange(6.0)), np.zeros(6)
    with pytest.raises(raddle.Fault, match=r"(?s)out of bounds in `shift`.*return values\[index \+ 1\]") as caught:
        kernel[2, 3](source, target)
    [witness] = caught.value.witnesses
    assert (witness.block, witness.thread) == ((1, 0, 0), (2, 0, 0))
    assert witness.lines == (line(next_of, 1), line(shift, 2))
    assert caught.value.address == source.__cuda_array_interface__["data"][0] + source.nbytes

    kernel[1, 5](source, target)
    assert list(target) == [1, 2, 3, 4, 5, 0]


@pytest.mark.parametrize(("kind", "others"), [("race", "uninitialized"), ("uninitialized", "races")])
def test_each_check_can_be_switched_off(kind: str, others: Any) -> None:
    kernel, values = cuda.jit(shift), cuda.to_device(np.arange(65.0))
    source = values if kind == "race" else cuda.device_array(65)
    with pytest.raises(raddle.Fault) as caught:
        kernel[1, 64](source, values)
    assert caught.value.kind == kind
    raddle.enable(checks=[others])
    kernel[1, 64](source, values)


def poke(unused: complex, pair: Any, row: int, column: int) -> None:
    pair[1][row, column] += cuda.threadIdx.x


@pytest.mark.parametrize(
    ("view", "index", "threads", "element"),
    [
        (None, (6, 1), 1, "[6, 1] of argument `pair[1]` of shape (6, 4)"),
        (None, (0, 4), 2, "[1, 0] of argument `pair[1]` of shape (6, 4)"),
        (np.s_[1::2, 1:3], (2, 1), 2, "[2, 1] of argument `pair[1]` of shape (3, 2)"),
        (np.s_[2:, ::2], (4, 0), 1, "[4, 0] of argument `pair[1]` of shape (4, 2)"),
        (np.s_[::-1, 1:], (1, 2), 2, "[1, 2] of argument `pair[1]` of shape (6, 3)"),
    ],
)
def test_a_fault_names_the_argument_and_its_element(view: Any, index: Any, threads: int, element: str) -> None:
    table = np.zeros((6, 4))
    with pytest.raises(raddle.Fault, match=re.escape(f"at element {element}")):
        cuda.jit(poke)[1, threads](1j, (np.zeros(3), cuda.to_device(table)[view] if view else table), *index)


def test_a_fault_tells_views_of_one_array_apart() -> None:
    table = cuda.to_device(np.zeros((6, 4)))
    with pytest.raises(raddle.Fault, match=re.escape("at element [1, 2] of argument `pair[1]` of shape (3, 4), with")):
        cuda.jit(poke)[1, 2](1j, (table[:3], table[3:]), 1, 2)


def test_a_fault_names_the_shared_array_and_pytest_shows_only_the_launch() -> None:
    with pytest.raises(raddle.Fault, match=r"element \[\d, \d\] of shared array `tile` of shape \(32, 32\)") as caught:
        cuda.jit(transpose)[1, (4, 2)](np.zeros((4, 4)), np.zeros((4, 4)))
    assert [str(entry.path) for entry in caught.traceback.filter(caught)] == [__file__]


def test_a_threads_exception_is_not_hidden_by_the_fault_that_follows() -> None:
    @cuda.jit(debug=True, opt=False)  # type: ignore[untyped-decorator]
    def reverse(values: Any) -> None:
        staged = cuda.shared.array(8, float32)
        thread = cuda.threadIdx.x
        if values[thread] < 0:
            raise ValueError("negative input")
        staged[thread] = values[thread]
        cuda.syncthreads()
        values[thread] = staged[7 - thread]

    values = np.arange(8.0) - 1
    with pytest.raises(ValueError, match=r"(?s)negative input.*also faulted.*element \[0\] of shared array `staged`"):
        reverse[1, 8](values)
    assert np.array_equal(values, np.arange(8.0) - 1)
    with pytest.raises(raddle.Fault, match="uninitialized"):
        reverse[1, 7](values + 1)


def test_there_is_no_machine_code_to_inspect() -> None:
    with pytest.raises(RuntimeError, match="no SASS"):
        cuda.jit("void(float64[:], float64[:])")(shift).inspect_sass()


def test_a_refused_launch_keeps_the_drivers_error_and_says_why() -> None:
    with pytest.raises(Exception, match=r"(?s)CUDA_ERROR_INVALID_VALUE.*a block of 1025,1,1"):
        cuda.jit(shift)[1, 1025](np.zeros(2), np.zeros(1))


def test_counters_are_given_by_python_line() -> None:
    kernel, source = cuda.jit(transpose), np.arange(1024, dtype=np.float32).reshape(32, 32)
    target = np.zeros_like(source)
    with raddle.profile() as launches:
        kernel[1, (32, 32)](source, target)
    kernel[1, (32, 32)](source, target)
    assert np.array_equal(target, source.T)
    [counted] = launches
    by_row, by_column = counted.lines[line(transpose, 3)], counted.lines[line(transpose, 5)]
    assert (by_row.bank_conflicts, by_row.global_transactions) == (0, 32 * 4)
    assert by_column.bank_conflicts == 32 * 31
    assert "target[y, x] = tile[x, y]" in str(counted)


def test_line_tables_break_no_kernel() -> None:
    """Numba itself cannot compile this with `lineinfo=True`, and warns of a function that has no source."""
    scope: dict[str, Any] = {}
    exec("def count(out, items): out[0] = len(items)", scope)
    out = np.zeros(1)
    with pytest.warns(Warning) as warned:
        cuda.jit(scope["count"], lto=True)[1, 1](out, ((), (), ()))
    assert out[0] == 3
    assert not [warning for warning in warned if "source" in str(warning.message)]


def test_what_cannot_be_linked_is_named() -> None:
    absent = cuda.declare_device("absent", "int32()")

    def call(out: Any) -> None:
        out[0] = absent()

    with pytest.raises(Exception, match="absent"):
        cuda.jit(call)[1, 1](np.zeros(1))
    with pytest.raises(Exception, match=r"helper\.cubin is a cubin"):
        cuda.jit(call, link=[cuda.Cubin(b"\x7fELF", "helper.cubin")])[1, 1](np.zeros(1))


def test_cuda_core_needs_no_numba() -> None:
    device = Device()
    device.set_current()
    stream, answer = device.create_stream(), np.zeros(1, np.int32)
    ptx = raddle.compile("define ptx_kernel void @put(ptr %out, i32 %value) {\nstore i32 %value, ptr %out\nret void\n}")
    buffer = device.allocate(4, stream=stream)
    launch(
        stream, LaunchConfig(grid=1, block=1), ObjectCode.from_ptx(ptx.encode()).get_kernel("put"), buffer, np.int32(42)
    )
    assert driver.cuMemcpyDtoH(answer, buffer.handle, 4) == (driver.CUresult.CUDA_SUCCESS,)
    assert answer[0] == 42
