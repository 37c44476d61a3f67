"""The bundle format: a zip of `manifest.json`, the classifier and its refits, with no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from whyhire.advice.records import Durability
from whyhire.errors import ModelError
from whyhire.model.evaluation import Evaluation
from whyhire.model.recipe import Recipe
from whyhire.model.reference import Reference
from whyhire.neural.weights import Advisers
from whyhire.peers import Peers
from whyhire.records import Record
from whyhire.scoring.background import Background
from whyhire.scoring.encoding import Encoding
from whyhire.spec import Spec

BUNDLE_VERSION = 2
MAX_BYTES = 2**30
_CLASSIFIERS = {
    "catboost": ("whyhire.scoring.trees", "Trees"),
    "network": ("whyhire.neural.network", "Network"),
}


class _Parts(Record):
    spec: Spec
    encoding: Encoding
    threshold: float
    background: Background
    evaluation: Evaluation | None
    reference: Reference | None
    durability: Durability | None
    advisers: Advisers | None = None
    peers: dict[str, Peers] = {}
    recipe: Recipe | None = None


class _Manifest(Record):
    version: int
    kind: str
    parts: _Parts


def pack(fields: Mapping[str, Any]) -> bytes:
    """The bundle for a model's fields."""
    classifier = fields["classifier"]
    parts = _Parts(**{name: fields[name] for name in _Parts.model_fields})
    manifest = _Manifest(version=BUNDLE_VERSION, kind=classifier.kind, parts=parts)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        for name, content in (
            ("manifest.json", manifest.model_dump_json().encode()),
            ("classifier", classifier.to_bytes()),
            ("refits", (parts.durability and parts.durability.refits) or b""),
        ):
            # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
            bundle.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def read_file(path: str | Path) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from None


def unpack(data: bytes) -> dict[str, Any]:
    """The fields of the model in a bundle."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as bundle:
            if sum(member.file_size for member in bundle.infolist()) > MAX_BYTES:
                raise ModelError(f"This bundle unpacks to more than {MAX_BYTES:,} bytes.")
            raw, classifier = json.loads(bundle.read("manifest.json")), bundle.read("classifier")
            if "refits" in bundle.namelist() and (refits := bundle.read("refits")):
                raw["parts"]["durability"]["refits"] = refits
        if raw["version"] > BUNDLE_VERSION:
            raise ModelError("This model was saved by a later release. Upgrade whyhire.")
        manifest = _Manifest.model_validate(raw)
        module, name = _CLASSIFIERS[manifest.kind]
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        cause = "This is not a whyhire model bundle"
        raise ModelError(f"{cause}: {error}", redacted=f"{cause}.") from None
    kind = getattr(import_module(module), name)
    parts = manifest.parts
    return dict(parts, classifier=kind.from_bytes(classifier, parts.encoding))
