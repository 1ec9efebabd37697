"""The rows behind the figures of single loci, for all loci at once."""

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.joins import aggregated, first_per, stacked
from registry.reports.data import LOCUS_WIDE, UNGROUPED, ReportData
from registry.reports.rows import lookup, ranks, with_constants
from registry.reports.selections import leading_members, room, signal_labels
from registry.reports.tables.display import texts
from registry.reports.wording import short_names

NO_SET = "In no set"
_MAX_CURVE_POINTS = 40_000
_IN_ANALYSIS = ["variant_id", "analysis"]


def legend_label(label: str) -> str:
    return f"{label} set" if label in (LOCUS_WIDE, UNGROUPED) else f"Signal {label}"


def panel_names(data: ReportData) -> dict[str, str]:
    return {
        name: f"{name} ({ancestry.replace(',', ', ')})" if ancestry else name
        for name, ancestry in zip(data.names, data.analyses["ancestry"].to_pylist(), strict=True)
    }


def along_axis(data: ReportData) -> pa.Table:
    """The variants to draw, with `x`: the position in Mb, which one analysis may lend to another.
    Where most of an analysis's variants have none, the locus is drawn `by_rank` of PIP."""
    listed = pc.field("variant_id").isin(leading_members(data)["variant_id"])
    rows = data.variants.filter(listed | ~pc.field("thinned_out"))
    for name in ("pos", "rsid"):
        lent = lookup(rows, rows.filter(rows[name].is_valid()), ["variant_id"], name)
        rows = with_columns(rows, **{name: pc.coalesce(rows[name], lent[name])})
    placed = with_columns(rows, placed=rows["pos"].is_valid())
    shares = aggregated(placed, ["locus_id", "analysis"], share=("placed", "mean"))
    by_rank = pc.is_in(rows["locus_id"], shares.filter(pc.field("share") < 0.5)["locus_id"])

    # The first analysis's variants come first, and then those that only others have.
    ranked = first_per(rows.filter(by_rank), ["variant_id"], "version_row", "-pip")
    ranked = with_columns(ranked, rank=pc.add(ranks(ranked, ["locus_id"]), 1.0))
    rank = lookup(rows, ranked, ["variant_id"], "rank")["rank"]
    return with_columns(rows, by_rank=by_rank, x=pc.coalesce(rank, pc.divide(rows["pos"], 1e6)))


def points(data: ReportData, variants: pa.Table) -> pa.Table:
    """`mark` is `point` for a variant, `ring` for each further set that it is in, and `lacking`
    where an analysis does not have a signal's lead. `text` labels the leads."""
    placed = variants.filter(pc.field("x").is_valid())
    rows = placed.filter(pc.field("pip").is_valid())
    rows = lookup(rows, signal_labels(data), _IN_ANALYSIS, "labels")
    # A variant in several sets is filled for the signal that gives it most.
    members = first_per(data.members, [*_IN_ANALYSIS, "label"], "-probability")
    members = members.select([*_IN_ANALYSIS, "label"])
    further = members.filter(pc.greater(ranks(members, _IN_ANALYSIS), 0))
    rings = lookup(further, rows, _IN_ANALYSIS, "locus_id", "variant", "rsid", "x", "pip", "labels")
    rings = with_constants(rings.filter(rings["x"].is_valid()), mark="ring")

    leads = data.members.filter((pc.field("rank") == 1) & (pc.field("label") != UNGROUPED))
    rows = lookup(lookup(rows, members, _IN_ANALYSIS, "label"), leads, _IN_ANALYSIS, "rank")
    text = pc.if_else(rows["rank"].is_valid(), pc.coalesce(rows["rsid"], rows["variant"]), None)
    rows = with_columns(
        with_constants(rows, mark="point"), text=text, in_set=rows["label"].is_valid()
    )
    # Members last, so that they are drawn on top.
    rows = stacked([rows.sort_by("in_set"), rings, *_lacking_leads(data, leads, placed)])

    rsid = pc.if_else(pc.equal(rows["rsid"], rows["variant"]), None, rows["rsid"])
    both_names = pc.binary_join_element_wise(rows["variant"], rsid, " ")
    return pa.table(
        {
            "locus_id": rows["locus_id"],
            "analysis": texts(rows["analysis"], panel_names(data).__getitem__),
            "variant": pc.coalesce(both_names, rows["variant"]),
            "x": rows["x"],
            "pip": rows["pip"],
            "signal": texts(rows["label"], lambda label: legend_label(label) if label else NO_SET),
            "sets": pc.fill_null(rows["labels"], "none"),
            "mark": rows["mark"],
            "text": pc.fill_null(rows["text"], ""),
        }
    )


def _lacking_leads(data: ReportData, leads: pa.Table, variants: pa.Table) -> list[pa.Table]:
    """For each analysis with a panel at the locus, the signals' leads that it does not list."""
    leads = first_per(leads, ["locus_id", "label"]).select(["locus_id", "variant_id", "label"])
    leads = lookup(leads, variants, ["variant_id"], "variant", "rsid", "x")
    variants, tables = variants.select([*_IN_ANALYSIS, "locus_id", "pip"]), []
    for name in data.names:
        own = variants.filter(pc.field("analysis") == name)
        has_panel = pc.field("locus_id").isin(own.filter(own["pip"].is_valid())["locus_id"])
        listed = pc.field("variant_id").isin(own["variant_id"])
        rows = leads.filter(has_panel & ~listed & pc.field("x").is_valid())
        text = pc.binary_join_element_wise("lacks the lead of", rows["label"], " ")
        tables.append(with_constants(with_columns(rows, text=text), analysis=name, mark="lacking"))
    return tables


def curves(data: ReportData) -> pa.Table:
    """The coverage of each set's first members, at ranks that thin out towards the end."""
    steps, members = room(_MAX_CURVE_POINTS, len(data.sets), 2, 120), data.members
    rank, size = pc.field("rank"), pc.field("size")

    def step(count: pc.Expression) -> pc.Expression:
        return pc.floor(pc.sqrt(count * 1.0 / size) * (steps - 1))

    kept = (size <= steps) | (rank == 1) | (step(rank) > step(rank - 1))
    rows = members.filter(kept & pc.field("cumulative").is_valid())
    target = pc.binary_join_element_wise(rows["target"], rows["shared_with"], ", shared with ")
    return pa.table(
        {
            "locus_id": rows["locus_id"],
            "signal": texts(rows["label"], legend_label),
            "analysis": texts(rows["analysis"], short_names(data.names).__getitem__),
            "target": pc.coalesce(target, rows["target"]),
            "set": rows["set_id"],
            "size": rows["rank"],
            "coverage": rows["cumulative"],
        }
    )


def count_bars(counts: pa.Table) -> pa.Table:
    heads = counts.select(["locus_id", "analysis", "k"])
    stages = [
        with_constants(with_columns(heads, probability=counts[stage]), stage=stage.capitalize())
        for stage in ("prior", "posterior")
    ]
    return stacked(stages).drop_null()
