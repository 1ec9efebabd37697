"""Variant columns of tools that copy the user's own input table into their output."""

from registry.readers.columns.roles import assign_roles, checked_columns, has_role
from registry.readers.columns.variant_columns import identity_columns
from registry.readers.contract import ReadOptions
from registry.readers.files.tabular import Column, Table, number, text

_STATISTICS = ("z", "beta", "se")
_ROLES = ("variant", "rsid", "chrom", "pos", "ref", "alt", *_STATISTICS)


def carried_columns(table: Table, options: ReadOptions) -> dict[str, Column]:
    """Columns of `variants`: those named with `--column`, and the rest by their usual names."""
    chosen = {
        role: name for role, name in checked_columns(options.columns).items() if role in _ROLES
    }
    headers = assign_roles(table, _ROLES, chosen).headers
    for header in headers.values():
        if not table.has(header):
            raise table.refusal(
                f"there is no column {header}; the columns are {', '.join(table.headers)}."
            )
    name = headers.pop("variant", headers.get("rsid"))
    if not (name or headers.keys() >= {"chrom", "pos"}):
        raise table.refusal(
            "no column is known to name the variants. Choose one with --column variant=HEADER."
        )
    return {
        **identity_columns(headers),
        **{role: number(headers[role], False) for role in _STATISTICS if role in headers},
        **({"id": text(name)} if name else {}),
    }


def is_one_run(table: Table | None) -> bool:
    """False for outputs that someone has stacked under a locus column: those are general tables."""
    return table is not None and not has_role(table.headers, "locus", "analysis", "signal")
