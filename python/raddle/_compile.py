"""Compiles IR to PTX."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias, TypedDict, Unpack

from raddle import _libdevice, _native

Source: TypeAlias = str | bytes | os.PathLike[str]
"""A module's text, its bytes, or its file. A string is a file's name if it is one word, or one line that ends in .ll,
.bc, .ptx or .cu."""

_FILE_NAME = re.compile(r"[^\s;]+|.*\.(ll|bc|ptx|cu)")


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


class Job(NamedTuple):
    """What the native module needs to compile. A module is its name and its contents."""

    modules: list[tuple[str, bytes]]
    libdevice: tuple[str, bytes] | None
    options: dict[str, object]


def compile(source: Source, /, *link: Source, emit: Literal["ptx", "llvm"] = "ptx", **options: Unpack[Options]) -> str:
    """Links modules of NVVM IR or LLVM IR, as text or bitcode, and compiles them to PTX.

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

    Raises:
        CompileError: a module is not valid, or cannot be compiled.
        ValueError: an option has no meaning.
    """
    return _native.compile(job([source, *link], options), emit)


def job(sources: Iterable[Source], options: Options) -> Job:
    """Reads the sources, and libdevice."""
    rest = dict(options)
    rest.pop("libdevice", None)
    libdevice = options.get("libdevice") or _libdevice.find()
    modules = [_module(source, f"<module {index}>") for index, source in enumerate(sources)]
    return Job(modules, _read(libdevice) if libdevice else None, rest)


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
