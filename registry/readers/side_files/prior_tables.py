"""Tables of prior weights, and of priors on configurations."""

import numpy as np
import pyarrow as pa

from registry.arrays import floats, with_columns
from registry.errors import bad_input
from registry.readers.columns.configuration_lists import parse_configurations
from registry.readers.columns.roles import assign_roles, has_role
from registry.readers.columns.variant_columns import refuse_damaged_ids
from registry.readers.files.source import Source
from registry.readers.files.tabular import find_table_where, number, text


def read_weights(source: Source) -> pa.Table:
    """`id`, `weight`, `line` and, if the file has one, `locus`."""
    rows = _read(source, ("variant", "rsid"), "weight", np.finfo(np.float64).max)
    refuse_damaged_ids(rows["key"], rows["line"], source.path)
    return rows.rename_columns({"key": "id"})


def read_configuration_prior(source: Source) -> pa.Table:
    """`members` (lists of IDs), `probability`, `line` and, if the file has one, `locus`."""
    rows = _read(source, ("configuration",), "probability", 1.0)
    members = parse_configurations(rows["key"], rows["line"], source.path)
    return with_columns(rows.drop_columns("key"), members=members)


def _read(source: Source, keys: tuple[str, ...], value: str, highest: float) -> pa.Table:
    path = source.path
    table = find_table_where(
        source,
        lambda names: has_role(names, *keys) and (has_role(names, value) or "prior" in names),
    )
    if table is None:
        raise bad_input(
            path,
            1,
            f"expected a header with the columns {keys[0]} and {value}, and optional locus.",
        )
    headers = assign_roles(table, ("locus", *keys, value), {}).headers
    rows = table.read(
        key=text(next(headers[key] for key in keys if key in headers)),
        **{value: number(headers.get(value, "prior"))},
        **({"locus": text(headers["locus"])} if "locus" in headers else {}),
    )
    values = floats(rows[value])
    for row in np.flatnonzero((values < 0) | (values > highest))[:1]:
        expected = "0 to 1" if highest == 1 else "a finite number, 0 or more"
        raise bad_input(
            path, rows["line"][row].as_py(), f"{value} is {values[row]:g}; expected {expected}."
        )
    return rows
