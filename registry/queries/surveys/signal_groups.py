"""The rows of `signals`: each group of signals, and what every analysis has to say of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry import progress
from registry.arrays import booleans, floats, integers, nullable, with_columns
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
from registry.model.identity import chromosome_ranks
from registry.queries.comparing.mismatches import nothing_in_common
from registry.queries.comparing.pairing import Pair, Side, common_build, sides_of
from registry.queries.comparing.samples import Samples
from registry.queries.comparing.shared_sums import shared_sums
from registry.queries.comparing.side_sets import SideSets
from registry.queries.comparing.signal_pairs import BothSets, pair_signals
from registry.queries.finding_sets import SetRequest, common_request, supports
from registry.queries.scope import Scope
from registry.queries.sets import check_support
from registry.queries.surveys.grouping import Grouping, group_signals
from registry.queries.variant_matching import Keying, matching_variants
from registry.store.expressions import among, of_results
from registry.store.schema import candidate, signal
from registry.store.versions import Version
from registry.thresholds import COMPARED_DIGITS, MIN_PURITY, MIN_SIMILARITY

field = pc.field
GROUP_COLUMNS = ("label", "locus", "trait", "lead", "lead_analysis", "n_found")
ANALYSIS_COLUMNS = (
    *("status", "signal", "size", "set_lead", "flags", "shared_mass", "shared_fraction", "pip"),
    *("z", "frequency", "effect_allele", "discarded", "discarded_as", "discarded_similarity"),
    "resembles",
)
_FURTHER = ("chrom", "pos", "result_id", "locus_there", "trait_there", "set_id", "target")


def signal_groups(
    scope: Scope,
    versions: Sequence[Version],
    request: SetRequest,
    min_similarity: float = MIN_SIMILARITY,
    refuse: bool = False,
) -> pa.Table:
    """A row for each `group` and `analysis`, along the genome, and one more for each further set
    that overlapping windows give it. Analyses with no sets, or with no variant in common, are
    passed over unless `refuse`."""
    build, sides = common_build(versions), sides_of(scope, versions)
    results = pa.concat_tables([side.results for side in sides])
    # Sets for a whole locus would tell no signals apart.
    request = replace(common_request(request, versions, results), target=request.target)
    if refuse:
        for side in sides:
            check_support(scope.database, side.results, request.target, refuse=True)
    with_sets = [s for s in sides if supports(scope.database, s.results, request.target).any()]
    sides = [
        s for s in sides if refuse or not len(s.ids) or any(s is own for own in with_sets)
    ] or sides
    analyses = [SideSets.of(scope.database, side, request) for side in sides]

    pairings, couples = [], list(combinations(analyses, 2))
    for done, (a, b) in enumerate(couples):
        progress.report("Matching", done, len(couples))
        both = BothSets.between(Pair.between(scope, a.side, b.side), request, a, b)
        pairings.append(pair_signals(both, min_similarity))
    # Two analyses need not meet if others do.
    if refuse and not any(p.both.pair.narrowed or len(p.both.sums.rows) for p in pairings):
        raise nothing_in_common(pairings[0].both.pair)
    Samples(scope.database, versions).note_dependence(
        (a.side.version, b.side.version) for a, b in couples
    )

    grouping = group_signals(analyses, pairings, min_similarity)
    heads = _heads(grouping)
    rows = join(numbered(grouping.statuses, "as_named"), _placed(heads), "group")
    rows = _with_lead_statistics(Keying.of(scope, results, build), rows)
    rows = _with_best_discarded(scope, {side.name: side for side in sides}, rows)
    rows = _with_resemblance(grouping, heads, rows)
    places = results.select(["id", "locus", "own_trait"])
    rows = looked_up(
        rows, places.rename_columns(["result", "locus_there", "trait_there"]), "result"
    )

    sets = grouping.signals.rename_columns({"lead": "set_lead", "set": "set_id"})
    own = ("node", "set_id", "signal", "target", "size", "set_lead", "flags")
    sets = with_columns(
        sets.select(["group", "analysis", *own]),
        set_result=sets["result"],
        set_locus=sets["locus"],
    )
    rows = ordered(
        join(rows, sets, "group", "analysis", how="left outer"), "place", "as_named", "node"
    )
    rows = with_columns(
        rows,
        group=rows["place"],
        result_id=pc.coalesce(rows["set_result"], rows["result"]),
        locus_there=pc.coalesce(rows["set_locus"], rows["locus_there"]),
    )
    return rows.select(["group", *GROUP_COLUMNS, "analysis", *ANALYSIS_COLUMNS, *_FURTHER])


def pivoted(rows: pa.Table, names: Sequence[str]) -> pa.Table:
    """`signal_groups` with a row for each group, and columns that end in each analysis's name."""
    rows = first_per(rows, ["group", "analysis"])
    table = first_per(rows, ["group"]).select(GROUP_COLUMNS)
    for name in names:
        own = rows.filter(pc.equal(rows["analysis"], name)).select(ANALYSIS_COLUMNS)
        own = suffixed(own.rename_columns({"set_lead": "lead"}), name)
        table = with_columns(table, **dict(zip(own.column_names, own.columns, strict=True)))
    return table


def _heads(grouping: Grouping) -> pa.Table:
    """For each group, the signal that stands for it."""
    heads = first_per(grouping.signals, ["group"])
    totals = aggregated(
        grouping.signals, ["group"], trait=("trait", "first"), wanted=("wanted", "any")
    )
    found = grouping.statuses.filter(field("status") == "found")
    heads = looked_up(heads, totals, "group")
    heads = looked_up(heads, aggregated(found, ["group"], n_found=("analysis", "count")), "group")
    rank = chromosome_ranks(heads["chrom"])
    return with_columns(
        heads.select(["group", "locus", "trait", "lead", "chrom", "pos", "wanted"]),
        label=_labels(heads["lead"]),
        lead_analysis=heads["analysis"],
        n_found=heads["n_found"].fill_null(0),
        chromosome=pa.array(rank, mask=rank == 0),
        **{f"lead_{name}": heads[name] for name in ("set", "result", "variant_key", "orientation")},
    )


def _placed(heads: pa.Table) -> pa.Table:
    """Those that are wanted, with their `place` along the genome."""
    wanted = heads.filter(field("wanted"))
    return numbered(ordered(wanted, "chromosome", "pos", "locus", "label"), "place")


def _labels(leads: pa.ChunkedArray) -> pa.Array:
    """Each lead, numbered from its second use."""
    uses: Counter[str] = Counter()
    labels = []
    for lead in leads.to_pylist():
        uses[lead] += 1
        labels.append(lead if uses[lead] == 1 else f"{lead}#{uses[lead]}")
    return pa.array(labels, pa.string())


def _with_lead_statistics(keying: Keying, rows: pa.Table) -> pa.Table:
    """The lead's `pip z frequency effect_allele` in each analysis, for its alleles as shown."""
    leads = rows.select(["result", "lead_variant_key", "lead_orientation"])
    leads = numbered(leads.rename_columns(["result", "variant_key", "orientation"]), "row")
    leads = keying.with_keys(leads)
    columns = candidate.c["variant_key", "pip", "z", "frequency", "effect_allele", "ref"]
    query = keying.candidates(integers(rows["result"].drop_null()), *columns)
    stored = keying.database.table(
        query.where(among(query.selected_columns.key, integers(leads["key"])))
    )
    found = matching_variants(leads, stored.rename_columns({"result_id": "result"}), "result")
    found = looked_up(suffixed(leads, "a", "row"), found, "row_a")
    # An rsID shows no alleles, so there is no order to turn to.
    turned = booleans(pc.equal(found["variant_key_a"], found["key"]))
    turned &= booleans(pc.equal(found["variant_key_b"], found["key"]))
    turned &= integers(found["orientation_a"]) % 2 != integers(found["orientation_b"]) % 2
    z, frequency, allele = (
        floats(found["z_b"]),
        floats(found["frequency_b"]),
        found["effect_allele_b"],
    )
    return with_columns(
        rows,
        pip=found["pip_b"],
        z=nullable(np.where(turned, -z, z)),
        frequency=nullable(np.where(turned, 1 - frequency, frequency)),
        effect_allele=pc.if_else(turned & booleans(allele.is_valid()), found["ref_b"], allele),
    )


def _with_best_discarded(scope: Scope, sides: dict[str, Side], rows: pa.Table) -> pa.Table:
    """Where an analysis has no set: of its discarded effects, the one most like the lead's."""
    asked = rows.select(["group", "analysis", "result", "lead_analysis", "lead_set", "lead_result"])
    asked = asked.filter(pc.invert(pc.is_in(rows["status"], pa.array(["found", "unreached"]))))
    reason = sa.func.coalesce(signal.c.discarded, "low_purity").label("discarded_as")
    effects = scope.database.table(
        sa.select(signal.c.id.label("vector_b"), signal.c.result_id.label("result"))
        .add_columns(signal.c.number.label("discarded"), reason)
        .where(of_results(signal, integers(asked["result"].drop_null())))
        .where(sa.or_(signal.c.discarded.is_not(None), signal.c.purity < MIN_PURITY))
    )
    asked = join(asked, effects, "result").rename_columns({"lead_set": "vector_a"})
    compared = [with_columns(asked.slice(0, 0), similarity=pa.array([], pa.float64()))]
    for names in aggregated(asked, ["lead_analysis", "analysis"]).to_pylist():
        lead, other = names.values()
        some = asked.filter((field("lead_analysis") == lead) & (field("analysis") == other))
        pair = Pair.between(
            scope, sides[lead].only(some["lead_result"]), sides[other].only(some["result"])
        )
        sums = shared_sums(pair, integers(some["vector_a"]), integers(some["vector_b"])).rows
        compared.append(
            join(some, sums.select(["vector_a", "vector_b", "similarity"]), "vector_a", "vector_b")
        )
    found = stacked(compared)
    found = with_columns(
        found,
        rounded=pc.round(found["similarity"], COMPARED_DIGITS),
        discarded_similarity=np.minimum(floats(found["similarity"]), 1),
    )
    best = first_per(found, ["group", "analysis"], "-rounded", "vector_b")
    best = best.select(["group", "analysis", "discarded", "discarded_as", "discarded_similarity"])
    return looked_up(rows, best, "group", "analysis")


def _with_resemblance(grouping: Grouping, heads: pa.Table, rows: pa.Table) -> pa.Table:
    """Where an analysis has no set: the other group whose signal in it is most like this one."""
    labels = heads.select(["group", "label"])
    nodes = looked_up(grouping.signals.select(["node", "group", "analysis"]), labels, "group")
    links = stacked([grouping.links, swapped(grouping.links)])
    links = looked_up(links, suffixed(nodes, "a", "node", "group"), "node_a")
    links = looked_up(links, suffixed(nodes, "b", "node", "analysis", "label"), "node_b")
    links = links.rename_columns(
        {"group_a": "group", "analysis_b": "analysis", "label_b": "resembles"}
    )
    links = join(links, nodes, "group", "analysis", how="left anti")
    best = first_per(links, ["group", "analysis"], "-similarity", "node_b")
    return looked_up(rows, best.select(["group", "analysis", "resembles"]), "group", "analysis")
