"""Which analyses may be combined, and the labels of the outcome."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import RegistryError, some_of
from registry.ingest.options import UNKNOWN_ANCESTRY
from registry.model.records import Labels
from registry.phrases import command, option
from registry.queries.comparing.pairing import Side, common_build
from registry.queries.comparing.samples import Samples
from registry.queries.finding_sets import SetRequest, chosen_targets
from registry.queries.sample_sources import COMBINED_METHOD, may_be_same_people, words_of
from registry.queries.variant_matching import Keying
from registry.store.database import Database
from registry.store.versions import Version

SIGNALS = SetRequest(target="signal", derived=True)
# Below this PIP, a variant that goes unmatched hardly moves a combined signal.
_NEGLIGIBLE_PIP = 0.01


def independent_sources(database: Database, parents: Sequence[Version], told: bool) -> set[str]:
    """All the analyses whose samples the parents rest on. None may be behind two parents."""
    samples = Samples(database, parents)
    for a, b in combinations(parents, 2):
        reason = samples.why_shared(a, b)
        if not reason and a.analysis == b.analysis:
            reason = f"{a.name} and {b.name} are versions of one analysis"
        if reason:
            raise RegistryError(
                f"{reason}, so combining them would count the same evidence twice. "
                "Leave one of them out."
            )
    for a, b in combinations(parents, 2):
        if may_be_same_people(a, b) and not told:
            raise RegistryError(
                f"{a.name} and {b.name} may be the same people: neither ancestry nor study tells "
                f"them apart. If they share no samples, add {option('independent', True)}."
            )
    return set().union(*samples.sources.values())


def check_signals(side: Side) -> None:
    """A variant that is not listed would count as evidence against itself."""
    results = side.results.filter(pc.field("status") != "no_signal")
    problems = {
        "only marginal PIPs or sets, which do not say how the data weigh each signal's variants": (
            chosen_targets(results, SIGNALS).is_null()
        ),
        "only some of its candidates, such as the members of its sets": results["members_only"],
    }
    for problem, affected in problems.items():
        if loci := results["locus"].filter(affected).unique().to_pylist():
            raise RegistryError(
                f"{side.name} cannot be combined: at {some_of(loci)} it lists {problem}. "
                "Combining needs, for all candidates, per-signal probabilities (such as SuSiE's "
                f"alpha), configurations, or PIPs imported with {option('model', 'single')}."
            )


def check_ids(keying: Keying) -> None:
    for one in keying.ambiguities:
        if one.highest_pip >= _NEGLIGIBLE_PIP:
            raise RegistryError(
                one.explained("Combining could split a signal in two, or give it the wrong lead.")
            )


def check_traits(results: pa.Table, across_traits: bool) -> None:
    """Analyses of one trait each must name the same one. Others are checked locus by locus."""
    traits: dict[str, set[str]] = {}
    for row in results.group_by(["analysis", "trait"]).aggregate([]).drop_null().to_pylist():
        traits.setdefault(row["analysis"], set()).add(row["trait"])
    single = {name: own.pop() for name, own in sorted(traits.items()) if len(own) == 1}
    if len({trait.casefold() for trait in single.values()}) > 1 and not across_traits:
        raise different_traits(single)


def different_traits(traits: dict[str, str], where: str = "") -> RegistryError:
    which = ", ".join(f"{name} is of {trait}" for name, trait in traits.items())
    return RegistryError(
        f"The traits differ{where}: {which}. If they are one trait, correct the label with "
        f"{command('relabel')}. To assume that different traits share their causal variants, add "
        f"{option('across_traits', True)}."
    )


def combined_labels(parents: Sequence[Version], sources: set[str], by_trait: bool) -> Labels:
    """With `by_trait`, each result names its own trait."""

    def values(label: str) -> list[Any]:
        return [parent.labels[label] for parent in parents]

    ancestries = dict.fromkeys(name for parent in parents for name in words_of(parent, "ancestry"))
    studies = set(values("study"))
    return Labels(
        ancestry=",".join(ancestries) if all(values("ancestry")) else UNKNOWN_ANCESTRY,
        method=COMBINED_METHOD,
        model="multi",
        study=studies.pop() if len(studies) == 1 else None,
        trait=None if by_trait else joined_traits(values("trait")),
        sample_size=sum(values("sample_size")) if all(values("sample_size")) else None,
        build=common_build(parents),
        includes=",".join(sorted(sources)),
    )


def joined_traits(traits: Sequence[str | None]) -> str | None:
    distinct = {trait.casefold(): trait for trait in reversed(traits) if trait}
    return " + ".join(sorted(distinct.values())) or None
