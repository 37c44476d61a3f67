"""CSV in which users' text stays text when a spreadsheet opens it."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

# Some spreadsheets also start a formula at the full-width forms of = + - and @.
_FORMULA = r"^([\t\r\n]|[\s\p{Z}]*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}])"
_NUMBER = r"^-\d+(\.\d+)?$"


def to_csv(frame: pd.DataFrame, header: bool = True) -> bytes:
    """The frame's columns as UTF-8 CSV, with an apostrophe before any text that would run."""
    columns = [_defuse(pa.array(cells, from_pandas=True)) for _, cells in frame.items()]
    names = _defuse(pa.array(map(str, frame.columns), pa.string())).to_pylist()
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=header)
    pyarrow.csv.write_csv(pa.table(columns, names=names), sink, options)
    return sink.getvalue().to_pybytes()


def _defuse(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return cells
    risky = pc.and_not(
        pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMBER)
    )
    if not pc.any(risky).as_py():
        return cells
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
