"""The pairs of analyses that a report compares, and each command's rows for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from registry import progress
from registry.model.choices import PipKind
from registry.queries.comparing.compare import Comparison, compare_sets
from registry.queries.comparing.samples import is_joint_over
from registry.queries.comparing.shifts import shift_rows
from registry.queries.finding_sets import SetRequest, supports
from registry.queries.pip_choice import PipChoice
from registry.queries.scope import Scope
from registry.queries.surveys.pip_bins import pip_bins
from registry.queries.surveys.summary import changes
from registry.reports.rows import Row
from registry.store.versions import Version


@dataclass(frozen=True)
class ComparedPair:
    """There is no `comparison` unless both have sets, and no `shifts` unless both have PIPs."""

    a: Version
    b: Version
    comparison: Comparison | None
    shifts: pa.Table | None
    bins: pa.Table | None

    @property
    def differs(self) -> set[str]:
        """What is known to differ between the two, at any locus."""
        rows = self.comparison.rows if self.comparison else self.shifts
        lists = [] if rows is None else rows["differs"].unique().drop_null().to_pylist()
        return {word for words in lists for word in words.split(",") if word}

    def row(self) -> Row:
        """A row of `ReportData.pairs`."""
        start, end = _direction(self.a, self.b)
        return {
            **(changes(self.comparison, of="a") if self.comparison else {}),
            "analysis_a": self.a.name,
            "analysis_b": self.b.name,
            "sets_compared": self.comparison is not None,
            "shift_from": None if self.shifts is None else start.name,
            "shift_to": None if self.shifts is None else end.name,
        }


def pip_kind(pips: PipChoice) -> PipKind:
    """What makes a command use the report's choice of PIPs, whatever analyses it is given."""
    return "kept" if pips.kept else "tool"


def compare_pairs(
    scope: Scope,
    versions: Sequence[Version],
    results: pa.Table,
    request: SetRequest,
    shared_candidates: bool,
    pips: PipChoice,
) -> list[ComparedPair]:
    """The first against each other one, then each parent against what was derived from it."""
    first, *others = versions
    planned = [(first, other) for other in others]
    planned += [(a, b) for b in others for a in others if a.id in b.parents]
    without_sets = _lacking(results, pa.array(supports(scope.database, results, None)))
    without_pips = _lacking(results, results["pip_definition"].is_valid())
    pairs: list[ComparedPair] = []
    for a, b in planned:
        progress.report("Comparing", len(pairs), len(planned))
        have_sets = without_sets.isdisjoint([a.name, b.name])
        pip = pip_kind(pips) if without_pips.isdisjoint([a.name, b.name]) else None
        pairs.append(_compare_pair(scope, a, b, request, shared_candidates, have_sets, pip))
    return pairs


def _lacking(results: pa.Table, able: pa.Array) -> set[str]:
    """The analyses that have results here, none of which is `able`."""
    return set(results["analysis"].to_pylist()) - set(results["analysis"].filter(able).to_pylist())


def _compare_pair(
    scope: Scope,
    a: Version,
    b: Version,
    request: SetRequest,
    shared_candidates: bool,
    have_sets: bool,
    pip: PipKind | None,  # None unless both have PIPs
) -> ComparedPair:
    comparison = shifts = bins = None
    # Where sets were asked for by name, `compare` says why it cannot give them.
    if have_sets or request.target or shared_candidates:
        comparison = compare_sets(scope, a, b, request, shared_candidates=shared_candidates)
    if pip:
        start, end = _direction(a, b)
        single = a.labels["model"] == b.labels["model"] == "single"
        per_signal = shared_candidates and not single
        shifts = shift_rows(
            scope,
            start,
            end,
            level=request.level,
            per_signal=per_signal,
            shared_candidates=shared_candidates,
            pip=None if per_signal else pip,
        )
        bins = pip_bins(scope, a, b, pip)
    return ComparedPair(a, b, comparison, shifts, bins)


def _direction(a: Version, b: Version) -> tuple[Version, Version]:
    """Shifts run from a to b, unless a is the later step: a joint fit, or derived from b."""
    return (b, a) if is_joint_over(a, b) or b.id in a.parents else (a, b)
