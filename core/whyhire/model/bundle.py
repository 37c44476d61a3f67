"""A model as the bytes that the service stores."""

from whyhire.model.manifest import pack, unpack
from whyhire.model.model import Model


def to_bytes(model: Model, advisers: bool = False) -> bytes:
    """The GAN is left out unless asked for, since the service stores it as its own artefact."""
    return pack(vars(model) | ({} if advisers else {"advisers": None}))


def from_bytes(data: bytes) -> Model:
    return Model(**unpack(data))
