"""Puts raddle's compiler, and its simulator, in the places of NVIDIA's libraries."""

from typing import Literal

from raddle import _aliases, _native, _numba, _nvrtc, _tinygrad
from raddle._checks import Checks, spell

_compiler = "raddle"
"""The latest call's choice."""


def enable(
    device: Literal["gpu", "simulator"] | None = None,
    *,
    compiler: Literal["raddle", "nvidia"] | None = None,
    nvrtc: bool | None = None,
    checks: Checks | None = None,
    step_limit: int | None = None,
    threads: int | None = None,
    compute_capability: tuple[int, int] | None = None,
) -> None:
    """Makes raddle the compiler of numba-cuda, tinygrad and NVRTC's other clients. Call it before importing them.

    Args:
        device: "simulator" also runs kernels in the simulator. None keeps an earlier call's choice, or the GPU.
        compiler: "nvidia" keeps NVIDIA's compiler, to run its code in the simulator. At first it is "raddle".
        nvrtc: whether raddle answers to NVRTC's soname too, as `cuda.bindings` and CuPy know it. By default it does
            unless numba-cuda or CuPy is installed, whose own kernels need NVIDIA's. tinygrad is reached in any case.
        checks: the simulator's optional checkers: all, none, or those named.
        step_limit: how many warp instructions a block may execute.
        threads: how many host threads run blocks. Zero means one for each core.
        compute_capability: what the simulated device claims to be.

    A setting that is None stays as it is. Later calls can change all settings but the last.

    Raises:
        RuntimeError: it is too late, because NVIDIA's library is loaded already.
        ValueError: an argument has no meaning.
    """
    global _compiler
    if device not in (None, "gpu", "simulator"):
        raise ValueError(f"the device is 'gpu' or 'simulator', not {device!r}")
    if compiler not in (None, "raddle", "nvidia"):
        raise ValueError(f"the compiler is 'raddle' or 'nvidia', not {compiler!r}")
    compiles = (compiler or _compiler) == "raddle"
    simulates = device == "simulator" if device else _aliases.is_ours(_aliases.DRIVER)
    settings = _variables(checks, step_limit, threads, compute_capability)
    if settings and not simulates:
        raise ValueError("these settings are the simulator's: pass device='simulator' too")
    if nvrtc and not compiles:
        raise ValueError("nvrtc=True needs raddle as the compiler")
    if nvrtc is None:
        nvrtc = _aliases.is_ours(_aliases.NVRTC) or (compiles and _nvrtc.is_free_to_take())
    _check_free("compiler", _aliases.COMPILER, compiles)
    _check_free("NVRTC", _aliases.NVRTC, nvrtc)
    _check_free("driver", _aliases.DRIVER, simulates)
    if (compiles and _tinygrad.has_opened_another("nvrtc")) or (simulates and _tinygrad.has_opened_another("cuda")):
        raise RuntimeError("raddle.enable() came too late: tinygrad has looked for NVIDIA's libraries already")
    _numba.check_version()

    if simulates:
        _native.configure(settings)
        _aliases.load(_aliases.DRIVER)
        _aliases.load(_aliases.DRIVER_LINK)
    if compiles:
        _aliases.load(_aliases.COMPILER)
        _nvrtc.load(takes_soname=nvrtc, simulates=simulates)
    _tinygrad.adapt(compiles=compiles, simulates=simulates)
    _numba.adapt(compiles=compiles, simulates=simulates)
    _compiler = compiler or _compiler


def _check_free(role: str, soname: str, is_wanted: bool) -> None:
    """A library that is loaded stays, whoever's it is."""
    if is_wanted and _aliases.is_taken(soname):
        raise RuntimeError(
            f"raddle.enable() came too late: another {role} ({soname}) is loaded already. "
            "Call it before importing numba.cuda, or run the program with `python -m raddle`."
        )
    if not is_wanted and _aliases.is_ours(soname):
        raise RuntimeError(f"raddle's {role} is enabled already, and stays for the rest of the process")


def _variables(
    checks: Checks | None,
    step_limit: int | None,
    threads: int | None,
    compute_capability: tuple[int, int] | None,
) -> list[tuple[str, str]]:
    """The settings, spelled as the driver's environment variables."""
    values = {
        "RADDLE_CHECKS": None if checks is None else spell(checks),
        "RADDLE_STEP_LIMIT": step_limit,
        "RADDLE_THREADS": threads,
        "RADDLE_COMPUTE_CAPABILITY": compute_capability and ".".join(map(str, compute_capability)),
    }
    return [(name, str(value)) for name, value in values.items() if value is not None]
