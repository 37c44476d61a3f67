"""A SQLAlchemy statement as the text and the parameters that a driver takes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles

Converters = list[tuple[int, Callable[[Any], Any]]]  # each with the position that it applies to


class Compiled(NamedTuple):
    text: str
    names: Sequence[str]
    constants: dict[str, Any]
    inward: Converters
    outward: Converters
    prepare: bool


def convert(values: list[Any], converters: Converters) -> list[Any]:
    for position, converter in converters:
        if values[position] is not None:
            values[position] = converter(values[position])
    return values


def to_json(value: object) -> str:
    return orjson.dumps(value).decode()


def _array(values: Sequence[Any]) -> object:
    """The driver takes a microsecond to write each number of a list."""
    return list(values) if values and isinstance(values[0], str) else f"{{{to_json(values)[1:-1]}}}"


def compile_for(
    clause: sa.ClauseElement, on_sqlite: bool, given: list[str], prepare: bool
) -> Compiled:
    dialect = sqlite.dialect() if on_sqlite else postgresql.dialect(paramstyle="numeric_dollar")
    compiled: Any = clause.compile(dialect=dialect, column_keys=given)
    names, binds = compiled.positiontup, compiled.binds
    into = {sa.JSON: to_json, sa.ARRAY: to_json if on_sqlite else _array}
    out_of = {sa.JSON: orjson.loads, sa.Boolean: bool} if on_sqlite else {}

    def converters(columns: Sequence[Any], by_type: dict[Any, Any]) -> Converters:
        kinds = (type(column.type) for column in columns)
        return [(place, by_type[kind]) for place, kind in enumerate(kinds) if kind in by_type]

    return Compiled(
        compiled.string,
        names,
        {name: binds[name].value for name in names if not binds[name].required},
        converters([binds[name] for name in names], into),
        converters(getattr(clause, "exported_columns", ()), out_of),
        prepare,
    )


class _OneOf(sa.FunctionElement[bool]):
    inherit_cache = True


def one_of(column: sa.ColumnElement, name: str) -> sa.ColumnElement[bool]:
    """The column is in the list of this name. Unlike IN, it is one statement for any length."""
    return _OneOf(column, sa.bindparam(name, type_=sa.ARRAY(column.type)))


@compiles(_OneOf)
def _write_one_of(element: _OneOf, compiler: Any, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"({column} IN (SELECT value FROM json_each({values})))"
    return f"({column} = ANY({values}))"
