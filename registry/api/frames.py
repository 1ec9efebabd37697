"""Answers as Python users get them: rows as a DataFrame, and notes as warnings."""

import warnings
from typing import TypeVar

import pandas as pd
import pyarrow as pa

from registry.errors import RegistryWarning
from registry.output.times import with_odd_times_as_text
from registry.services.answers import Answer

_Rows = TypeVar("_Rows")
# Whole numbers and flags stay what they are where some are missing.
_NULLABLE = {
    **dict.fromkeys([pa.int16(), pa.int32(), pa.int64()], pd.Int64Dtype()),
    pa.bool_(): pd.BooleanDtype(),
}


class Methods:
    """A group of `Registry`'s methods."""

    _db: str


def rows(answer: Answer[_Rows], *, stacklevel: int = 3) -> _Rows:
    """Each warning points at the line that called the method."""
    for note in answer.notes:
        warnings.warn(RegistryWarning(note.text, note.kind, note.analyses), stacklevel=stacklevel)
    return answer.rows


def frame(answer: Answer[pa.Table]) -> pd.DataFrame:
    table = with_odd_times_as_text(rows(answer, stacklevel=4))
    nested = [index for index, field in enumerate(table.schema) if pa.types.is_nested(field.type)]
    plain = table.select([index for index in range(table.num_columns) if index not in nested])
    built: pd.DataFrame = plain.to_pandas(
        types_mapper=_NULLABLE.get, use_threads=len(table) > 100_000
    )
    for index in nested:
        values = pd.Series(table[index].to_pylist(), dtype=object)
        built.insert(index, table.column_names[index], values, allow_duplicates=True)
    return built
