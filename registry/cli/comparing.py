"""Listing and comparing."""

from typing import Annotated, Any

from typer import Argument, Option

from registry.cli.commands import Call, command
from registry.cli.options import (
    AllSignals,
    Analyses,
    Analysis,
    IncludeTies,
    Level,
    MinPip,
    SetTarget,
    SharedCandidates,
)
from registry.thresholds import DEFAULT_LEVEL, DEFAULT_MIN_PIP, MIN_SIMILARITY


@command(
    "registry analyses --ancestry EUR",
    brief="analysis version ancestry method model prior loci variants build trait study",
    selection=True,
)
def analyses(call: Call, names: Analyses = None) -> Any:
    """List the analyses and their labels."""
    from registry.queries.listings import analyses

    return call.ask(analyses, names or [])


@command(
    "registry loci eur",
    brief="analysis locus trait status candidates sets flags chrom start_pos end_pos",
    selection=True,
)
def loci(call: Call, analyses: Analyses = None) -> Any:
    """List each analysis's loci, with their status and quality flags."""
    from registry.queries.listings import loci

    return call.ask(loci, analyses or [])


@command(
    "registry pips eur --locus locus02 --min-pip 0.1",
    brief="analysis locus trait variant rsid pip gene z frequency",
    selection=True,
)
def pips(call: Call, analysis: Analysis, min_pip: MinPip = 0.0) -> Any:
    """List an analysis's posterior inclusion probabilities."""
    from registry.queries.listings import pips

    return call.ask(pips, analysis, min_pip=min_pip)


@command(
    "registry sets eur afr --level 0.99",
    brief="analysis locus trait signal target level size coverage flags rank variant probability "
    "pip gene lead expected_causal p_any members",
    selection=True,
)
def sets(
    call: Call,
    analyses: Analyses = None,
    level: Level = DEFAULT_LEVEL,
    target: SetTarget = None,
    members: Annotated[bool, Option("--members", help="A row per member.")] = False,
    include_ties: IncludeTies = False,
    all_signals: AllSignals = False,
    count: Annotated[int | None, Option(help="FINEMAP's sets for this causal count.")] = None,
) -> Any:
    """Give credible sets, each with its target and the coverage that it reached."""
    from registry.queries.sets import sets

    return call.ask(
        sets,
        analyses or [],
        level=level,
        target=target and target.value,
        members=members,
        include_ties=include_ties,
        all_signals=all_signals,
        count=count,
    )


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
    from registry.queries.comparing.compare import compare

    return call.ask(
        compare,
        a,
        others,
        level=level,
        target=target and target.value,
        min_similarity=min_similarity,
        shared_candidates=shared_candidates,
        include_ties=include_ties,
        all_signals=all_signals,
    )


@command(
    "registry shifts eur joint --locus locus02",
    brief="locus trait variant quantity signal_a signal_b pip_a pip_b status_a status_b pip_shift "
    "odds_a odds_b odds_ratio prior_odds_ratio inclusion_bf_ratio gene in_set_a in_set_b",
    selection=True,
)
def shifts(
    call: Call,
    a: Analysis,
    b: Analysis,
    variant: Annotated[str | None, Option(help="Only this variant, whatever its PIP.")] = None,
    min_pip: MinPip = DEFAULT_MIN_PIP,
    per_signal: Annotated[
        bool, Option("--per-signal", help="Compare matched signals' probabilities.")
    ] = False,
    shared_candidates: SharedCandidates = False,
    level: Level = DEFAULT_LEVEL,
) -> Any:
    """Show how PIPs and their odds move from one analysis to another."""
    from registry.queries.comparing.shifts import shifts

    return call.ask(
        shifts,
        a,
        b,
        variant=variant,
        min_pip=min_pip,
        per_signal=per_signal,
        shared_candidates=shared_candidates,
        level=level,
    )


@command(
    "registry variant chr2_9972821_T_C",
    brief="analysis locus trait variant status pip in_set signal set_size rsid gene ancestry odds",
    selection=True,
)
def variant(
    call: Call,
    id: Annotated[str, Argument(help="An rsID, coordinates or any other ID.")],
    level: Level = DEFAULT_LEVEL,
) -> Any:
    """Show one variant in every analysis, with its sets."""
    from registry.queries.variant import variant

    return call.ask(variant, id, level=level)


@command('registry sql "select analysis, avg(size) from credible_sets group by analysis"')
def sql(call: Call, query: Annotated[str, Argument(help="One SELECT statement.")]) -> Any:
    """Run a read-only query over the views."""
    from registry.queries.listings import sql

    return call.ask(sql, query)
