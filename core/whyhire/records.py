"""Frozen records that turn into JSON and back, arrays included, with no pickle."""

import base64
import io
import weakref
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")


R = TypeVar("R", bound=BaseModel)
T = TypeVar("T")


def derived(derive: Callable[[R], T]) -> Callable[[R], T]:
    """Cache a function of one record for as long as it lives. A record with a dict has no hash."""
    known: dict[int, T] = {}

    @wraps(derive)
    def recall(record: R) -> T:
        if id(record) not in known:
            known[id(record)] = derive(record)
            weakref.finalize(record, known.pop, id(record), None)
        return known[id(record)]

    return recall


def _read_array(value: Any) -> np.ndarray:
    if isinstance(value, str):
        return np.load(io.BytesIO(base64.b64decode(value)), allow_pickle=False)
    return np.asarray(value)


def _write_array(array: np.ndarray) -> str:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return base64.b64encode(buffer.getvalue()).decode()


Array = Annotated[
    np.ndarray, PlainValidator(_read_array), PlainSerializer(_write_array, when_used="json")
]
