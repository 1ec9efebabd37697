"""Excel workbooks."""

import io
import math
import traceback
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from registry.errors import RegistryError
from registry.output.text_formats import as_text

# Excel's own limits.
MAX_ROWS = 1_048_575
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
_WIDEST_COLUMN = 60


def write_workbook(
    sheets: Mapping[str, pa.Table], stream: IO[bytes], wrapped: Collection[str] = ()
) -> None:
    """Text is written as text, so no name becomes a formula, a date or a link. The `wrapped`
    sheets hold prose."""
    # An archive that fails half-way writes again when it is released. So it is built in memory,
    # and is released below while that memory is still open.
    archive = io.BytesIO()
    with TemporaryDirectory() as folder:
        try:
            _write_sheets(sheets, archive, wrapped, folder)
        except (OSError, FileCreateError) as error:
            cause = error.args[0] if isinstance(error, FileCreateError) else error
            traceback.clear_frames(cause.__traceback__)
            raise RegistryError(
                f"Cannot build the workbook in {Path(folder).parent}: {cause.strerror}. "
                "Make room there, or set $TMPDIR to another folder."
            ) from None
    stream.write(archive.getbuffer())


def _write_sheets(
    sheets: Mapping[str, pa.Table], stream: IO[bytes], wrapped: Collection[str], scratch: str
) -> None:
    columns = {name: _columns(name, table) for name, table in sheets.items()}
    with xlsxwriter.Workbook(stream, {"constant_memory": True, "tmpdir": scratch}) as workbook:
        # A fixed date makes equal tables give equal files.
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        bold = workbook.add_format({"bold": True})
        prose = workbook.add_format({"text_wrap": True, "valign": "top"})
        for name, table in sheets.items():
            style = prose if name in wrapped else None
            sheet = workbook.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for index, (header, values) in enumerate(
                zip(table.column_names, columns[name], strict=True)
            ):
                sheet.write_string(0, index, header, bold)
                texts = [value for value in values[:200].to_pylist() if isinstance(value, str)]
                sheet.set_column(
                    index, index, min(_WIDEST_COLUMN, max(10, *map(len, [header, *texts]))) + 2
                )
            rows = zip(*(values.to_pylist() for values in columns[name]), strict=True)
            for number, row in enumerate(rows, 1):
                for index, value in enumerate(row):
                    if isinstance(value, bool):
                        sheet.write_boolean(number, index, value)
                    elif isinstance(value, str) or (value and not math.isfinite(value)):
                        sheet.write_string(number, index, str(value), style)
                    elif value is not None:
                        sheet.write_number(number, index, value)


def _columns(name: str, table: pa.Table) -> list[pa.Array]:
    advice = "Write TSV or Parquet instead."
    if len(table) > MAX_ROWS:
        raise RegistryError(
            f"{name} has {len(table):,} rows, and Excel holds {MAX_ROWS:,}. {advice}"
        )
    if table.num_columns > MAX_COLUMNS:
        raise RegistryError(
            f"{name} has {table.num_columns:,} columns, and Excel holds {MAX_COLUMNS:,}. {advice}"
        )
    columns = []
    for header, values in zip(table.column_names, table.columns, strict=True):
        values = values.combine_chunks()
        kinds = (
            pa.types.is_integer,
            pa.types.is_floating,
            pa.types.is_decimal,
            pa.types.is_boolean,
        )
        if not any(is_kind(values.type) for is_kind in kinds):
            values = as_text(values)
            if (pc.max(pc.utf8_length(values)).as_py() or 0) > MAX_CELL_CHARACTERS:
                raise RegistryError(
                    f"A value of {header} is too long for a cell of Excel's. {advice}"
                )
        elif pa.types.is_integer(values.type) and _largest(values) >= 10**15:
            # Excel keeps 15 digits, too few for a variant key.
            values = as_text(values)
        columns.append(values)
    return columns


def _largest(values: pa.Array) -> int:
    return max(abs(int(end or 0)) for end in pc.min_max(values).as_py().values())
