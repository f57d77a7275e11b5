"""Compiles CUDA C and IR to PTX."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias, TypedDict, Unpack

from raddle import _native, _toolkit

Source: TypeAlias = str | bytes | os.PathLike[str]
"""A module's text, its bytes, or its file. A string is a file's name if it is one word, or one line that ends in .ll,
.bc, .ptx, .cu, .c, .lisp or .bf."""

_FILE_NAME = re.compile(r"[^\s;]+|.*\.(ll|bc|ptx|cu|c|lisp|bf)")
_LANGUAGES = {".cu": "cuda", ".cuh": "cuda", ".c": "c", ".ll": "llvm", ".bc": "llvm", ".ptx": "llvm"}
_LANGUAGES |= {".lisp": "lisp", ".bf": "brainfuck"}
# IR and PTX may have CUDA's words in their comments and their debug information.
_CUDA_WORD = re.compile(rb"\b__(global|device)__\b")
_IR_OR_PTX = re.compile(rb"\ABC\xc0\xde|^\s*(define |declare |target (triple|datalayout)|\.version )", re.MULTILINE)


class Options(TypedDict, total=False):
    """The compiler's keyword options."""

    arch: str
    opt_level: int
    ptx_version: str | None
    debug: bool
    flush_to_zero: bool
    precise_division: bool
    precise_sqrt: bool
    fma: bool
    max_registers: int | None
    libdevice: str | os.PathLike[str] | None
    threads: int | None
    language: Literal["cuda", "c", "llvm", "lisp", "brainfuck"] | None
    include_paths: Sequence[str | os.PathLike[str]]
    macros: Mapping[str, str | int | float]
    fast_math: bool
    line_info: bool
    relocatable: bool


class Job(NamedTuple):
    """What the native module needs to compile. A module is its name, its contents and its language."""

    modules: list[tuple[str, bytes, str]]
    libdevice: tuple[str, bytes] | None
    options: dict[str, object]
    headers: dict[str, bytes]


def compile(source: Source, /, *link: Source, emit: Literal["ptx", "llvm"] = "ptx", **options: Unpack[Options]) -> str:
    """Compiles CUDA C, and NVVM IR or LLVM IR as text or bitcode, to one module of PTX.

    Args:
        source, link: the modules: each is text, bytes or a path.
        emit: "llvm" gives the optimized module in place of PTX.
        arch: the GPU, such as "sm_90". The default is "sm_75".
        opt_level: 0 to 3, which is the default.
        ptx_version: such as "8.5". The default is the lowest that the code allows.
        debug, flush_to_zero: off by default.
        precise_division, precise_sqrt, fma: on by default.
        max_registers: a limit for kernels that state none.
        libdevice: NVIDIA's math library. By default, an installed one.
        threads: the most threads to use. The default is RADDLE_THREADS, or every core.
        language: that of the modules whose extensions do not tell. By default, CUDA C is known by its `__global__` or
            `__device__`, and the rest is IR. "c" and "brainfuck" are for the host, and need emit="llvm".
        include_paths, macros: as nvcc's -I and -D.
        fast_math, line_info, relocatable: as nvcc's --use_fast_math, -lineinfo and -rdc.

    Raises:
        CompileError: a module is not valid, or cannot be compiled.
        ValueError: an option has no meaning.
    """
    return _native.compile(job([source, *link], options), emit)


def job(sources: Iterable[Source], options: Options) -> Job:
    """Reads the sources, and libdevice."""
    rest = {name: value for name, value in options.items() if name not in ("libdevice", "language")}
    rest["macros"] = [f"{name}={_spell(body)}" for name, body in options.get("macros", {}).items()]
    libdevice = options.get("libdevice") or _toolkit.libdevice()
    files = (_module(source, f"<module {index}>") for index, source in enumerate(sources))
    modules = [(name, contents, _language(name, contents, options.get("language"))) for name, contents in files]
    return Job(modules, _read(libdevice) if libdevice else None, rest, {})


def is_kernel(subject: object, signature: object) -> bool:
    """Tells a kernel from `cuda.jit` from a module, and refuses all else."""
    if isinstance(subject, str | bytes | os.PathLike):
        if signature is not None:
            raise TypeError("only a Numba kernel takes a signature")
        return False
    if not hasattr(subject, "py_func"):
        raise TypeError(f"the subject is a kernel from cuda.jit, text, bytes or a path, not {type(subject).__name__}")
    return True


def _spell(body: str | int | float) -> str:
    """C has no `True`."""
    return str(int(body) if isinstance(body, bool) else body)


def _language(name: str, contents: bytes, named: str | None) -> str:
    known = _LANGUAGES.get(Path(name).suffix) or named
    return known or ("cuda" if not _IR_OR_PTX.search(contents) and _CUDA_WORD.search(contents) else "llvm")


def _module(source: Source, name: str) -> tuple[str, bytes]:
    match source:
        case str() if not _FILE_NAME.fullmatch(source):
            return name, source.encode()
        case bytes():
            return name, source
        case str() | os.PathLike():
            return _read(source)
    raise TypeError(f"a module is text, bytes or a path, not {type(source).__name__}")


def _read(path: str | os.PathLike[str]) -> tuple[str, bytes]:
    return os.fsencode(path).decode(errors="replace"), Path(path).read_bytes()
