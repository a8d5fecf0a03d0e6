"""The whole book, built in the smoke profile by the command that users run."""

import compileall
import os
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from bclit.chapters import ROOT


@dataclass
class Built:
    out: Path
    said: str


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    def build(*arguments, data=None, **variables):
        folder = tmp_path_factory.mktemp("book")
        environment = {k: v for k, v in os.environ.items() if k != "BCLIT_DATA"} | variables
        environment |= {"BCLIT_DATA": str(data)} if data else {}
        command = (sys.executable, "-m", "bclit", "build", "--profile", "smoke", *arguments)
        return Built(folder / "_build", run(*command, cwd=folder, env=environment))

    return build


@pytest.fixture(scope="session")
def offline_book(build, tmp_path_factory):
    """Built without any data files, by a wheel unpacked read-only outside the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    (wheel,) = folder.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(folder / "site")
    compileall.compile_dir(folder / "site", quiet=1)  # As pip does.
    installed = set((folder / "site").rglob("*"))
    for path in installed:
        path.chmod(0o555)
    # Root ignores permissions, so caches are sent elsewhere and the folder is compared afterwards.
    compiled = Path(os.environ.get("NUMBA_CACHE_DIR") or folder / "numba")
    caches = {"NUMBA_CACHE_DIR": str(compiled), "PYTHONDONTWRITEBYTECODE": "1"}
    built = build(PYTHONPATH=str(folder / "site"), **caches)
    assert set((folder / "site").rglob("*")) == installed
    where = (sys.executable, "-Bc", "import bclit.chapters as c; print(c.ROOT)")
    assert str(folder) in run(
        *where, cwd=built.out, env=os.environ | {"PYTHONPATH": f"{folder}/site"}
    )
    for path in installed:
        path.chmod(0o755)
    return built
