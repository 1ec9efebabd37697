"""Reported sets, from columns whose cells hold a label, a list of labels, or TRUE."""

import re
from collections.abc import Collection
from functools import reduce
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Integers, factorise, integers, with_columns
from registry.readers.columns.effects import at_both_levels
from registry.readers.files.cells import without_missing

NO_SET = ("-1", "-1.0", "false", "f", "no", "n", "no cs", "none", "-")
_DASHES = "[\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}]"
_IN_NO_SET = r"^(not?[ _-].*|non?_?cs|out(side)?)$"
WHOLE_LOCUS = "true"
_LOCUS_WIDE = (WHOLE_LOCUS, "t", "yes", "y")
# The digits that end an rsID or a position are not the number of a set.
_NUMBER = re.compile(r"(?!rs\d+$|(chr)?\w\w?:\d{3,}$)(.*[^\d.])?(?P<number>\d{1,9})(\.0)?")


class SetLabels:
    """All that one column holds for one analysis, since that decides what 0 means."""

    def __init__(self, cells: Collection[str | None]) -> None:
        lists = _label_lists(pa.array(cells, pa.string()))
        used = set(lists.flatten().to_pylist())
        # 0 means no set, unless the table uses -1 for that and counts its sets from 0.
        self.outside = NO_SET if used & {"-1", "-1.0"} else (*NO_SET, "0", "0.0")
        self.locus_wide = used <= {*self.outside, *_LOCUS_WIDE}
        self.all_are_members = not lists.null_count and used.isdisjoint(self.outside)


class SetColumn(NamedTuple):
    cells: pa.Array
    labels: SetLabels
    level: float | None


def reported_sets(rows: pa.Table, result: Integers, columns: list[SetColumn]) -> dict[str, Any]:
    """Tables of a batch. `rows` has what is stored beside a member: `line`, and maybe
    `probability` and `set_size`."""
    found = [sets for column in columns if (sets := _of_column(rows, result, *column))]
    return reduce(at_both_levels, found) if found else {}


def _of_column(
    rows: pa.Table, result: Integers, cells: pa.Array, known: SetLabels, level: float | None
) -> dict[str, Any]:
    lists = _label_lists(cells)
    labels, variant = pc.list_flatten(lists), pc.list_parent_indices(lists)
    inside = pc.invert(pc.is_in(labels, pa.array(known.outside)))
    labels, members = labels.filter(inside), integers(variant.filter(inside))
    if not len(members):
        return {}
    sets, first = factorise(pa.array(result[members]), labels)
    owners = result[members[first]]
    numbers = [None] * len(first) if known.locus_wide else numbered(owners, labels.take(first))
    listed = with_columns(rows.take(members), set=pa.array(sets, pa.int32()), variant=members)
    return {
        "reported_sets": pa.table(
            {
                "result": owners,
                "number": pa.array(numbers, pa.int32()),
                "level": pa.repeat(pa.scalar(level, pa.float64()), len(first)),
                **(
                    {"stated_size": _stated_sizes(listed)}
                    if "set_size" in rows.schema.names
                    else {}
                ),
            }
        ),
        "reported_members": listed.select([n for n in listed.column_names if n != "set_size"]),
    }


def _stated_sizes(members: pa.Table) -> pa.ChunkedArray:
    """Unknown where a set's rows differ, or list several: a variant may be in two sets."""
    digits = pc.extract_regex(members["set_size"], r"^(?P<size>\d{1,9})(?:\.0)?$")
    sizes = pa.table({"set": members["set"], "size": pc.struct_field(digits, "size")})
    by_set = sizes.group_by("set").aggregate([("size", "min"), ("size", "max")]).sort_by("set")
    agreed = pc.equal(by_set["size_min"], by_set["size_max"])
    return pc.if_else(agreed, by_set["size_min"], None).cast(pa.int32())


def numbered(result: Integers, labels: pa.Array) -> list[int]:
    """The number that ends each label (3, L3, gene_L3); failing that, alphabetical rank."""
    by_result: dict[int, list[str]] = {}
    pairs = list(zip(result.tolist(), pc.utf8_lower(labels).to_pylist(), strict=True))
    for owner, label in pairs:
        by_result.setdefault(owner, []).append(label)
    numbers: dict[tuple[int, str], int] = {}
    for owner, own in by_result.items():
        found = [int(end["number"]) for end in map(_NUMBER.fullmatch, sorted(own)) if end]
        chosen = found if len(set(found)) == len(own) else range(1, len(own) + 1)
        numbers.update(((owner, label), n) for label, n in zip(sorted(own), chosen, strict=True))
    return [numbers[pair] for pair in pairs]


def _label_lists(cells: pa.Array) -> pa.Array:
    """Each different cell is split once."""
    whole = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    encoded = pc.dictionary_encode(whole)
    labels = pc.utf8_lower(without_missing(encoded.dictionary))
    labels = pc.replace_substring_regex(labels, _DASHES, "-")
    labels = pc.replace_substring_regex(labels, _IN_NO_SET, "no")
    return pc.split_pattern_regex(labels, r"\s*[,;]\s*").take(encoded.indices)
