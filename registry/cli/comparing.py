"""`compare`."""

from typing import Annotated, Any

from typer import Argument, Option

from registry.cli.commands import Call, command
from registry.cli.options import (
    AllSignals,
    Analysis,
    IncludeTies,
    Level,
    SetTarget,
    SharedCandidates,
)
from registry.thresholds import DEFAULT_LEVEL, MIN_SIMILARITY


@command(
    "registry compare joint eur afr eas",
    brief="locus trait signal_a signal_b match target_a target_b size_a size_b "
    "coverage_a coverage_b size_ratio size_ratio_shared flags_a flags_b gene "
    "similarity jaccard differs",
    selection=True,
)
def compare(
    call: Call,
    a: Analysis,
    others: Annotated[list[str], Argument(help="The analyses to compare it with.")],
    level: Level = DEFAULT_LEVEL,
    target: SetTarget = None,
    min_similarity: Annotated[float, Option(help="Pair signals from this up.")] = MIN_SIMILARITY,
    shared_candidates: SharedCandidates = False,
    include_ties: IncludeTies = False,
    all_signals: AllSignals = False,
) -> Any:
    """Compare the credible sets of one analysis with those of others, signal by signal."""
    from registry.services.comparing import compare

    return compare(
        call.selection,
        a,
        others,
        level=level,
        target=target and target.value,
        min_similarity=min_similarity,
        shared_candidates=shared_candidates,
        include_ties=include_ties,
        all_signals=all_signals,
    )
