"""Dropping what is not one of our messages. Celery would exit on it, and no job depends on it."""

import logging
from typing import Literal

from kombu.transport import redis, virtual
from pydantic import Base64Bytes, BaseModel, Field, ValidationError

logger = logging.getLogger(__name__)


class _Headers(BaseModel):
    task: str
    id: str


class _Properties(BaseModel):
    delivery_tag: str
    delivery_info: dict[str, object]
    body_encoding: Literal["base64"]


class _Envelope(BaseModel):
    headers: _Headers
    properties: _Properties
    content_type: Literal["application/json"] = Field(alias="content-type")
    body: Base64Bytes


def note_dropped() -> None:
    logger.warning("Dropped an unreadable message")


class ValidatingTransport(virtual.Transport):
    def _deliver(self, message: object, queue: str) -> None:
        try:
            _Envelope.model_validate(message)
        except ValidationError:
            note_dropped()
        else:
            super()._deliver(message, queue)


class RedisTransport(ValidatingTransport, redis.Transport):
    def on_readable(self, fileno: int) -> None:
        try:
            super().on_readable(fileno)
        except ValueError:  # not JSON
            note_dropped()
