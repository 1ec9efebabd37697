"""A report's credible sets, each under the letter that its signal has in every analysis."""

from collections.abc import Sequence
from string import ascii_uppercase

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.joins import first_per, numbered, ordered, stacked
from registry.maths.credible_sets import Sets, set_flags
from registry.model.result_tables import RANKED_TARGETS
from registry.queries.comparing.compare import Comparison
from registry.queries.finding_sets import SetRequest, find_sets
from registry.queries.variant_matching import Keying
from registry.reports.data import LOCUS_WIDE, RESULT, UNGROUPED
from registry.reports.rows import lookup, ranks, with_constants
from registry.services.report_data.loci import side
from registry.services.report_data.pairs import ComparedPair
from registry.store.versions import Version

# The same stored set can be asked for under two targets.
SET = ("analysis", "stored_id", "target")


def lettered(groups: pa.Table, results: pa.Table) -> pa.Table:
    """The rows of `signal_groups` with their `locus_id`, and a letter as their `label`.
    Letters follow the order of the analyses, then each one's own numbering."""
    groups = lookup(groups.rename_columns({"set_id": "stored_id"}), results, RESULT, "locus_id")
    heads = groups.filter(pc.field("stored_id").is_valid() & pc.field("locus_id").is_valid())
    heads = lookup(heads, results, ["analysis"], "version_row")
    heads = first_per(heads, ["group"], "version_row", "stored_id")
    number = ranks(heads, ["locus_id"])
    letters = pa.array(map(_letter, number.to_pylist()), pa.string())
    heads = with_columns(heads, label=letters, label_order=number)
    groups = lookup(groups, heads, ["group"], "locus_id", "label", "label_order")
    groups = groups.filter(groups["locus_id"].is_valid())
    return ordered(groups, "locus_id", "label_order")


def shown_sets(
    keying: Keying,
    versions: list[Version],
    request: SetRequest,
    pairs: list[ComparedPair],
    conditioned: bool,
    signals: pa.Table,
    results: pa.Table,
) -> tuple[pa.Table, pa.Table, pa.Table]:
    """`sets`, `members` and `summarised_sets` of `ReportData`. The sets are each analysis's own,
    and any others that it needed to be compared like with like."""
    requests = {version.name: [request] for version in versions}
    comparisons = [pair.comparison for pair in pairs if pair.comparison]
    for pair in pairs:
        if pair.comparison:
            requests[pair.a.name].append(pair.comparison.pairs.both.request)
            requests[pair.b.name].append(pair.comparison.pairs.both.request)
    parts, summarised = [], []
    for name, asked in requests.items():
        own = results.filter(pc.field("analysis") == name)
        found = (find_sets(keying.database, own, one) for one in dict.fromkeys(asked))
        plain = [_plain_sets(name, sets, keying) for sets in found]
        parts += plain
        wanted = pc.field("result_id").isin(own.filter(own["wanted"])["id"])
        summarised.append(
            plain[0][0].filter(wanted & pc.field("usable")).select(["analysis", "size"])
        )
    if conditioned:
        parts += [_conditioned_sets(one, letter) for one in comparisons for letter in "ab"]
    return (*_arranged(parts, signals, results), stacked(summarised))


def _plain_sets(analysis: str, found: Sets, keying: Keying) -> tuple[pa.Table, pa.Table]:
    """An analysis's sets as `find_sets` gave them, and their members."""
    sets = found.sets.drop_columns("members").rename_columns({"id": "stored_id"})
    sets = with_columns(sets, flags=set_flags(found.sets))
    sets = with_constants(sets, analysis=analysis, shared_with=pa.scalar(None, pa.string()))
    members = found.members.rename_columns({"set_id": "stored_id"})
    target = lookup(members, sets, ["stored_id"], "target")["target"]
    ranked = pc.is_in(target, pa.array(RANKED_TARGETS))
    of_any = pc.if_else(pc.equal(target, "any"), members["p_any"], None)
    summed = pc.add(members["mass_before"], members["probability"])
    members = with_columns(
        members.select(["stored_id", "ordinal", "probability"]),
        key=keying.resolved(members["variant_key"].to_numpy()),
        cumulative=pc.if_else(ranked, summed, of_any),
    )
    return sets, members


def _conditioned_sets(comparison: Comparison, letter: str) -> tuple[pa.Table, pa.Table]:
    """As `_plain_sets`, for one side of a comparison on shared candidates."""
    rows, other = comparison.rows, "b" if letter == "a" else "a"
    same = ("signal", "target", "level", "size", "coverage", "lead", "flags", "usable")
    sets = side(rows, letter, stored_id="set", **{name: name for name in same})
    sets = with_columns(sets, shared_with=rows[f"analysis_{other}"])
    sets = sets.filter(pc.and_(sets["size"].is_valid(), rows[f"result_{other}"].is_valid()))

    inside = comparison.members.filter(pc.field("membership") != f"only_{other}")
    members = side(inside, letter, stored_id="set", ordinal="ordinal", probability="probability")
    members = with_columns(members.drop_columns(list(RESULT)), key=inside["key"])
    members = ordered(members, "stored_id", "-probability", "ordinal")
    running = with_columns(members, total=pc.cumulative_sum(members["probability"]))
    running = with_columns(running, before=pc.subtract(running["total"], running["probability"]))
    before = lookup(running, running, ["stored_id"], "before")["before"]
    members = with_columns(members, cumulative=pc.subtract(running["total"], before))
    return sets, members


def _arranged(
    parts: Sequence[tuple[pa.Table, pa.Table]], signals: pa.Table, results: pa.Table
) -> tuple[pa.Table, pa.Table]:
    """The sets of all parts by locus and label, and their members. A conditioned set takes the
    place of the set that it was made from."""
    sets = stacked([with_constants(own, part=n) for n, (own, _) in enumerate(parts)])
    members = stacked([with_constants(own, part=n) for n, (_, own) in enumerate(parts)])
    conditioned = sets.filter(sets["shared_with"].is_valid())
    # Conditioning does not change where a signal came from, or its purity.
    plain = sets.filter(sets["shared_with"].is_null())
    sets = lookup(sets, plain, SET, "derived", "discarded", "purity", "causal_count")
    superseded = lookup(sets, conditioned, SET, "shared_with")["shared_with"].is_valid()
    sets = sets.filter(pc.or_(sets["shared_with"].is_valid(), pc.invert(superseded)))
    sets = first_per(sets, [*SET, "shared_with"])

    sets = lookup(sets, results, RESULT, "locus_id", "locus", "trait", "version_row")
    sets = lookup(sets.filter(sets["locus_id"].is_valid()), signals, SET, "label", "label_order")
    unlettered = pc.if_else(sets["signal"].is_null(), LOCUS_WIDE, UNGROUPED)
    sets = with_columns(sets, label=pc.coalesce(sets["label"], unlettered))
    order = ("locus_id", "label_order", "label", "version_row", "stored_id")
    sets = numbered(ordered(sets, *order), "set_id")

    carried = ("set_id", "locus_id", *RESULT, "locus", "trait", "label", "signal", "target")
    members = lookup(
        members, sets, ["part", "stored_id"], *carried, "shared_with", "size", "coverage"
    )
    members = members.filter(members["set_id"].is_valid()).sort_by("set_id")
    rank = pc.add(ranks(members, ["set_id"]), 1)
    last = pc.equal(rank, members["size"])
    cumulative = pc.if_else(last, members["coverage"], members["cumulative"])
    members = with_columns(members, rank=rank, cumulative=cumulative)
    return sets.drop_columns("part"), members.drop_columns("part")


def compared_labels(compared: pa.Table, sets: pa.Table) -> pa.ChunkedArray:
    """The signal of each row of `compare`; both, if its two sets belong to different ones."""
    a, b = (
        lookup(side(compared, s, stored_id="set", target="target"), sets, SET, "label")["label"]
        for s in "ab"
    )
    both = pc.if_else(pc.not_equal(a, b), pc.binary_join_element_wise(a, b, " / "), None)
    return pc.if_else(
        pc.equal(compared["match"], "locus_wide"), LOCUS_WIDE, pc.coalesce(both, a, b)
    )


def _letter(number: int) -> str:
    cycle, letter = divmod(number, len(ascii_uppercase))
    return ascii_uppercase[letter] + (str(cycle + 1) if cycle else "")
