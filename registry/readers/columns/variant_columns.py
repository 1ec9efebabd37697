"""The columns that name variants, in tables that people have made."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Booleans, booleans, column
from registry.errors import bad_input
from registry.readers.files.cells import without_missing
from registry.readers.files.tabular import Column, integer, text

IDENTITY_ROLES = ("variant", "rsid", "chrom", "pos", "ref", "alt", "effect_allele", "other_allele")

_SPREADSHEET_ROWS = 2**20
_SUMMARY = r"(?i)^((grand |sub)?totals?|sum|mean|average):?$"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
# Dates, times, rounded numbers and formula errors.
_SPREADSHEET_DAMAGE = (
    rf"(?i)^(\d+-{_MONTH}(-\d+)?|{_MONTH}-\d+|\d{{4}}-\d\d-\d\d( .*)?|\d+/\d+/\d+( .*)?"
    r"|(\d+ days?, )?\d+:\d\d:\d\d(\.\d+)?( [ap]m)?|\d([.,]\d+)?e\+\d\d|0[.,]\d+|#[a-z/0]+[!?])$"
)


def identity_columns(headers: Mapping[str, str]) -> dict[str, Column]:
    return {
        role: (integer if role == "pos" else text)(headers[role], required=False)
        for role in IDENTITY_ROLES
        if role in headers
    }


def identities(rows: pa.Table, path: Path) -> tuple[dict[str, pa.Array], Booleans | None]:
    """Columns of `variants`, and the rows whose effect allele is `ref`, if that is known."""
    found = {
        role: rows[role] if role in ("variant", "pos") else without_missing(rows[role])
        for role in IDENTITY_ROLES
        if role in rows.column_names
    }
    # pandas writes 1.0 for 1 in a column that has a gap.
    if "chrom" in found and pc.any(pc.ends_with(found["chrom"], ".0")).as_py():
        found["chrom"] = pc.replace_substring_regex(found["chrom"], r"^(\d+)\.0$", r"\1")
    ids = found.pop("variant", found.get("rsid"))
    if ids is not None:
        if "rsid" in found and ids.null_count:
            ids = pc.coalesce(ids, found["rsid"])
        refuse_damaged_ids(ids, rows["line"], path)
        found["id"] = ids
    if ids is None or ids.null_count:
        unnamed = np.ones(len(rows), np.bool_) if ids is None else booleans(ids.is_null())
        if "chrom" in found and "pos" in found:
            unnamed = unnamed & booleans(pc.or_(found["chrom"].is_null(), found["pos"].is_null()))
        if unnamed.any():
            raise bad_input(
                path,
                rows["line"][int(unnamed.argmax())].as_py(),
                "the variant is empty; expected an ID, or a chromosome and position. "
                "Correct or remove the row.",
            )
    effect, other = found.pop("effect_allele", None), found.pop("other_allele", None)
    if effect is not None and "ref" in found:
        return found, booleans(pc.equal(pc.utf8_upper(effect), pc.utf8_upper(found["ref"])))
    if effect is None or other is None:
        return found, None
    alleles, swapped = ordered_alleles(column(pa.table(found), "id", pa.string()), other, effect)
    return found | alleles, swapped


def ordered_alleles(
    ids: pa.Array, other: pa.Array, effect: pa.Array
) -> tuple[dict[str, pa.Array], Booleans]:
    """An effect allele may be either one, so only an ID that spells both shows which is `ref`."""
    other, effect = pc.utf8_upper(other), pc.utf8_upper(effect)
    spelt = pc.extract_regex(pc.utf8_upper(ids), r"\d[:_-](?P<ref>[ACGT]+)[:_/-](?P<alt>[ACGT]+)$")
    ref, alt = pc.struct_field(spelt, "ref"), pc.struct_field(spelt, "alt")
    same = booleans(pc.and_(pc.equal(ref, other), pc.equal(alt, effect)))
    swapped = booleans(pc.and_(pc.equal(ref, effect), pc.equal(alt, other)))
    alleles = {
        "ref": pc.if_else(swapped, effect, other),
        "alt": pc.if_else(swapped, other, effect),
        "unordered_alleles": pa.array(~(same | swapped)),
    }
    return alleles, swapped


def refuse_damaged_ids(ids: pa.Array, lines: pa.Array, path: Path) -> None:
    if not len(ids) or pc.max(lines).as_py() > _SPREADSHEET_ROWS:
        return
    refuse_summary_rows(ids, lines, path)
    if (row := pc.index(pc.match_substring_regex(ids, _SPREADSHEET_DAMAGE), True).as_py()) >= 0:
        raise bad_input(
            path,
            lines[row].as_py(),
            f"the variant '{ids[row]}' looks like an ID that a spreadsheet turned into a date, "
            "time or number. Make the table again with that column formatted as text.",
        )


def refuse_summary_rows(names: pa.Array, lines: pa.Array, path: Path) -> None:
    if (row := pc.index(pc.match_substring_regex(names, _SUMMARY), True).as_py()) >= 0:
        raise bad_input(path, lines[row].as_py(), f"'{names[row]}' is a summary row. Remove it.")
