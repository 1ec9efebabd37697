"""Core queries as Trino's SQL: the same meaning as elsewhere, in a form that lets it skip files."""

import math
from typing import Any

import numpy as np
import sqlalchemy as sa
from trino.sqlalchemy.compiler import TrinoSQLCompiler
from trino.sqlalchemy.dialect import TrinoDialect

from registry.arrays import Integers
from registry.model.result_tables import OWNERS, RESULTS_PER_UPLOAD
from registry.store.database import NOT_FINITE, Query
from registry.store.export_folder import upload_prefix
from registry.store.expressions import Expression, NumberList, as_quotient, real

# Given more ranges of one column, the hive connector reads all between the first and the last.
_MOST_RANGES = 100
# Longer lists take seconds to plan, and would pass the limit on a query's length.
_LONGEST_LIST = 1000


def trino_sql(query: Query, folder: str | None = None) -> str:
    """`folder` is where the export is, as the cluster spells it in `$path`."""
    dialect = TrinoDialect(paramstyle="named")
    return str(_Compiler(dialect, query, folder))


class _Compiler(TrinoSQLCompiler):  # type: ignore[misc]
    def __init__(self, dialect: TrinoDialect, query: Query, folder: str | None) -> None:
        self._folder = folder
        super().__init__(dialect, query, compile_kwargs={"literal_binds": True})

    def render_literal_value(self, value: Any, type_: Any) -> str:
        if not isinstance(value, float):
            return str(super().render_literal_value(value, type_))
        # Without an exponent it would be a DECIMAL, whose arithmetic rounds.
        return f"{value:.17e}" if math.isfinite(value) else f"DOUBLE '{NOT_FINITE[str(value)]}'"

    def visit_truediv_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        # SQLAlchemy would divide by a DECIMAL with no fraction, and so round to a whole number.
        divisor = self.process(real(binary.right), **options)
        return f"{self.process(binary.left, **options)} / {divisor}"

    def visit_between_op_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        bounds = [getattr(bound, "value", None) for bound in binary.right.clauses]
        if _values_per_upload(binary.left) and all(isinstance(bound, int) for bound in bounds):
            return self._in_ranges(binary.left, np.array([bounds]), options)
        return str(super().visit_between_op_binary(binary, operator, **options))

    def visit_custom_op_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        if not isinstance(binary.right, NumberList):
            return str(super().visit_custom_op_binary(binary, operator, **options))
        numbers, (column, divisor) = binary.right.numbers, as_quotient(binary.left)
        listed = f"{self.process(binary.left, **options)} IN {_spelled(binary.right)}"
        if not _values_per_upload(column):
            return listed
        runs = _runs(numbers)
        ranges = self._in_ranges(column, runs * divisor + np.array([0, divisor - 1]), options)
        exact = (runs[:, 1] - runs[:, 0] + 1).sum() == len(numbers)
        return ranges if exact else f"({ranges} AND {listed})"

    def _in_ranges(self, key: Expression, ranges: Integers, options: dict[str, Any]) -> str:
        """Trino skips row groups by ranges of a bare column, and whole files by their paths."""
        column = self.process(key, **options)
        test = " OR ".join(f"{column} BETWEEN {first} AND {last}" for first, last in ranges)
        if self._folder is None:
            return f"({test})"
        table, uploads = _stored_table(key), ranges // _values_per_upload(key)
        path = column.rpartition(".")[0] + '."$path"'

        def start(upload: int) -> str:
            prefix = f"{self._folder}/{table}/{upload_prefix(upload)}"
            return self.render_literal_value(prefix, sa.String())

        files = " OR ".join(
            f"{path} BETWEEN {start(first)} AND {start(last + 1)}"
            for first, last in np.unique(uploads, axis=0).tolist()
        )
        return f"(({test}) AND ({files}))"


def _stored_table(column: Expression) -> str:
    """The name of the table that a column is read from directly; else nothing."""
    rows = getattr(column, "table", None)
    rows = rows.element if isinstance(rows, sa.Alias) else rows
    return rows.name if isinstance(rows, sa.Table) else ""


def _values_per_upload(column: Expression) -> int:
    """What a column is divided by to give its row's upload, and so its files; 0 if it cannot."""
    table = _stored_table(column)
    if table not in OWNERS:
        return 0
    key, scale = OWNERS[table]
    return {key: scale * RESULTS_PER_UPLOAD, "upload_id": 1}.get(column.name, 0)


def _runs(numbers: Integers) -> Integers:
    """Rows of first and last that cover sorted numbers: exactly, if few ranges can."""
    gaps = np.diff(numbers)
    cuts = np.flatnonzero(gaps > 1)
    if len(cuts) >= _MOST_RANGES:
        # Each range is tested on every row, so it must spare a fair part of them.
        cuts = np.flatnonzero(gaps > gaps.sum() / _MOST_RANGES)
    return np.column_stack([numbers[np.append(0, cuts + 1)], numbers[np.append(cuts, -1)]])


def _spelled(listed: NumberList) -> str:
    numbers = listed.numbers
    if len(numbers) <= _LONGEST_LIST:
        return listed.name
    # One text is planned at once, and ids that lie close together take a digit or two as steps.
    # Steps start anew at zero, since one from a negative key to a positive one could overflow.
    return "({})".format(
        " UNION ALL ".join(
            "SELECT sum(CAST(step AS BIGINT)) OVER (ORDER BY place ROWS UNBOUNDED PRECEDING) "
            f"FROM UNNEST(split('{','.join(map(str, np.diff(part, prepend=0).tolist()))}', ',')) "
            "WITH ORDINALITY AS steps (step, place)"
            for part in (numbers[numbers < 0], numbers[numbers >= 0])
            if len(part)
        )
    )
