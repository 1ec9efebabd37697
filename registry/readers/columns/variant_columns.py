"""The columns that name variants, in tables that people have made."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import booleans
from registry.errors import bad_input
from registry.readers.columns.p_values import neg_log10
from registry.readers.columns.roles import STATISTICS
from registry.readers.files.cells import without_missing
from registry.readers.files.tabular import Column, integer, number, text

_ALLELE_ROLES = ("ref", "alt", "effect_allele", "other_allele", "allele1", "allele2")
IDENTITY_ROLES = ("variant", "rsid", "chrom", "pos", *_ALLELE_ROLES)

# Beside another name, rs1,rs2 are the rsIDs of one variant.
_MORE_RSIDS = r"[,;] ?rs.*"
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


def statistic_columns(headers: Mapping[str, str]) -> dict[str, Column]:
    return {
        role: (text if role == "p" else number)(headers[role], required=False)
        for role in STATISTICS
        if role in headers
    }


def statistics(rows: pa.Table) -> dict[str, pa.Array]:
    """Columns of `variants`, from those of `statistic_columns`."""
    found = {role: rows[role] for role in STATISTICS if role in rows.column_names}
    if "neg_log10_p" in found:
        # A column called log10P holds either sign, and P cannot exceed 1.
        found["neg_log10_p"] = pc.abs(found["neg_log10_p"])
    if (written := found.pop("p", None)) is not None:
        found.setdefault("neg_log10_p", neg_log10(pc.replace_substring(written, ",", ".")))
    return found


def variant_names(rows: pa.Table, path: Path) -> dict[str, pa.Array]:
    """Columns of `variants`, from those of `identity_columns`."""
    found = {
        role: rows[role] if role in ("variant", "pos") else without_missing(rows[role])
        for role in IDENTITY_ROLES
        if role in rows.column_names
    }
    # pandas writes 1.0 for 1 in a column that has a gap.
    if "chrom" in found and pc.any(pc.ends_with(found["chrom"], ".0")).as_py():
        found["chrom"] = pc.replace_substring_regex(found["chrom"], r"^(\d+)\.0$", r"\1")
    if found.keys() >= {"rsid", "variant"} or found.keys() >= {"rsid", "chrom", "pos"}:
        found["rsid"] = pc.replace_substring_regex(found["rsid"], _MORE_RSIDS, "")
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
    written = {role: found.pop(role) for role in _ALLELE_ROLES if role in found}
    return found | _alleles(written, len(rows))


def _alleles(written: Mapping[str, pa.Array], count: int) -> dict[str, pa.Array]:
    """The reference allele and the effect allele are each stated only if a column is that one."""
    ref, alt, effect, other, first, second = map(written.get, _ALLELE_ROLES)
    always = pa.repeat(True, count)
    found = {} if effect is None else {"effect_allele": effect}
    if ref is not None and alt is None and effect is not None:
        is_ref = pc.equal(pc.utf8_upper(effect), pc.utf8_upper(ref))
        alt = pc.if_else(is_ref, other, effect)
    if ref is not None and alt is not None:
        return {"ref": ref, "alt": alt, **(found or {"effect_is_alt": always})}
    for one, another in ((other, effect), (first, second), (other, ref), (other, alt)):
        if one is not None and another is not None:
            return {"ref": one, "alt": another, "unordered_alleles": always, **found}
    return found | {role: written[role] for role in ("ref", "alt") if role in written}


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
