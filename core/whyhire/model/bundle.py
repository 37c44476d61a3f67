"""A model as bytes: a zip of `manifest.json` and the classifier's own file. Nothing is pickled."""

import io
import json
import zipfile
from importlib import import_module

from whyhire.advice.records import Durability
from whyhire.audit.reference import Reference
from whyhire.errors import ModelError
from whyhire.explain.background import Background
from whyhire.model.encoding import Encoding
from whyhire.model.evaluation import Evaluation
from whyhire.model.model import Model
from whyhire.records import Record
from whyhire.spec import Spec

BUNDLE_VERSION = 1
_CLASSIFIERS = {
    "catboost": ("whyhire.model.trees", "Trees"),
    "network": ("whyhire.neural.network", "Network"),
}


class _Parts(Record):
    """The GAN is left out: it is trained later and stored as its own artefact."""

    spec: Spec
    encoding: Encoding
    threshold: float
    background: Background
    evaluation: Evaluation | None
    reference: Reference | None
    durability: Durability | None


class _Manifest(Record):
    version: int
    kind: str
    parts: _Parts


def to_bytes(model: Model) -> bytes:
    parts = _Parts(**{name: getattr(model, name) for name in _Parts.model_fields})
    manifest = _Manifest(version=BUNDLE_VERSION, kind=model.kind, parts=parts)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.writestr("manifest.json", manifest.model_dump_json())
        bundle.writestr("classifier", model.classifier.to_bytes())
    return buffer.getvalue()


def from_bytes(data: bytes) -> Model:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as bundle:
            raw, classifier = json.loads(bundle.read("manifest.json")), bundle.read("classifier")
        if raw["version"] > BUNDLE_VERSION:
            raise ModelError("This model was saved by a later release. Upgrade whyhire.")
        manifest = _Manifest.model_validate(raw)
        module, name = _CLASSIFIERS[manifest.kind]
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise ModelError(f"This is not a whyhire model bundle: {error}") from None
    kind = getattr(import_module(module), name)
    parts = manifest.parts
    return Model(classifier=kind.from_bytes(classifier, parts.encoding), **dict(parts))
