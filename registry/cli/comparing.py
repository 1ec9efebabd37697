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
from registry.thresholds import DEFAULT_LEVEL, MIN_SIMILARITY, PRIOR_SAME

MinSimilarity = Annotated[
    float, Option(help="The least similarity at which two signals are paired.")
]
PriorSame = Annotated[
    float,
    Option(help="For p_same: the prior probability that two signals of a locus are the same."),
]
_MEMBERS = (
    "locus trait signal_a signal_b variant membership probability_a probability_b | pip_a pip_b "
    "status_a status_b gene"
)


@command(
    "registry compare joint eur afr eas",
    brief="locus trait signal_a signal_b match p_same size_a size_b size_ratio size_ratio_shared "
    "no_ratio n_shared n_only_a n_only_b lead_a lead_b flags_a flags_b | gene similarity target_a "
    "target_b coverage_a coverage_b differs",
    selection=True,
)
def compare(
    call: Call,
    a: Analysis,
    others: Annotated[list[str], Argument(help="The analyses to compare it with.")],
    level: Level = DEFAULT_LEVEL,
    target: SetTarget = None,
    members: Annotated[
        bool, Option("--members", help="Give a row for each variant, with both probabilities.")
    ] = False,
    min_similarity: MinSimilarity = MIN_SIMILARITY,
    prior_same: PriorSame = PRIOR_SAME,
    shared_candidates: SharedCandidates = False,
    include_ties: IncludeTies = False,
    all_signals: AllSignals = False,
) -> Any:
    """Compare the credible sets of one analysis with those of others, signal by signal."""
    from registry.services.comparing import compare

    if members:
        call.brief = _MEMBERS.split()
    return compare(
        call.selection,
        a,
        others,
        level=level,
        target=target,
        members=members,
        prior_same=prior_same,
        min_similarity=min_similarity,
        shared_candidates=shared_candidates,
        include_ties=include_ties,
        all_signals=all_signals,
    )
