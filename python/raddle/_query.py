"""Asks what the compiler knows of a program, and shows it on a page."""

import html
import linecache
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, Unpack

from raddle import _native
from raddle._compile import Job, Options, is_kernel, job
from raddle._results import Match

ProfileFile: TypeAlias = str | os.PathLike[str] | None

_DEBUG_FILE = re.compile(rb"!DIFile\(([^\n]*)\)")
_FIELD = re.compile(rb'(\w+): "([^"]*)"')
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2})")


@dataclass(frozen=True)
class Page:
    """A self-contained page. A notebook shows it in place."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it to a file."""
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 640px; border: 1px solid #8884"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def query(
    subject: Any, query: str, /, *, signature: Any = None, profile: ProfileFile = None, **options: Unpack[Options]
) -> list[Match]:
    """The parts of a program that a query, such as "call & pure & !dead", describes.

    Args:
        subject: a kernel from `cuda.jit`, or one file of source or IR, as for `compile`.
        signature: the types of a kernel's arguments. The default is the last that it was compiled for.
        profile: what `raddle run --profile` or `raddle launch --save-profile` has written, for `executed` and `hot`.
        options: as for `compile`. Those of a kernel default to its own.

    Raises:
        CompileError: the program is not valid.
        ValueError: the query, the profile or an option has no meaning, or the kernel has no signature yet.
    """
    return _native.query(_job(subject, signature, options), _read(profile), query)


def views(subject: Any, /, *, signature: Any = None, **options: Unpack[Options]) -> dict[str, str]:
    """The name of each view that a program has, and what it means. The arguments are those of `query`."""
    return dict(_native.views(_job(subject, signature, options)))


def explore(subject: Any, /, *, signature: Any = None, profile: ProfileFile = None, **options: Unpack[Options]) -> Page:
    """A page on which source, SSA and final code stand side by side. The arguments are those of `query`."""
    return Page(_native.page(_job(subject, signature, options), _read(profile)))


def _read(profile: ProfileFile) -> bytes | None:
    return None if profile is None else Path(profile).read_bytes()


def _job(subject: Any, signature: Any, options: Options) -> Job:
    if not is_kernel(subject, signature):
        return job([subject], options)

    from raddle._numba.programs import programs

    modules, own = next(programs(subject, next(reversed(subject.signatures), None) if signature is None else signature))
    return job(modules, own | options)._replace(headers=_python_sources(modules))


def _python_sources(modules: list[bytes]) -> dict[str, bytes]:
    """The files that debug information names. Python remembers those that are not on disk, as a notebook's cells."""
    sources = {}
    for fields in (found for module in modules for found in _DEBUG_FILE.findall(module)):
        plain = {key: _ESCAPE.sub(lambda it: bytes([int(it[1], 16)]), text) for key, text in _FIELD.findall(fields)}
        directory, name = (os.fsdecode(plain.get(key, b"")) for key in (b"directory", b"filename"))
        path = str(Path(directory, name))
        if lines := linecache.getlines(path) or linecache.getlines(name):
            sources[path] = "".join(lines).encode()
    return sources
