"""The set-up script, the lock, start-up, and the page that lists the settings."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from whyhire_service.settings import Settings

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_the_lock_pins_every_dependency_and_nothing_particular_to_a_machine():
    lines = (ROOT / "requirements.lock").read_text().splitlines()[1:]
    assert all(re.fullmatch(r"(?!nvidia|cuda)[a-z0-9-]+==[a-z0-9.]+", line) for line in lines)
    pins, project = dict(line.split("==") for line in lines), PROJECT["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            assert pins.get(canonicalize_name(wanted.name), "") in wanted.specifier, "scripts/lock"
    assert pins["torch"] == "2.13.0"


def test_setup_installs_again_only_for_a_new_extra_or_a_changed_lock(tmp_path):
    for name in ("scripts/setup", "pyproject.toml", "requirements.lock"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    (tmp_path / "pip.py").write_text("import sys; 'install' in sys.argv and print(sys.argv[-1])")

    def installed(*extras):
        line = [tmp_path / "scripts/setup", *extras]
        done = subprocess.run(line, capture_output=True, text=True, check=True, cwd=os.sep)
        return done.stderr.splitlines()[1:]

    assert [installed(), installed()] == [["."], []]
    assert [installed("dev", "neural"), installed("dev"), installed()] == [
        [".[dev,neural]"],
        [],
        [],
    ]
    with (tmp_path / "requirements.lock").open("a") as lock:
        lock.write("more==1\n")
    assert [installed(), installed("dev")] == [["."], [".[dev]"]]


def test_every_setting_is_on_the_operations_page():
    packages = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    source = "".join(f.read_text() for p in packages for f in (ROOT / p).rglob("*.py"))
    settings = set(re.findall(r"WHYHIRE_[A-Z_]+", source)) - {"WHYHIRE_SUPERVISED"}
    settings |= {f"WHYHIRE_{name.upper()}" for name in Settings.model_fields}
    page = (ROOT / "docs/operations.md").read_text()
    assert set(re.findall(r"^\| `(WHYHIRE_\w+)`", page, re.MULTILINE)) == settings


def test_help_loads_no_heavy_library():
    line = [sys.executable, "-X", "importtime", "-m", "whyhire_cli", "--help"]
    imports = subprocess.run(line, check=True, capture_output=True, text=True).stderr
    loaded = set(re.findall(r"\| +(\w+)", imports))
    assert "click" in loaded
    assert not loaded & {"numpy", "pydantic", "sqlalchemy", "celery", "flask"}
