"""Links through the driver, which keeps the PTX. `cuda.core.Linker` prefers nvJitLink, which makes machine code."""

import ctypes
from typing import Any

from cuda.bindings import driver
from cuda.core import ObjectCode
from numba.cuda.cudadrv.driver import LinkerError

_LOG_BYTES = 1 << 14
_INPUT_TYPES = {
    "cubin": driver.CUjitInputType.CU_JIT_INPUT_CUBIN,
    "fatbin": driver.CUjitInputType.CU_JIT_INPUT_FATBINARY,
    "library": driver.CUjitInputType.CU_JIT_INPUT_LIBRARY,
    "ltoir": driver.CUjitInputType.CU_JIT_INPUT_NVVM,
    "object": driver.CUjitInputType.CU_JIT_INPUT_OBJECT,
    "ptx": driver.CUjitInputType.CU_JIT_INPUT_PTX,
}


class Linker:
    """What Numba uses of `cuda.core.Linker`."""

    def __init__(self, *pieces: ObjectCode, options: object) -> None:
        self._pieces = pieces
        self._log = bytearray(_LOG_BYTES)

    def link(self, target_type: str) -> ObjectCode:
        keys = [driver.CUjit_option.CU_JIT_ERROR_LOG_BUFFER, driver.CUjit_option.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
        self._check(driver.cuInit(0))
        [state] = self._check(driver.cuLinkCreate(len(keys), keys, [self._log, _LOG_BYTES]))
        try:
            for piece in self._pieces:
                kind, code, name = _INPUT_TYPES[piece.code_type], piece.code, piece.name.encode()
                self._check(driver.cuLinkAddData(state, kind, code, len(code), name, 0, None, None))
            image, size = self._check(driver.cuLinkComplete(state))
            return ObjectCode.from_cubin(ctypes.string_at(image, size))
        finally:
            driver.cuLinkDestroy(state)

    def get_info_log(self) -> str:
        return ""

    def get_error_log(self) -> str:
        return self._log.partition(b"\0")[0].decode(errors="replace")

    def close(self) -> None:
        self._pieces = ()

    def _check(self, returned: tuple[Any, ...]) -> list[Any]:
        status, *results = returned
        if status != driver.CUresult.CUDA_SUCCESS:
            raise LinkerError(f"{status.name}: {self.get_error_log()}")
        return results
