"""The wheel, unpacked outside the checkout and run on this environment's libraries, less torch.
scripts/check-install does the same in clean environments."""

import os
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest

from tests.install.trial import ROOT, try_out
from tests.service import SMALL_SPEC, small_history


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("whyhire-*-py3-none-any.whl"))) as archive:
        yield archive


def test_the_wheel_holds_all_of_the_seven_packages_and_nothing_else(wheel):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = [ROOT / p for p in project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
    sources = {
        str(path.relative_to(package.parent))
        for package in packages
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert held == sources
    assert {name.split("/")[0] for name in held} == {
        "whyhire",
        *(f"whyhire_{name}" for name in ("training", "db", "service", "worker", "api", "cli")),
    }
    assert {Path(name).suffix for name in held} >= {".py", ".html", ".css", ".typed"}
    assert {Path(name).suffix for name in held} <= {".py", ".html", ".css", ".typed", ".js", ".svg"}
    assert any(name.startswith("whyhire_db/migrations/versions/") for name in held)


def test_the_product_works_outside_the_checkout_without_torch(wheel, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (site,) = (tmp_path / "venv").glob("lib/python*/site-packages")
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if library.suffix != ".pth" and not library.name.startswith(("torch", "whyhire")):
            (site / library.name).symlink_to(library)
    wheel.extractall(site)
    # numba takes its compiled kernels from the checkout if their sources have the same times.
    for cache in ROOT.glob("core/whyhire/**/__pycache__"):
        copy = site / cache.relative_to(ROOT / "core")
        copy.mkdir(exist_ok=True)
        for kernel in cache.glob("*.nb[ic]"):
            (copy / kernel.name).write_bytes(kernel.read_bytes())
        for source in cache.parent.glob("*.py"):
            os.utime(copy.parent / source.name, ns=(0, source.stat().st_mtime_ns))
    python = tmp_path / "venv" / "bin" / "python"
    small_history().to_csv(tmp_path / "history.csv", index=False)
    (tmp_path / "spec.toml").write_text(SMALL_SPEC.dumps())
    main_job = ["run", "history.csv", "--spec=spec.toml"]
    try_out([python, "-m", "whyhire_cli"], tmp_path, main_job, neural=False)
