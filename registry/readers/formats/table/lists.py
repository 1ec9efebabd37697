"""Tables with a row for each set, whose members and their values are lists in a cell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import integers, with_columns
from registry.errors import bad_input
from registry.readers.columns.roles import STATISTICS, VALUE_ROLES
from registry.readers.columns.variant_columns import IDENTITY_ROLES
from registry.readers.files.cells import without_missing
from registry.readers.files.tabular import Column, Table

_NEXT_ID = r"(rs\d|chr|[\dXY]+[:_]\d)"
# Whatever column it is in, and in a column that is known to name variants.
EVIDENT_ID_LIST = rf"(?i)\W*(c\(\W*)?{_NEXT_ID}.*[,;|/ ]\W*{_NEXT_ID}.*"
ID_LIST = rf"{EVIDENT_ID_LIST}|.+[,;|].+"
NUMBER_LIST = r".*(\.\d.*[,;|/ ]|\d[;|/ ]|,.*\.).*\d.*"
# What belongs to one member. Other cells describe the whole set.
MEMBER_ROLES = (*IDENTITY_ROLES, *VALUE_ROLES, *STATISTICS, "weight")
# As in rs1 (0.62), rs2 (0.35).
_WITH_VALUE = r"\s*\(\s*([\d.]+(?:[eE]-?\d+)?%?)\s*\)"


def one_row_per_member(
    rows: pa.Table, table: Table, columns: dict[str, Column], separator: str | None
) -> tuple[pa.Table, list[str]]:
    """`rows` has its MEMBER_ROLES as text. Also returns the headers that had to be left out,
    because they give one value for a whole set, such as its lead's position."""
    cells = without_missing(rows["variant"]).combine_chunks()
    cells = pc.replace_substring_regex(cells, _WITH_VALUE, r"=\1")
    members = _split(cells, separator)
    sizes = integers(pc.list_value_length(members), 0)
    owner = pc.list_parent_indices(members)
    named = pc.extract_regex(members.flatten(), r"^(?P<id>[^=]*)=?(?P<value>.*)$")
    found = {"variant": pc.struct_field(named, "id")}
    values = pc.struct_field(named, "value")
    if len(values) and pc.all(pc.not_equal(values, "")).as_py():
        found["pip"], columns = values, columns | {"pip": Column("pip", pa.float64(), True)}
    unread = []
    for role in [name for name in rows.column_names if name in MEMBER_ROLES and name not in found]:
        written = without_missing(rows[role]).combine_chunks()
        # A lone number may have a decimal comma.
        whole = pa.ListArray.from_arrays(pa.arange(0, len(written) + 1), written)
        lists = pc.if_else(sizes == 1, whole, _split(written, separator, numbers=True))
        counts = integers(pc.list_value_length(lists), 0)
        if (counts == sizes).all():
            found[role] = pc.utf8_trim(lists.flatten(), "[]{}")
        elif role == "chrom" and (counts == 1).all():
            found[role] = written.take(owner)
        elif counts.max() <= 1:
            unread.append(columns[role].header)
        else:
            row = int(np.argmax(counts != sizes))
            raise bad_input(
                table.source.path,
                rows["line"][row].as_py(),
                f"the row lists {sizes[row]} variants, but {counts[row]} values of "
                f"{columns[role].header}. Is a cell cut short? Correct the row.",
            )
    shared = rows.drop_columns([name for name in rows.column_names if name in MEMBER_ROLES])
    shared = shared.take(owner)
    typed = table.typed(pa.table({**found, "line": shared["line"]}), {r: columns[r] for r in found})
    return with_columns(shared, **{role: typed[role] for role in found}), unread


def _split(cells: pa.Array, separator: str | None, numbers: bool = False) -> pa.Array:
    if separator:
        return pc.split_pattern(cells, separator)
    # As R and Python print a list.
    bare = pc.utf8_trim(pc.replace_substring_regex(cells, r"""^c\(|["']""", ""), "()[]{},; ")
    # A slash or a space may also stand inside an ID.
    bare = pc.replace_substring_regex(bare, rf"[/ ]+({'.' if numbers else _NEXT_ID})", r",\1")
    return pc.split_pattern_regex(bare, r"[\s,;|]*[,;|]\s*")
