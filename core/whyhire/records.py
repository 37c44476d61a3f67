"""Frozen records that turn into JSON and back, arrays included, with no pickle."""

import base64
import io
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")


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
