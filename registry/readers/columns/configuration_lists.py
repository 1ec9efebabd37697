"""Configurations as people write them: `A,B`, and `NULL` for the empty one."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import bad_input
from registry.readers.columns.variant_columns import refuse_damaged_ids


def parse_configurations(cells: pa.ChunkedArray, lines: pa.Array, path: Path) -> pa.ListArray:
    written = pc.utf8_trim(cells.combine_chunks(), "{}[]() ")
    empty = pc.is_in(pc.utf8_upper(written), pa.array(["NULL", ""]))
    members = pc.split_pattern_regex(written, r"\s*[,;]\s*|\s+")
    members = pc.if_else(empty, pa.scalar([], members.type), members)
    ids, id_lines = members.flatten(), lines.take(pc.list_parent_indices(members))
    row = pc.index(pc.is_in(ids, pa.array(["NULL", ""])), True).as_py()
    if row >= 0:
        raise bad_input(
            path,
            id_lines[row].as_py(),
            "the configuration has an empty member. Write it as A,B, or as NULL alone.",
        )
    refuse_damaged_ids(ids, id_lines, path)
    return members
