"""`python -m raddle`: runs an unmodified program with raddle enabled, in its child processes too."""

import argparse
import os
import runpy
import sys
from pathlib import Path

import raddle


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m raddle",
        usage="%(prog)s [--simulate] [--compiler NAME] [--[no-]nvrtc] (SCRIPT | -m MODULE) [ARGUMENT...]",
        description="Runs a Python program whose kernels, of Numba, tinygrad or NVRTC, raddle compiles.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"raddle {raddle.__version__}")
    parser.add_argument("--simulate", action="store_true", help="run the kernels in the simulator, with no GPU")
    parser.add_argument("--compiler", choices=["raddle", "nvidia"], default="raddle", help="whose compiler to use")
    parser.add_argument(
        "--nvrtc",
        action=argparse.BooleanOptionalAction,
        help="answer to NVRTC's soname too [default: unless numba-cuda or CuPy is installed]",
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module, not a script")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="the program and its arguments")
    options = parser.parse_args()
    if not options.program:
        parser.error("name a script, or a module after -m")
    name = options.program[0]
    if not options.is_module and not Path(name).exists():
        parser.error(f"{name} does not exist")

    try:
        raddle.enable("simulator" if options.simulate else None, compiler=options.compiler, nvrtc=options.nvrtc)
    except (RuntimeError, ValueError) as error:
        parser.error(str(error))
    _pass_on("simulator" if options.simulate else "", options.compiler, options.nvrtc)

    sys.argv = options.program
    if options.is_module:
        runpy.run_module(name, run_name="__main__", alter_sys=True)
    else:
        if not sys.flags.safe_path:
            sys.path[0] = str(Path(name).resolve().parent)
        runpy.run_path(name, run_name="__main__")


def _pass_on(device: str, compiler: str, nvrtc: bool | None) -> None:
    """Has child processes of this Python environment run `_startup/sitecustomize.py`."""
    startup = str(Path(__file__).with_name("_startup"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [startup, os.environ.get("PYTHONPATH")]))
    os.environ["_RADDLE_ENABLE"] = f"{device},{compiler},{nvrtc},{sys.prefix}"


if __name__ == "__main__":
    main()
