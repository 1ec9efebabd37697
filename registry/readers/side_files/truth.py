"""A table of the variants that are known to be causal, as in a simulation."""

import pyarrow as pa

from registry.arrays import column, with_columns
from registry.errors import bad_input
from registry.readers.columns.roles import assign_roles, has_role, plain
from registry.readers.columns.variant_columns import refuse_damaged_ids
from registry.readers.files.source import Source
from registry.readers.files.tabular import find_table_where, text

_OPTIONAL = ("locus", "trait", "ancestry")
# Columns that suggest a table of all variants, in which only some rows are causal.
_INDICATORS = ("causal", "is_causal")
_TRUE = {"1", "1.0", "true", "t", "yes"}


def read_truth(source: Source) -> pa.Table:
    """`id`, `line`, and `locus`, `trait` and `ancestry`, which are null where not given."""
    table = find_table_where(source, lambda names: has_role(names, "variant", "rsid"))
    if table is None:
        raise bad_input(
            source.path,
            1,
            "expected a header with the column variant, and optional ancestry and trait.",
        )
    headers = assign_roles(table, ("locus", "trait", "variant", "rsid"), {}).headers
    for header in table.headers:
        if plain(header) in ("ancestry", "population", "pop"):
            headers.setdefault("ancestry", header)
        elif plain(header) in _INDICATORS:
            headers["causal"] = header
    rows = table.read(
        id=text(headers.get("variant") or headers["rsid"]),
        **{n: text(headers[n], required=False) for n in (*_OPTIONAL, "causal") if n in headers},
    )
    if not len(rows):
        raise bad_input(source.path, None, "it lists no variant. List the causal ones.")
    for row in rows.to_pylist() if "causal" in headers else ():
        if (row["causal"] or "").lower() not in _TRUE:
            raise bad_input(
                source.path,
                row["line"],
                f"{headers['causal']} is {row['causal'] or 'empty'}, but every row counts as a "
                "causal variant. Keep only the rows of those.",
            )
    refuse_damaged_ids(rows["id"], rows["line"], source.path)
    optional = {name: column(rows, name, pa.string()) for name in _OPTIONAL}
    return with_columns(rows.select(["id", "line"]), **optional)
