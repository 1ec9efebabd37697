"""`combine`."""

import json

import pyarrow as pa

from registry.arrays import with_columns
from registry.errors import RegistryError
from registry.ingest.options import ImportOptions
from registry.ingest.staging import Staging
from registry.joins import stacked
from registry.maths.combining import MIN_P_SAME
from registry.model.choices import Names
from registry.notes import note
from registry.phrases import command, option
from registry.queries.combining.batches import Combiner
from registry.queries.combining.loci import matched_loci
from registry.queries.combining.parents import (
    check_ids,
    check_signals,
    check_traits,
    combined_labels,
    independent_sources,
)
from registry.queries.comparing.pairing import common_build, sides_of
from registry.queries.listings import checked_probability
from registry.queries.scope import flattened
from registry.queries.variant_matching import Keying
from registry.services.answers import Selection, service
from registry.services.curation.importing import submit
from registry.store.opening import require_writable
from registry.thresholds import MIN_SIMILARITY, PRIOR_SAME


@service
def combine(
    selection: Selection,
    /,
    *analyses: Names,
    as_: str,
    independent: bool = False,
    across_traits: bool = False,
    prior_same: float = PRIOR_SAME,
    min_similarity: float = MIN_SIMILARITY,
    replace: bool = False,
) -> pa.Table:
    """Multiply the evidence of independent analyses' matched signals, and store it as `as_`."""
    require_writable(selection.db)
    options = ImportOptions(as_, replace=replace)
    options.check()
    checked_probability("min_similarity", min_similarity)
    if selection.genes:
        note("unused_option", f"No row names a variant, so {option('genes')} adds nothing.")
    with Staging() as staging:
        with selection.opened() as scope:
            named = scope.versions(*analyses) if flattened(analyses) else []
            # So that the order in which they were named changes nothing.
            parents = sorted(named, key=lambda parent: parent.analysis)
            if len(parents) < 2:
                raise RegistryError(
                    f"Name at least two analyses to combine. {command('analyses')} lists them."
                )
            build = common_build(parents)
            sources = independent_sources(scope.database, parents, independent)
            if as_ in sources:
                raise RegistryError(f"{as_} stays as it is. Give {option('as_')} another name.")
            sides = sides_of(scope, parents)
            for side in sides:
                check_signals(side)
            results = stacked(side.results for side in sides)
            check_traits(results, across_traits)
            check_ids(keying := Keying.of(scope, results, build))
            loci = matched_loci(scope, sides, min_similarity, across_traits)

            pinned = [f"{parent.analysis}@{parent.number}" for parent in parents]
            settings = {
                "parents": pinned,
                "prior_same": prior_same,
                "min_similarity": min_similarity,
                "independent": independent,
                "across_traits": across_traits,
            }
            combiner = Combiner(
                keying,
                combined_labels(parents, sources, any(locus.trait for locus in loci)),
                prior_same,
                json.dumps(settings, sort_keys=True),
            )
            staging.add(combiner.reads(loci), options, {})
        (staged,) = staging.analyses()
        staged.parent_id, staged.other_parents = parents[0].id, tuple(p.id for p in parents[1:])
        staged.settings = {combiner.settings: None}
        stored, counts = submit(selection.db, [staged]), combiner.counts
    _note_outcome(as_, counts)
    return with_columns(
        stored,
        parent=[",".join(pinned)],
        **{name: [counts[name]] for name in ("combined", "passed_through")},
    )


def _note_outcome(name: str, counts: dict[str, int]) -> None:
    if not counts["combined"]:
        note("nothing_combined", f"No signal of {name} rests on more than one analysis.", name)
    if counts["kept_apart"]:
        note(
            "kept_apart",
            f"In {counts['kept_apart']:,} group(s) of similar signals, some are likely to be "
            f"different variants in LD (p_same under {MIN_P_SAME}), so {name} keeps them apart.",
            name,
        )
    if counts["weighted"]:
        note(
            "common_prior",
            f"At {counts['weighted']:,} loci, variant weights are recorded. They were taken out "
            "of each signal, and their mean was applied once to each combined signal.",
            name,
        )
    if counts["partly_weighted"]:
        note(
            "partly_weighted",
            f"At {counts['partly_weighted']:,} loci, only some of the analyses record weights. The "
            "others are left out of the mean, so those weights apply in full. For another prior, "
            f"use {command('reweight', name)} with {option('weights')}.",
            name,
        )
