"""The loci of a combined analysis: which results make up each, and which signals are matched."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import sqlalchemy as sa

from registry import progress
from registry.arrays import integers
from registry.errors import NotFoundError, RegistryError, some_of
from registry.joins import first_per, looked_up, stacked
from registry.phrases import option
from registry.queries.combining.parents import SIGNALS, different_traits, joined_traits
from registry.queries.comparing.mismatches import nothing_in_common
from registry.queries.comparing.pairing import Pair, Side
from registry.queries.comparing.side_sets import SideSets
from registry.queries.comparing.signal_pairs import BothSets, pair_signals
from registry.queries.scope import Scope
from registry.queries.surveys.grouping import group_signals
from registry.store.expressions import of_results
from registry.store.schema import result

Row = dict[str, Any]
_DESCRIBED = (
    *("id", "analysis", "locus", "trait", "own_trait", "chrom", "start_pos", "end_pos", "status"),
    *("listed", "members_only", "wanted", "flags", "candidate_digest", "pip_sum"),
)


@dataclass(frozen=True)
class Group:
    signals: list[int]  # ids, at most one from each analysis
    silent: list[int]  # the results of the analyses that have no such signal


@dataclass
class Locus:
    results: list[Row] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    name: str = ""
    trait: str | None = None


def matched_loci(
    scope: Scope, sides: Sequence[Side], min_similarity: float, across_traits: bool
) -> list[Locus]:
    """Analyses name and cut their windows differently, so a locus is all the results that meet
    through a signal, or that have one name and overlap."""
    described = stacked(side.results.select(_DESCRIBED) for side in sides)
    digests = sa.select(*result.c["id", "source_digest"])
    digests = digests.where(of_results(result, integers(described["id"])))
    results = looked_up(described, scope.database.table(digests), "id").to_pylist()
    groups = _groups(scope, sides, min_similarity)
    links = [(met[0], other) for met, _ in groups for other in met]
    place = _components([row["id"] for row in results], links + _namesakes(results))
    loci: dict[int, Locus] = defaultdict(Locus)
    for row in results:
        loci[place[row["id"]]].results.append(row)
    for met, group in groups:
        loci[place[met[0]]].groups.append(group)
    wanted = [locus for locus in loci.values() if any(row["wanted"] for row in locus.results)]
    if not wanted:
        raise NotFoundError(f"None of these analyses has a result at {some_of(scope.locus)}.")
    _name(wanted, any(row["own_trait"] for row in results), across_traits)
    return wanted


def _groups(
    scope: Scope, sides: Sequence[Side], min_similarity: float
) -> list[tuple[list[int], Group]]:
    """The groups of `signals`, each with all the results that it meets."""
    analyses = [SideSets.of(scope.database, side, SIGNALS) for side in sides]
    pairings, couples = [], list(combinations(analyses, 2))
    for done, (a, b) in enumerate(couples):
        progress.report("Matching", done, len(couples))
        both = BothSets.between(Pair.between(scope, a.side, b.side), SIGNALS, a, b)
        pairings.append(pair_signals(both, min_similarity))
    if not any(p.both.pair.narrowed or len(p.both.sums.rows) for p in pairings):
        raise nothing_in_common(pairings[0].both.pair)
    grouping = group_signals(analyses, pairings, min_similarity)

    met: dict[int, list[int]] = defaultdict(list)
    groups: dict[int, Group] = defaultdict(lambda: Group([], []))
    for row in grouping.signals.select(["group", "result"]).to_pylist():
        met[row["group"]].append(row["result"])
    # Overlapping windows hold the same evidence twice, so one of them speaks for the analysis.
    repeats = stacked(own.sets.select(["set", "repeat"]) for own in analyses)
    signals = looked_up(grouping.signals, repeats, "set")
    speaking = first_per(signals, ["group", "analysis"], "analysis", "repeat", "node")
    for row in speaking.select(["group", "set"]).to_pylist():
        groups[row["group"]].signals.append(row["set"])
    for row in grouping.statuses.sort_by("analysis").select(["group", "result"]).to_pylist():
        if row["result"] is not None and row["result"] not in met[row["group"]]:
            met[row["group"]].append(row["result"])
            groups[row["group"]].silent.append(row["result"])
    return [(results, groups[number]) for number, results in met.items()]


def _namesakes(results: list[Row]) -> list[tuple[int, int]]:
    by_name = defaultdict(list)
    for row in results:
        by_name[row["locus"], row["own_trait"]].append(row)
    pairs = (pair for rows in by_name.values() for pair in combinations(rows, 2))
    return [(a["id"], b["id"]) for a, b in pairs if _may_overlap(a, b)]


def _may_overlap(a: Row, b: Row) -> bool:
    if a["start_pos"] is None or b["start_pos"] is None:
        return True
    last_start, first_end = max(a["start_pos"], b["start_pos"]), min(a["end_pos"], b["end_pos"])
    return bool(a["chrom"] == b["chrom"] and last_start <= first_end)


def _components(ids: list[int], links: list[tuple[int, int]]) -> dict[int, int]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    known = np.unique(ids)
    a, b = np.searchsorted(known, np.array(links, np.int64).reshape(-1, 2)).T
    graph = coo_array((np.ones(len(a)), (a, b)), (len(known), len(known)))
    return dict(zip(known.tolist(), connected_components(graph, False)[1].tolist(), strict=True))


def _name(loci: list[Locus], by_trait: bool, across_traits: bool) -> None:
    """A locus is named as in the first of its analyses, in the order of their names."""
    taken = set[tuple[str, str | None]]()
    for locus in loci:
        first = locus.results[0]
        trait = _trait(locus.results, across_traits)
        locus.name, locus.trait = first["locus"], trait if by_trait else None
        while (locus.name.casefold(), locus.trait) in taken:
            locus.name += f" ({first['analysis']})"
        taken.add((locus.name.casefold(), locus.trait))


def _trait(results: list[Row], across_traits: bool) -> str | None:
    traits, where = dict[str, str](), results[0]["locus"]
    for row in results:
        if row["trait"] and traits.setdefault(row["analysis"], row["trait"]) != row["trait"]:
            raise RegistryError(
                f"At {where}, {row['analysis']} has both {traits[row['analysis']]} and "
                f"{row['trait']}, which the same signals would join. Choose one with "
                f"{option('trait')}."
            )
    if len({trait.casefold() for trait in traits.values()}) > 1 and not across_traits:
        raise different_traits(traits, f" at {where}")
    return joined_traits(list(traits.values()))
