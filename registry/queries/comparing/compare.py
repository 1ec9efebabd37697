"""The rows of `compare`: for each pair of sets, and for each of their members."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import Floats, booleans, first_where, floats, integers, nullable, with_columns
from registry.joins import (
    first_per,
    join,
    lists_per,
    looked_up,
    numbered,
    ordered,
    suffixed,
    swapped,
)
from registry.maths.colocalisation import p_same
from registry.maths.odds import ratio
from registry.notes import note
from registry.queries.comparing.conditioning import sets_on_shared
from registry.queries.comparing.mismatches import note_strand_flips
from registry.queries.comparing.pairing import Pair
from registry.queries.comparing.samples import Samples
from registry.queries.comparing.signal_pairs import BothSets, SignalPairs, pair_signals
from registry.queries.comparing.variant_values import side_by_side, signal_variants, statuses
from registry.queries.finding_sets import SetRequest
from registry.queries.scope import Scope
from registry.queries.variant_matching import matching_variants
from registry.store.expressions import among
from registry.store.versions import Version
from registry.thresholds import MIN_SHARED_FRACTION, MIN_SIMILARITY, PRIOR_SAME

field = pc.field
_NO_RATIO = {
    "unknown_level": "the level of a reported set is not known",
    "different_levels": "the two sets have different levels",
    "different_targets": "a set that is to hold any one causal variant stands against sets that "
    "are to hold each",
}


def _of_both(*names: str) -> list[str]:
    return [f"{name}_{side}" for name in names for side in "ab"]


# What the command shows. The rows have more, for summaries and reports.
SET_COLUMNS = (
    *("locus", "trait", *_of_both("locus", "analysis", "signal"), "match", "similarity", "p_same"),
    *_of_both("target", "level", "size", "coverage", "lead"),
    *("n_shared", "n_only_a", "n_only_b", "shared", "only_a", "only_b", "jaccard"),
    *("size_ratio", "size_ratio_shared", "no_ratio", *_of_both("size_shared", "sets")),
    *(*_of_both("shared_mass", "shared_fraction", "candidates"), "candidates_shared", "differs"),
    *(*_of_both("flags", "status"), "shared_samples"),
)
MEMBER_COLUMNS = (
    *("locus", "trait", *_of_both("analysis", "signal"), "match", "variant", "pos", "membership"),
    *_of_both("probability", "pip", "status"),
)


@dataclass(frozen=True)
class Comparison:
    pairs: SignalPairs
    conditioned: bool
    rows: pa.Table  # has SET_COLUMNS
    _members: pa.Table  # of both sets of each row, side by side

    @cached_property
    def members(self) -> pa.Table:
        """A row for each variant in either set of each row. It has MEMBER_COLUMNS."""
        both, members = self.pairs.both, self._members
        in_a, in_b = (booleans(members[f"rank_{side}"].is_valid()) for side in "ab")
        members = with_columns(
            members.select(["row", "key"]),
            **{
                name: pc.coalesce(members[f"{name}_a"], members[f"{name}_b"])
                for name in ("variant", "pos", "orientation")
            },
            membership=first_where({"shared": in_a & in_b, "only_a": in_a, "only_b": in_b}),
        )
        members = looked_up(members, self.rows.drop_columns(["shared", "only_a", "only_b"]), "row")
        members = both.on_both_sides(partial(_with_values, self.conditioned), members)
        return members.select(
            ["row", "key", *MEMBER_COLUMNS, *_of_both("locus", "trait", "result", "set", "ordinal")]
        )


def compare_sets(
    scope: Scope,
    a: Version,
    b: Version,
    request: SetRequest,
    *,
    min_similarity: float = MIN_SIMILARITY,
    shared_candidates: bool = False,
    prior_same: float = PRIOR_SAME,
) -> Comparison:
    pair = Pair.of(scope, a, b)
    pairs = pair_signals(BothSets.of(pair, request), min_similarity, shared_candidates)
    both = pairs.both
    rows = pairs.rows.filter(
        pair.is_wanted(pairs.rows) & booleans(pc.not_equal(pairs.rows["match"], "in_union"))
    )
    described = ("signal", "target", "level", "size", "coverage", "lead", "flags", "usable")
    rows = both.with_sets(numbered(rows, "row"), *described, "sets", "mass")
    rows = pair.with_results(rows, "candidates", "listed", "members_only", "status")
    rows = looked_up(rows, both.sums.meetings, "result_a", "result_b")
    rows = with_columns(rows, **pair.places(rows), differs=pair.differs(rows))

    rows, members_a = _with_sizes_on_shared(both, rows, shared_candidates)
    turned, members_b = _with_sizes_on_shared(both.swapped, swapped(rows), shared_candidates)
    members = ordered(side_by_side(members_a, members_b), "row", "rank_a", "rank_b")
    rows = _with_size_ratios(pair, _with_member_lists(pair, swapped(turned), members))

    samples = Samples(scope.database, [a, b])
    dependent = bool(samples.why_shared(a, b))
    lists_some = pc.or_(rows["members_only_a"], rows["members_only_b"])
    shared = pc.if_else(lists_some, None, rows["candidates_shared"].fill_null(0))
    rows = with_columns(rows, candidates_shared=shared)
    rows = with_columns(
        rows,
        p_same=nullable(np.where(dependent, np.nan, p_same_of(rows, prior_same))),
        shared_samples=pa.repeat(pa.scalar(dependent or None, pa.bool_()), len(rows)),
    )
    _note_dropped_mass(pair, rows)
    _note_dropped_mass(pair.swapped, swapped(rows))
    samples.note_dependence([(a, b)])
    capped = {name: nullable(np.minimum(floats(rows[name]), 1)) for name in _of_both("shared_mass")}
    return Comparison(pairs, shared_candidates, with_columns(rows, **capped), members)


def p_same_of(rows: pa.Table, prior: float) -> Floats:
    """For pairs of signals, with their `clpp`, whole `mass` and numbers of candidates."""
    return p_same(
        ratio(floats(rows["clpp"]), floats(rows["mass_a"]) * floats(rows["mass_b"])),
        floats(rows["listed_a"]),
        floats(rows["listed_b"]),
        floats(rows["candidates_shared"]),
        prior,
    )


def _with_sizes_on_shared(
    both: BothSets, rows: pa.Table, conditioned: bool
) -> tuple[pa.Table, pa.Table]:
    """The rows with `size_shared_a` and `usable_shared_a`, and the members of each row's set of a.

    If `conditioned`, that set is the one on shared candidates, in every column.
    """
    asked = rows if conditioned else rows.filter(rows["set_b"].is_valid())
    sets, members = sets_on_shared(both, asked, named=conditioned)
    sets = looked_up(rows.select(["row"]), sets, "row")
    usable = pc.and_(sets["reached"], rows["usable_a"])
    rows = with_columns(rows, size_shared_a=sets["size"], usable_shared_a=usable)
    if conditioned:
        members = numbered(members, "rank")
        leads = looked_up(sets, first_per(members, ["row"]).select(["row", "variant"]), "row")
        short = pc.if_else(sets["reached"], None, pa.scalar("unreached"))
        rows = with_columns(
            rows,
            size_a=sets["size"],
            coverage_a=sets["coverage"],
            lead_a=leads["variant"],
            usable_a=usable,
            flags_a=pc.coalesce(rows["flags_a"], short),
        )
    else:
        members = join(both.a.members, pa.table({"row": rows["row"], "set": rows["set_a"]}), "set")
    members = both.pair.keying.with_keys(members)
    return rows, members.select(["row", "rank", "key", "orientation", "variant", "pos"])


def _with_member_lists(pair: Pair, rows: pa.Table, members: pa.Table) -> pa.Table:
    in_a, in_b = field("rank_a").is_valid(), field("rank_b").is_valid()
    of_a = members.select(["row", "key", "rank_a", "rank_b", "variant_a"])
    of_b = members.select(["row", "key", "rank_a", "rank_b", "variant_b"])
    parts = {
        "shared": of_a.filter(in_a & in_b).rename_columns({"variant_a": "variant"}),
        "only_a": of_a.filter(~in_b).rename_columns({"variant_a": "variant"}),
        "only_b": of_b.filter(~in_a).rename_columns({"variant_b": "variant"}),
    }
    note_strand_flips(pair, parts["only_a"], parts["only_b"])
    lists = {name: lists_per(part, "row", len(rows), "variant") for name, part in parts.items()}
    counts = {f"n_{name}": pc.list_value_length(names) for name, names in lists.items()}
    either = np.sum([floats(count) for count in counts.values()], axis=0)
    paired = booleans(pc.and_(rows["size_a"].is_valid(), rows["size_b"].is_valid()))
    jaccard = np.where(paired, ratio(floats(counts["n_shared"]), either), np.nan)
    return with_columns(rows, **lists, **counts, jaccard=nullable(jaccard))


def _with_size_ratios(pair: Pair, rows: pa.Table) -> pa.Table:
    """Only like sets get a ratio. For other pairs, `no_ratio` says why."""
    paired = booleans(pc.and_(rows["set_a"].is_valid(), rows["set_b"].is_valid()))
    level_a, level_b = floats(rows["level_a"]), floats(rows["level_b"])
    any_a, any_b = (booleans(pc.equal(rows[name], "any")) for name in _of_both("target"))
    unlike = {
        "unknown_level": paired & np.isnan(level_a + level_b),
        "different_levels": paired & ~np.isclose(level_a, level_b),
        "different_targets": paired & (any_a != any_b),
    }
    alike = paired & ~np.any(list(unlike.values()), axis=0)

    def size_ratio(size: str, usable: str) -> Floats:
        fit = alike & booleans(pc.and_(rows[f"{usable}_a"], rows[f"{usable}_b"]))
        return np.where(fit, ratio(floats(rows[f"{size}_a"]), floats(rows[f"{size}_b"])), np.nan)

    whole = size_ratio("size", "usable")
    reasons = first_where({**unlike, "unusable_set": paired & np.isnan(whole)})
    for found in reasons.value_counts().to_pylist():
        if why := _NO_RATIO.get(found["values"]):
            note(
                "unlike_sets",
                f"{found['counts']:,} pair(s) of sets of {pair.a.name} and {pair.b.name} get no "
                f"size ratio, since {why}.",
                pair.a.name,
                pair.b.name,
            )
    return with_columns(
        rows,
        size_ratio=nullable(whole),
        size_ratio_shared=nullable(size_ratio("size_shared", "usable_shared")),
        no_ratio=reasons,
    )


def _with_values(conditioned: bool, both: BothSets, members: pa.Table) -> pa.Table:
    """The members with `probability_a`, `pip_a` and `status_a`."""
    rows = first_per(members.select(["row", "result_a", "set_a"]), ["row"])
    keys = integers(members["key"])
    values = signal_variants(both, rows, lambda key: among(key, keys))
    wanted = numbered(members.select(["row", "key", "orientation"]), "member")
    found = swapped(matching_variants(wanted, values, "row"))
    found = found.select(["member_b", "ordinal_a", "pip_a", "probability_a"])
    found = looked_up(suffixed(wanted, "b", "member"), found, "member_b")
    probability = floats(found["probability_a"])
    if conditioned:
        probability = np.minimum(ratio(probability, floats(members["divisor_a"])), 1)
    found = with_columns(
        found,
        result_a=members["result_a"],
        value_a=pc.coalesce(found["probability_a"], found["pip_a"]),
    )
    return with_columns(
        members,
        probability_a=nullable(probability),
        pip_a=found["pip_a"],
        ordinal_a=found["ordinal_a"],
        status_a=statuses(both.pair.a, "a", found, "value"),
    )


def _note_dropped_mass(pair: Pair, rows: pa.Table) -> None:
    low = rows.select(["locus_a", "result_b", "shared_fraction_a"]).filter(
        (field("shared_fraction_a") < MIN_SHARED_FRACTION) & field("result_b").is_valid()
    )
    if len(low):
        note(
            "little_shared_mass",
            f"{len(low):,} signal(s) of {pair.a.name}, first at {low['locus_a'][0]}, have under "
            f"half their mass on variants that {pair.b.name} analysed: see shared_fraction.",
            pair.a.name,
            pair.b.name,
        )
