"""Which rows of a report's data its sentences, tables and figures show."""

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.joins import aggregated, first_per, ordered
from registry.reports.data import ReportData
from registry.reports.rows import Row
from registry.reports.wording import counted
from registry.thresholds import COMPARED_DIGITS

MIN_SHIFT = 0.001  # smaller ones are rounding, or of no interest
_MAX_MEMBERS = 24_000


def room(budget: int, groups: int, least: int, most: int) -> int:
    """The rows that each of so many groups may have."""
    return max(least, min(most, budget // max(groups, 1)))


def members_per_set(data: ReportData) -> int:
    return room(_MAX_MEMBERS, len(data.sets), 1, 50)


def leading_members(data: ReportData) -> pa.Table:
    return data.members.filter(pc.field("rank") <= members_per_set(data))


def signal_labels(data: ReportData) -> pa.Table:
    """For each variant and analysis, the `labels` of all its sets there, as in "A / Locus-wide"."""
    keys = ["variant_id", "analysis"]
    distinct = ordered(aggregated(data.members, [*keys, "label"]), "label")
    rows = aggregated(distinct, keys, labels=("label", "list"))
    return with_columns(rows, labels=pc.binary_join(rows["labels"], " / "))


def compared(data: ReportData, pair: Row) -> pa.Table:
    """The rows of `compare` for a pair whose sets are compared."""
    return _of_pair(data.compare, pair["analysis_a"], pair["analysis_b"])


def shifted(data: ReportData, pair: Row) -> pa.Table:
    """The rows of `shifts` at the loci that both analysed, for a pair that has shifts."""
    rows = _of_pair(data.shifts, pair["shift_from"], pair["shift_to"])
    return rows.filter(rows["both_analysed"])


def counted_loci(data: ReportData) -> str:
    """Results of different traits are shown apart, though they may be at one locus."""
    firsts = first_per(data.results, ["locus_id"])
    traits = firsts["own_trait"].drop_null().unique()
    if len(traits) < 2:
        return counted(len(data.loci), "locus")
    return f"{counted(len(firsts['locus'].unique()), 'locus')} for {counted(len(traits), 'trait')}"


def binned(data: ReportData, pair: Row) -> pa.Table:
    return _of_pair(data.pip_bins, pair["analysis_a"], pair["analysis_b"])


def sizeable_shifts(shifts: pa.Table) -> pa.Table:
    """Those that have a value on both sides and `moved` by MIN_SHIFT or more, the largest first."""
    rows = with_columns(shifts, moved=pc.round(pc.abs(shifts["pip_shift"]), COMPARED_DIGITS))
    return ordered(rows.filter(pc.field("moved") >= MIN_SHIFT), "-moved")


def unlike_pips(shifts: pa.Table) -> bool:
    """Whether the two sides of these shifts mean different things by a PIP."""
    both_kept = (pc.field("pip_kind_a") == "kept") & (pc.field("pip_kind_b") == "kept")
    differing = pc.match_substring(pc.field("differs"), "pip_definition")
    return bool(len(shifts.filter((pc.field("quantity") == "pip") & differing & ~both_kept)))


def _of_pair(rows: pa.Table, a: str, b: str) -> pa.Table:
    return rows.filter((pc.field("analysis_a") == a) & (pc.field("analysis_b") == b))
