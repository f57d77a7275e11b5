"""The C libraries and their headers, as a program in C sees them."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from raddle import _toolkit

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["nvvm", "nvrtc"])
def test_a_header_agrees_with_nvidias(name):
    ours = (ROOT / f"include/{name}.h").read_text()
    [enumerators] = re.findall(r"typedef enum \{(.*?)\}", ours, re.S)
    declarations = re.findall(r"^(?:const char|nv\w+Result|typedef struct) [^;]*;", ours, re.M)
    assert len(declarations) > 14
    # C refuses a second declaration of another type.
    source = f"#include <{name}.h>\n{''.join(declarations)}\nenum {{{enumerators.replace(' NV', ' OUR_NV')}}};\n"
    source += "".join(f'_Static_assert({it} == +OUR_{it}, "");\n' for it in re.findall(r"NV\w+", enumerators))
    command = ["gcc", "-fsyntax-only", "-w", "-I", _toolkit.libdevice().parents[2] / "include", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def test_ten_thousand_compilations_leak_nothing(tmp_path):
    built = Path(shutil.which("raddle")).parent
    libraries = [tmp_path / "libnvvm.so.4", tmp_path / "libnvrtc.so.13"]
    for library in libraries:
        library.symlink_to(built / library.stem)
    command = ["gcc", ROOT / "python/tests/client.c", "-I", ROOT / "include", *libraries, f"-Wl,-rpath,{tmp_path}"]
    subprocess.run([*command, "-o", tmp_path / "client"], check=True)
    assert int(subprocess.check_output([tmp_path / "client", "10000", _toolkit.libdevice()])) <= 0
