"""The one grouping of signals across analyses, for `signals`, `summary` and reports."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import booleans, factorise, first_where, floats, integers, with_columns
from registry.joins import (
    aggregated,
    first_per,
    join,
    looked_up,
    numbered,
    ordered,
    stacked,
    suffixed,
    swapped,
)
from registry.maths.grouping import linked_groups
from registry.queries.comparing.side_sets import SideSets
from registry.queries.comparing.signal_pairs import BothSets, SignalPairs
from registry.thresholds import COMPARED_DIGITS, MIN_SHARED_FRACTION

field = pc.field
_LINKS = pa.schema(
    {"analysis_a": pa.string(), "set_a": pa.int64(), "analysis_b": pa.string(), "set_b": pa.int64()}
    | {"similarity": pa.float64(), "paired": pa.bool_()}
)
_VIEWS = pa.schema(
    {"analysis": pa.string(), "set": pa.int64(), "other": pa.string(), "result_there": pa.int64()}
    | {"shared_mass": pa.float64(), "shared_fraction": pa.float64(), "wide_there": pa.bool_()}
)


@dataclass(frozen=True)
class Grouping:
    """Nothing here depends on the order in which the analyses were named.

    signals   every analysis's signals, with their `group`. `node` numbers them, from the usable
              one whose lead has most support.
    links     `node_a node_b similarity`, for signals that resemble each other
    statuses  `group analysis status result shared_mass shared_fraction` for each group and analysis
    """

    signals: pa.Table
    links: pa.Table
    statuses: pa.Table


def group_signals(
    analyses: Sequence[SideSets], pairings: Sequence[SignalPairs], min_similarity: float
) -> Grouping:
    """`pairings` holds one for every two of the analyses."""
    signals = stacked(map(_signals_of, analyses))
    order = ("-usable", "-support", "analysis", "locus", "trait", "signal", "lead")
    signals = numbered(ordered(signals, *order), "node")

    parts = [*(_links(pairs, min_similarity) for pairs in pairings), *map(_to_originals, analyses)]
    links = stacked([_LINKS.empty_table(), *parts])
    for side in "ab":
        nodes = suffixed(signals, side, "analysis", "set", "node")
        links = join(links, nodes, f"analysis_{side}", f"set_{side}")
    links = with_columns(
        links,
        similarity=pc.round(links["similarity"], COMPARED_DIGITS),
        later=pc.max_element_wise(links["node_a"], links["node_b"]),
        earlier=pc.min_element_wise(links["node_a"], links["node_b"]),
    )
    links = first_per(links, ["earlier", "later"], "-paired", "-similarity", "later", "earlier")
    group = linked_groups(
        integers(links["earlier"]),
        integers(links["later"]),
        result=factorise(signals["analysis"], signals["result"])[0],
        analysis=factorise(signals["analysis"])[0],
        trait=factorise(signals["trait"])[0],
    )
    signals = with_columns(signals, group=group)
    views = [_views(pairs.both, pairs.rows) for pairs in pairings]
    views += [_views(pairs.both.swapped, swapped(pairs.rows)) for pairs in pairings]
    statuses = _statuses(analyses, signals, stacked([_VIEWS.empty_table(), *views]))
    return Grouping(signals, links.select(["node_a", "node_b", "similarity"]), statuses)


def _signals_of(own: SideSets) -> pa.Table:
    """An impure or duplicate effect is no signal, nor is an empty set, or one for a whole locus."""
    sets = own.sets.filter(field("pure") & (field("size") > 0) & ~field("locus_wide"))
    sets = sets.filter(~field("discarded").isin(["duplicate"]))
    sets = sets.select(["set", "result", "signal", "target", "size", "lead", "flags", "usable"])
    places = own.side.results.select(["id", "analysis", "locus", "chrom", "own_trait", "wanted"])
    sets = looked_up(sets, places.rename_columns({"id": "result", "own_trait": "trait"}), "result")
    leads = own.members.select(["set", "variant_key", "orientation", "pos", "probability"])
    sets = looked_up(sets, leads.filter(pc.equal(own.members["rank"], 1)), "set")
    return with_columns(
        sets, support=np.nan_to_num(floats(sets["probability"])).round(COMPARED_DIGITS)
    )


def _links(pairs: SignalPairs, min_similarity: float) -> pa.Table:
    """The pairs of `compare`, and all others that are similar enough: overlapping windows hold a
    signal twice, and only one copy is paired."""
    columns = ["set_a", "set_b", "similarity"]
    paired = pairs.rows.filter(field("match").isin(["matched", "weak"])).select(columns)
    similar = pairs.both.similar_signals().filter(field("similarity") >= min_similarity)
    links = stacked([paired, similar.select(columns)])
    return with_columns(
        links,
        analysis_a=pa.repeat(pairs.both.pair.a.name, len(links)),
        analysis_b=pa.repeat(pairs.both.pair.b.name, len(links)),
        # Reported sets pair by overlap and have no similarity, so they come after those that do.
        similarity=links["similarity"].fill_null(0),
        paired=np.arange(len(links)) < len(paired),
    )


def _to_originals(own: SideSets) -> pa.Table:
    """Links from each repeat to the set, in another window, that holds most of its members."""
    if not pc.any(own.sets["repeat"]).as_py():
        return _LINKS.empty_table()
    members = own.members.select(["set", "variant_key"])
    members = looked_up(members, own.sets.select(["set", "trait", "repeat", "result"]), "set")
    on = ("trait", "variant_key")
    repeats = suffixed(members.filter(field("repeat")), "a", keep=on)
    shared = join(repeats, suffixed(members.filter(~field("repeat")), "b", keep=on), *on)
    shared = shared.filter(field("result_a") != field("result_b"))
    counts = aggregated(shared, ["set_a", "set_b"], n_shared=("variant_key", "count"))
    links = first_per(counts, ["set_a"], "-n_shared", "set_b").select(["set_a", "set_b"])
    name = pa.repeat(own.side.name, len(links))
    ones = np.ones(len(links))
    return with_columns(links, analysis_a=name, analysis_b=name, similarity=ones, paired=ones > 0)


def _views(both: BothSets, rows: pa.Table) -> pa.Table:
    """How each set of a stands in b: the result there, and its mass on that one's candidates."""
    rows = rows.filter(field("set_a").is_valid())
    wide = both.b.sets["result"].filter(both.b.sets["locus_wide"])
    return pa.table(
        {
            "analysis": pa.repeat(both.pair.a.name, len(rows)),
            "set": rows["set_a"],
            "other": pa.repeat(both.pair.b.name, len(rows)),
            "result_there": rows["result_b"],
            "shared_mass": rows["shared_mass_a"],
            "shared_fraction": rows["shared_fraction_a"],
            "wide_there": pc.is_in(rows["result_b"], wide),
        }
    )


def _statuses(analyses: Sequence[SideSets], signals: pa.Table, views: pa.Table) -> pa.Table:
    groups = signals["group"].unique().sort()
    rows = stacked(
        pa.table({"group": groups, "analysis": pa.repeat(own.side.name, len(groups))})
        for own in analyses
    )
    held = first_per(
        signals.select(["group", "analysis", "result", "usable"]), ["group", "analysis"]
    )
    rows = looked_up(rows, held, "group", "analysis")

    views = join(views, signals.select(["analysis", "set", "group", "node"]), "analysis", "set")
    views = ordered(views.drop_columns("analysis"), "node", "result_there")
    seen = aggregated(
        views.rename_columns({"other": "analysis"}),
        ["group", "analysis"],
        result_there=("result_there", "first"),
        # "Not found" says more than "not analysed", so each signal of the group must allow it.
        shared_mass=("shared_mass", "min"),
        shared_fraction=("shared_fraction", "min"),
        wide_there=("wide_there", "any"),
    )
    rows = looked_up(rows, seen, "group", "analysis")
    fraction = floats(rows["shared_fraction"])
    status = first_where(
        {
            "found": booleans(rows["usable"]),
            "unreached": booleans(rows["usable"].is_valid()),
            "not_analysed": fraction < MIN_SHARED_FRACTION,
            "locus_wide": booleans(rows["wide_there"]),
            "not_listed": np.isnan(fraction),
            "not_found": fraction >= MIN_SHARED_FRACTION,
        }
    )
    return with_columns(
        rows.select(["group", "analysis", "shared_fraction"]),
        status=status,
        result=pc.coalesce(rows["result"], rows["result_there"]),
        shared_mass=pc.min_element_wise(rows["shared_mass"], 1.0, skip_nulls=False),
    )
