"""Makes the native module answer to the names of NVIDIA's libraries.

`dlopen` returns a library that is already loaded if its soname matches, and `dlsym` searches a library's dependencies
too. So an alias is an empty library that has the soname and depends on the native module, which exports the symbols.
Until an alias is loaded, nobody finds them.
"""

import ctypes
import os
import struct
import tempfile
from pathlib import Path

from raddle import _native

COMPILER = "libnvvm.so.4"
NVRTC = "libnvrtc.so.13"
NVRTC_LINK = "libnvrtc.so"
DRIVER = "libcuda.so.1"
# Numba opens this name first, which would load a real driver beside ours.
DRIVER_LINK = "libcuda.so"

_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_DT_NULL, _DT_NEEDED, _DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT, _DT_SONAME = 0, 1, 4, 5, 6, 10, 11, 14
_READ_WRITE = 6

_HEADER = struct.Struct("=20sIQQQIHHHHHH")
_SEGMENT = struct.Struct("=IIQQQQQQ")
_ENTRY = struct.Struct("=qQ")
_NULL_SYMBOL = bytes(24)
_EMPTY_HASH_TABLE = struct.pack("=4I", 1, 1, 0, 0)

_loaded: dict[str, ctypes.CDLL] = {}


def is_ours(soname: str) -> bool:
    """Whether `load` has taken this name."""
    return soname in _loaded


def is_taken(soname: str) -> bool:
    """Whether another library has this name already."""
    try:
        ctypes.CDLL(soname, mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return not is_ours(soname)


def load(soname: str) -> None:
    """From now on, whoever opens `soname` gets the native module's symbols."""
    if is_ours(soname):
        return
    with tempfile.TemporaryDirectory(prefix="raddle-") as folder:
        alias = Path(folder, soname)
        alias.write_bytes(_empty_library(soname, Path(_native.__file__).absolute()))
        _loaded[soname] = ctypes.CDLL(str(alias))


def _empty_library(soname: str, dependency: Path) -> bytes:
    """A 64-bit ELF file with no code: a header, three segments, empty tables, two strings, and the dynamic section."""
    symbols_at = _HEADER.size + 3 * _SEGMENT.size
    hash_at = symbols_at + len(_NULL_SYMBOL)
    strings_at = hash_at + len(_EMPTY_HASH_TABLE)
    strings = b"\0%s\0%s\0" % (soname.encode(), bytes(dependency))
    strings += bytes(-len(strings) % 8)
    entries = {
        _DT_SONAME: 1,
        _DT_NEEDED: len(soname) + 2,
        _DT_HASH: hash_at,
        _DT_SYMTAB: symbols_at,
        _DT_SYMENT: len(_NULL_SYMBOL),
        _DT_STRTAB: strings_at,
        _DT_STRSZ: len(strings),
        _DT_NULL: 0,
    }
    dynamic = b"".join(_ENTRY.pack(*entry) for entry in entries.items())
    dynamic_at = strings_at + len(strings)

    def segment(kind: int, start: int, size: int, alignment: int) -> bytes:
        return _SEGMENT.pack(kind, _READ_WRITE, start, start, start, size, size, alignment)

    # The first bytes give the byte order, the file type and the processor. The flags are the processor's too.
    with dependency.open("rb") as file:
        identity, version, _, _, _, flags, *_ = _HEADER.unpack(file.read(_HEADER.size))
    parts = [
        _HEADER.pack(identity, version, 0, _HEADER.size, 0, flags, _HEADER.size, _SEGMENT.size, 3, 0, 0, 0),
        segment(_PT_LOAD, 0, dynamic_at + len(dynamic), os.sysconf("SC_PAGE_SIZE")),
        segment(_PT_DYNAMIC, dynamic_at, len(dynamic), 8),
        segment(_PT_GNU_STACK, 0, 0, 16),  # Without it, the loader would make the stack executable.
        _NULL_SYMBOL,
        _EMPTY_HASH_TABLE,
        strings,
        dynamic,
    ]
    return b"".join(parts)
