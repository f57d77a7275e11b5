"""Usage: libnvvm.py LIBRARY OPTION. Compiles the module on standard input, and prints its PTX."""

import sys
from ctypes import CDLL, byref, c_char_p, c_size_t, c_void_p, create_string_buffer

library, program = CDLL(sys.argv[1]), c_void_p()


def read(getter: str) -> str:
    size = c_size_t()
    getattr(library, getter + "Size")(program, byref(size))
    buffer = create_string_buffer(size.value)
    getattr(library, getter)(program, buffer)
    return buffer.value.decode()


module = sys.stdin.buffer.read()
library.nvvmCreateProgram(byref(program))
library.nvvmAddModuleToProgram(program, module, c_size_t(len(module)), b"")
if library.nvvmCompileProgram(program, 1, byref(c_char_p(sys.argv[2].encode()))):
    sys.exit(read("nvvmGetProgramLog"))
print(read("nvvmGetCompiledResult"))
