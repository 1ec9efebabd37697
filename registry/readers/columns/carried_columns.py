"""Variant columns of tools that copy the user's own input table into their output."""

import pyarrow as pa

from registry.phrases import option
from registry.readers.columns.roles import STATISTICS, assign_roles
from registry.readers.columns.variant_columns import (
    IDENTITY_ROLES,
    identity_columns,
    statistic_columns,
    statistics,
    variant_names,
)
from registry.readers.contract import ReadOptions
from registry.readers.files.tabular import Column, Table

_ROLES = (*IDENTITY_ROLES, *STATISTICS)


def carried_variants(table: Table, options: ReadOptions, **own: Column) -> pa.Table:
    """Rows of `variants`, with the tool's `own` columns. The user may name the others."""
    headers = _headers(table, options)
    rows = table.read(**identity_columns(headers), **statistic_columns(headers), **own)
    return pa.table(
        {
            **variant_names(rows, table.source.path),
            **statistics(rows),
            **{name: rows[name] for name in (*own, "line") if name in rows.column_names},
        }
    )


def _headers(table: Table, options: ReadOptions) -> dict[str, str]:
    chosen = {role: name for role in _ROLES if (name := options.column(role)) is not None}
    headers = assign_roles(table, _ROLES, chosen).headers
    for header in headers.values():
        if not table.has(header):
            raise table.refusal(
                f"there is no column {header}; the columns are {', '.join(table.headers)}."
            )
    if not (headers.keys() & {"variant", "rsid"} or headers.keys() >= {"chrom", "pos"}):
        raise table.refusal(
            "no column is known to name the variants. "
            f"Choose one with {option('columns', {'variant': 'HEADER'})}."
        )
    return headers
