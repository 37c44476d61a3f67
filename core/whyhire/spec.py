"""The spec: what each column is, and what a candidate can change."""

import difflib
import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomlkit
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from whyhire.errors import SpecError
from whyhire.values import fold, to_text

SPEC_VERSION = 1
MAX_FEATURES = 1000

Kind = Literal["number", "integer", "boolean", "ordinal", "category", "tags"]
Word = Annotated[
    str, BeforeValidator(lambda v: to_text(v) if isinstance(v, str | int | float) else v)
]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
Positive = Annotated[float, Field(gt=0)]

_KINDS_BY_KEY = {
    "min": ("number", "integer"),
    "max": ("number", "integer"),
    "step": ("number", "integer"),
    "unit": ("number", "integer"),
    "max_change": ("number", "integer", "ordinal", "tags"),
    "levels": ("ordinal",),
    "choices": ("category", "tags"),
}


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                near = difflib.get_close_matches(str(key).lower(), cls.model_fields, n=1)
                fix = (
                    f"Did you mean {near[0]!r}?" if near else f"Use {', '.join(cls.model_fields)}."
                )
                raise ValueError(f"{key!r} is not a known key. {fix}")
        return data

    @classmethod
    def parse(cls, data: object) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            problems = "\n".join(f"  {_describe(problem)}" for problem in error.errors())
            raise SpecError(f"The spec is not valid:\n{problems}") from None


class Feature(_Section):
    """A column that the model may use."""

    kind: Kind
    label: str | None = None
    min: float | None = None
    max: float | None = None
    change: Literal["fixed", "up", "down", "any"] = "fixed"
    max_change: Positive | None = None
    step: Positive | None = None
    scale: Positive | None = None
    missing: tuple[Word, ...] = ()
    unit: Name | None = None  # a word that may follow the number in a cell
    about: Literal["candidate", "employer"] = "candidate"
    monotone: bool = True
    levels: tuple[Word, ...] | None = None
    separator: str = Field(default=",", min_length=1)
    choices: tuple[Word, ...] | None = None  # the categories or tags that advice may name

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "integer")

    @property
    def direction(self) -> int:
        """1 if the score may only rise with the value, -1 if it may only fall, otherwise 0."""
        return {"up": 1, "down": -1}.get(self.change, 0) if self.monotone else 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, kinds in _KINDS_BY_KEY.items():
            if getattr(self, key) is not None and self.kind not in kinds:
                raise ValueError(
                    f"{key} does not apply to kind {self.kind!r}. "
                    f"Remove it, or set kind to {' or '.join(kinds)}."
                )
        levels = [fold(level) for level in self.levels or ()]
        if self.kind == "ordinal" and (len(levels) < 2 or len({"", *levels}) <= len(levels)):
            raise ValueError(
                "an ordinal needs two or more distinct levels. List them lowest first."
            )
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min:g}) is above max ({self.max:g}). Swap them.")
        if self.kind == "integer" and self.step is not None and self.step % 1:
            raise ValueError('an integer needs a whole step. Round it, or set kind = "number".')
        if self.kind == "category" and self.change in ("up", "down"):
            raise ValueError('a category has no order. Set change = "any", or kind = "ordinal".')
        if self.about == "employer" and self.change != "fixed":
            raise ValueError("a candidate cannot change the employer's factor. Remove change.")
        return self


class Outcome(_Section):
    """The column that holds people's decisions."""

    column: Name
    positive: tuple[Word, ...] = Field(min_length=1)
    negative: tuple[Word, ...] = ()
    undecided: tuple[Word, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        lists = (self.positive, self.negative, self.undecided)
        for word, count in Counter(w for words in lists for w in set(map(fold, words))).items():
            if count > 1:
                raise ValueError(
                    f"{word!r} is in two of positive, negative and undecided. Keep one."
                )
        if "" in (*self.positive, *self.negative):
            raise ValueError("a blank cell always means undecided. Remove the empty value.")
        return self


class Protected(_Section):
    """A column that is audited and never used by the model."""

    kind: Literal["sex", "race", "age", "other"]
    labels: dict[Word, Word] = {}
    missing: tuple[Word, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind == "age" and self.labels:
            raise ValueError('an age is in years. Remove labels, or set kind = "other" for bands.')
        codes = {fold(code): fold(label) for code, label in self.labels.items()}
        for label in codes.values():
            if codes.get(label, label) != label:
                raise ValueError(f"{label!r} is both a label and another label's code. Rename it.")
        return self


class Contact(_Section):
    """The columns that say who a candidate is."""

    name: Name | None = None
    email: Name | None = None


class FileHints(_Section):
    """Answers for a file that could be read in more than one way."""

    decimal: Literal[".", ","] | None = None
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    encoding: str | None = None
    sheet: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.separator in ('"', "\n", "\r", "\0"):
            raise ValueError(f"{self.separator!r} cannot part cells. Remove separator.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(
                f"{self.encoding!r} is not an encoding. Use a name such as cp1252."
            ) from None
        return self


class ModelSettings(_Section):
    """How the pool's models are trained."""

    kind: Literal["catboost", "network"] = "catboost"
    gan: bool = False
    iterations: int | None = Field(default=None, ge=1, le=5000)  # None: chosen by validation
    depth: int | None = Field(default=None, ge=1, le=8)


class Spec(_Section):
    """One pool's columns and rules. Build it with `load`, `loads` or `parse`."""

    version: int = Field(default=SPEC_VERSION, ge=1)
    name: Name
    id: Name | None = None
    threshold: float | None = Field(default=None, gt=0, lt=1)
    recommend: float | None = Field(default=None, gt=0, lt=1)  # a share, in place of a threshold
    audit_by: tuple[Name, ...] = ()
    max_changes: int = Field(default=4, ge=1)
    outcome: Outcome
    contact: Contact = Contact()
    protected: dict[Name, Protected] = {}
    features: dict[Name, Feature] = Field(default={}, max_length=MAX_FEATURES)
    file: FileHints = FileHints()
    model: ModelSettings = ModelSettings()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.version > SPEC_VERSION:
            raise ValueError(f"version {self.version} is from a later release. Upgrade whyhire.")
        if self.threshold is not None and self.recommend is not None:
            raise ValueError("threshold and recommend both set the cut-off. Keep one.")
        roles: dict[str, str] = {}
        for role, column in (
            ("id", self.id),
            ("outcome.column", self.outcome.column),
            ("contact.name", self.contact.name if self.contact.name != self.id else None),
            ("contact.email", self.contact.email if self.contact.email != self.id else None),
            *((f"protected.{name}", name) for name in self.protected),
            *((f"features.{name}", name) for name in self.features),
            *(("audit_by", name) for name in self.context),
        ):
            if column is None:
                continue
            if (first := roles.get(fold(column))) is not None:
                raise ValueError(f"the column {column!r} is both {first} and {role}. Keep one.")
            roles[fold(column)] = role
        return self

    @property
    def context(self) -> list[str]:
        """The `audit_by` columns that are kept for the audit alone."""
        return [name for name in self.audit_by if name not in self.features]

    def label(self, column: str) -> str:
        """The name that people see for a column."""
        feature = self.features.get(column)
        return (feature and feature.label) or column.replace("_", " ")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            return cls.loads(Path(path).read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeDecodeError) as error:
            raise SpecError(f"Cannot read the spec {path} as a UTF-8 file: {error}") from None

    @classmethod
    def loads(cls, text: str) -> Self:
        try:
            return cls.parse(tomllib.loads(text))
        except (ValueError, RecursionError) as error:
            raise SpecError(f"The spec is not valid TOML: {error}") from None

    def dumps(self) -> str:
        """The spec as TOML, with its format version and without defaults."""
        data = self.model_dump(mode="json", exclude_defaults=True)
        return tomlkit.dumps({"version": self.version} | data)


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    match problem["type"]:
        case "missing":
            return f"{key} is missing. Add it."
        case "tuple_type":
            return f"{key} must be a list. Put its values in [brackets]."
        case "model_type" | "dict_type":
            return f"{key or 'The spec'} must be a table of keys and values."
        case "value_error":
            return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    return f"{key}: {problem['msg']}, not {problem['input']!r:.80}."
