"""Runs the commands and the Python of the README and of `docs/`, in a folder that has only `examples/`.

In a `console` block a command must print the lines that follow it, where a line of `...` stands for any. A block that
installs or builds raddle takes minutes, so `cargo xtask install` runs those. `xtask` checks its own commands itself.
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCKS = [
    pytest.param(kind, text, id=f"{page.name}-{number}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, (kind, text) in enumerate(
        re.findall(r"^```(sh|console|python)\n(.*?)^```", page.read_text(), re.M | re.S)
    )
    if "xtask" not in text
]
INSTALLS = [block for block in BLOCKS if re.search(r"^(pip|cargo) (install|wheel|build)", block.values[1], re.M)]
USES = [block for block in BLOCKS if block not in INSTALLS]
FROM_CLONE = [block for block in USES if "cargo run" in block.values[1]]

LAUNCH = """$ raddle launch examples/saxpy.cu --grid 1 --block 4 4 2 range:f32:4 ones:f32:4
argument 3: f32[4] = [1.0 3.0 5.0 7.0]
"""
WITH_LIBRARIES = """$ python -c 'import raddle; print(raddle.compile("examples/saxpy.cu").count(".entry"))'
1
$ L=$PWD/../prefix/lib/raddle; gcc client.c -I../prefix/include/raddle $L/lib* -Wl,-rpath,$L
$ ./a.out 1 /dev/null
0
$ raddle doctor | grep -c 'found *libraries'
1
"""


def run(kind, text, folder, **variables):
    def output(*command):
        environment = os.environ | {"XDG_CACHE_HOME": str(folder / ".cache")} | variables
        return subprocess.run(command, cwd=folder, env=environment, text=True, stdout=-1, stderr=subprocess.STDOUT)

    if kind != "console":
        (folder / "block").write_text(text)
        done = output(*(["bash", "-eo", "pipefail"] if kind == "sh" else [sys.executable]), "block")
        assert done.returncode == 0, done.stdout
        return
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
        done = output("bash", "-c", command)
        pattern = "".join("(.*\n)*" if line == "...\n" else re.escape(line) for line in shown.splitlines(True))
        assert re.fullmatch(pattern, done.stdout.replace(f"{folder}/", "")), f"$ {command}\n{done.stdout}"
        assert done.returncode == bool(re.search(r"^(error|raddle\.Fault):", shown, re.M)), done.stdout


def with_examples(folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    return folder


@pytest.mark.parametrize(("kind", "text"), USES)
def test_a_block_runs(kind, text, tmp_path):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    run(kind, text.replace("cargo run -qr --", "raddle"), with_examples(tmp_path), PATH=path, HOME=str(tmp_path))


@pytest.fixture
def clone(tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    return tmp_path / "clone"


@pytest.mark.install
@pytest.mark.parametrize(("kind", "text"), FROM_CLONE)
def test_a_fresh_clone_with_empty_caches_runs_a_block(kind, text, clone, tmp_path):
    (tmp_path / "cargo").mkdir()
    # It may say where this machine finds its packages.
    for settings in Path(os.environ.get("CARGO_HOME", "~/.cargo")).expanduser().glob("config*"):
        shutil.copy(settings, tmp_path / "cargo")
    run(kind, text, clone, CARGO_HOME=str(tmp_path / "cargo"), CARGO_TARGET_DIR=str(clone / "target"), VIRTUAL_ENV="")


@pytest.mark.install
@pytest.mark.parametrize(("kind", "text"), INSTALLS)
def test_what_a_block_installs_works_outside_the_clone(kind, text, clone, tmp_path):
    prefix, elsewhere = tmp_path / "prefix", with_examples(tmp_path / "elsewhere")
    subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
    others = [folder for folder in os.environ["PATH"].split(":") if not Path(folder, "raddle").exists()]
    variables = {"PATH": ":".join([f"{prefix}/bin", *others]), "PYTHONPATH": "", "CARGO_INSTALL_ROOT": str(prefix)}
    run(kind, text, clone, **variables)
    if "cargo build" in text:
        shutil.copy(clone / "target/release/raddle", prefix / "bin")
    shutil.rmtree(clone)
    shutil.copy(ROOT / "python/tests/client.c", elsewhere)
    run("console", LAUNCH + WITH_LIBRARIES * ("pip install" in text), elsewhere, **variables)


def test_the_plot_shows_todays_figures():
    picture = runpy.run_path(str(ROOT / "tools/plot.py"))["picture"]((ROOT / "docs/performance.md").read_text())
    assert picture == (ROOT / "docs/speed.svg").read_text(), "run tools/plot.py"
    assert picture.count("<rect") > 5
