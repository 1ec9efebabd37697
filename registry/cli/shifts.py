"""`shifts`."""

from typing import Annotated, Any

from typer import Option

from registry.cli.commands import Call, command
from registry.cli.options import Analysis, Level, MinPip, Pip, SharedCandidates
from registry.thresholds import DEFAULT_LEVEL, DEFAULT_MIN_PIP


@command(
    "registry shifts eur joint --locus locus02",
    brief="locus trait variant signal_a signal_b pip_a pip_b status_a status_b pip_shift odds_a "
    "odds_b odds_ratio quantity pip_kind_a pip_kind_b | prior_odds_ratio inclusion_bf_ratio gene "
    "in_set_a in_set_b",
    selection=True,
    annotated=True,
)
def shifts(
    call: Call,
    a: Analysis,
    b: Analysis,
    variant: Annotated[
        list[str] | None, Option(help="Only this variant, whatever its PIP. Repeatable.")
    ] = None,
    min_pip: MinPip = DEFAULT_MIN_PIP,
    pip: Pip = None,
    per_signal: Annotated[
        bool, Option("--per-signal", help="Compare the probabilities within matched signals.")
    ] = False,
    shared_candidates: SharedCandidates = False,
    level: Level = DEFAULT_LEVEL,
) -> Any:
    """Show how PIPs and their odds move from one analysis to another."""
    from registry.services.shifts import shifts

    return shifts(
        call.selection,
        a,
        b,
        variant=variant or None,
        min_pip=min_pip,
        pip=pip,
        per_signal=per_signal,
        shared_candidates=shared_candidates,
        level=level,
    )
