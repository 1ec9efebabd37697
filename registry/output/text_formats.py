"""TSV, CSV, JSON and Markdown. All but Markdown keep every digit."""

import json
import math
import re
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from registry.output.terminal import readable

_ROWS_AT_ONCE = 65_536
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")


def as_text(values: pa.Array) -> pa.Array:
    """Lists are joined by commas."""
    is_list = pa.types.is_list(values.type)
    if not _casts_to_text(values.type.value_type if is_list else values.type):
        return pa.array([None if v is None else str(v) for v in values.to_pylist()], pa.string())
    if is_list:
        # A null among the items would make the whole text null.
        values = pa.concat_arrays([values])
        items = pc.fill_null(values.values.cast(pa.string()), "")
        joined = pc.binary_join(pa.ListArray.from_arrays(values.offsets, items), ",")
        return pc.if_else(values.is_valid(), joined, None)
    return values.cast(pa.string())


def _casts_to_text(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind) or pa.types.is_interval(kind) or pa.types.is_binary(kind))


def write_delimited(
    table: pa.Table, stream: IO[bytes], separator: str, header: bool = True
) -> None:
    """CSV is for spreadsheets, so a text that one would run as a formula gets a leading
    apostrophe there. TSV is for programs, and is exact."""

    def cells(values: pa.Array) -> pa.Array:
        text = pc.fill_null(as_text(values), "")
        if pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type):
            return text
        if separator == ",":
            text = pc.replace_substring_regex(text, r"^(\s*[=+@-]|[\t\r])", r"'\1")
        special = pc.match_substring_regex(text, f'["\r\n{separator}]')
        if not pc.any(special).as_py():
            return text
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        return pc.if_else(special, quoted, text)

    if header:
        names = cells(pa.array(table.column_names)).to_pylist()
        stream.write((separator.join(names) + "\n").encode())
    for batch in table.to_batches(_ROWS_AT_ONCE):
        if len(batch):
            lines = pc.binary_join_element_wise(*map(cells, batch.columns), separator)
            whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
            stream.write(whole[0].as_buffer())
            stream.write(b"\n")


def json_value(value: Any) -> Any:
    """JSON has no infinity, so it becomes the string "inf" or "-inf"."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, list) and value and not isinstance(value[0], str):
        return list(map(json_value, value))
    if isinstance(value, dict):
        return {name: json_value(inner) for name, inner in value.items()}
    return value


def write_json(table: pa.Table, stream: IO[bytes]) -> None:
    encode, opening = json.JSONEncoder(default=str).encode, "[\n"
    for batch in table.to_batches(_ROWS_AT_ONCE):
        if len(batch):
            rows = (encode(json_value(row)) for row in batch.to_pylist())
            stream.write((opening + ",\n".join(rows)).encode())
            opening = ",\n"
    stream.write(b"\n]\n" if len(table) else b"[]\n")


def markdown_text(value: Any) -> str:
    text = readable(value)
    if isinstance(value, int | float):
        return text
    text = _MARKUP.sub(r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_lines(table: pa.Table) -> Iterator[str]:
    yield f"| {' | '.join(map(markdown_text, table.column_names))} |"
    numeric = (pa.types.is_integer(f.type) or pa.types.is_floating(f.type) for f in table.schema)
    yield f"|{'|'.join('--:' if right else '---' for right in numeric)}|"
    for batch in table.to_batches(_ROWS_AT_ONCE):
        for row in zip(*(values.to_pylist() for values in batch.columns), strict=True):
            yield f"| {' | '.join(map(markdown_text, row))} |"
