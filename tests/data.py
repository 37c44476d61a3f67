"""Where the public data sets are. They are not part of the project, so tests skip without them."""

import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("WHYHIRE_DATA", Path(__file__).parents[2] / "shared" / "data"))
SPECS = ["recruitment", "utrecht", "callbacks", "promotion", "heloc"]


def public_file(name):
    if not (FOLDER / name).exists():
        pytest.skip(f"the public data file {name} is absent; set WHYHIRE_DATA to its folder")
    return FOLDER / name


def public_pool(name):
    from whyhire import Spec, read_table

    spec = Spec.load(public_file(f"specs/{name}.toml"))
    return read_table(public_file(f"{name}.csv"), spec), spec
