"""Which PIP a command uses: the one that the tool wrote, or the one over its kept signals.

SuShiE and SuSiE-inf count effects in their PIPs that they then discard, and other tools do not.
"""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.errors import some_of
from registry.model.choices import PipKind
from registry.notes import note
from registry.phrases import option
from registry.store.expressions import Expression
from registry.store.schema import candidate

_COLUMNS = ["analysis", "pip_definition", "pip_sum", "pip_kept_sum", "pip_counts_discarded"]
_KEPT_SUM = pc.field("pip_kept_sum")
_SAME_SUM = 1e-9


@dataclass(frozen=True)
class PipChoice:
    """With `kept`, each result that has a `pip_kept` gives it, and the others give their `pip`."""

    kept: bool

    def pip(self, rows: sa.FromClause = candidate) -> Expression:
        """The PIP of a row of `candidate`, or of an alias of it."""
        return sa.func.coalesce(rows.c.pip_kept, rows.c.pip) if self.kept else rows.c.pip

    def pips(self, candidates: pa.Table) -> pa.ChunkedArray:
        """As `pip`, for rows in memory."""
        if self.kept:
            return pc.coalesce(candidates["pip_kept"], candidates["pip"])
        return candidates["pip"]

    def sums(self, results: pa.Table) -> pa.ChunkedArray:
        """Each result's sum of these PIPs."""
        if self.kept:
            return pc.coalesce(results["pip_kept_sum"], results["pip_sum"])
        return results["pip_sum"]

    def kinds(self, results: pa.Table) -> pa.ChunkedArray:
        """For each result, "kept" or "tool"; null where it has no PIPs."""
        uses_kept = pc.and_(results["pip_kept_sum"].is_valid(), self.kept)
        tool = pc.if_else(results["pip_definition"].is_valid(), "tool", None)
        return pc.if_else(uses_kept, "kept", tool)


def choose_pips(
    *results: pa.Table, pip: PipKind | None = None, used_for: str = "this answer"
) -> PipChoice:
    """One choice for all the results of a command, with notes that say what it means.

    `results` are rows of `Scope.results`. Unless `pip` chooses, kept PIPs are used whenever a
    result counts discarded effects or the results define their PIPs differently.
    """
    rows = pa.concat_tables([table.select(_COLUMNS) for table in results])
    has_kept, counts_discarded = _KEPT_SUM.is_valid(), pc.field("pip_counts_discarded")
    with_kept, counting = _analyses(rows, has_kept), _analyses(rows, counts_discarded)
    unlike = pc.count_distinct(rows["pip_definition"]).as_py() > 1
    kept = bool(with_kept) and (bool(counting or unlike) if pip is None else pip == "kept")

    without_kept = _analyses(rows, pc.field("pip_definition").is_valid() & ~has_kept)
    # With one causal variant, or with no effect discarded, the two PIPs are the same.
    differing = _analyses(rows, pc.abs(_KEPT_SUM - pc.field("pip_sum")) > _SAME_SUM)
    if kept and pip is None and (counting or differing):
        reason = (
            f"The tool's own PIPs of {some_of(counting)} count effects that it discarded."
            if counting
            else "The tools define their PIPs differently."
        )
        others = f", and the tool's own for {some_of(without_kept)}" if without_kept else ""
        note(
            "kept_pips",
            f"{reason} So {used_for} uses the PIP over the kept signals only (pip_kept) for "
            f"{some_of(with_kept)}{others}. {option('pip', 'tool')} uses each tool's own.",
            *with_kept,
        )
    elif pip == "kept" and without_kept:
        note(
            "no_kept_pips",
            f"No PIP over kept signals is known for {some_of(without_kept)}, "
            "so the tool's own is used there.",
            *without_kept,
        )
    if inflated := _analyses(rows, counts_discarded & ~has_kept) if kept else counting:
        note(
            "discarded_effects",
            f"The tool's own PIPs of {some_of(inflated)} count effects that it discarded, "
            "so they are higher than those over its kept signals.",
            *inflated,
        )
    return PipChoice(kept)


def _analyses(results: pa.Table, condition: pc.Expression) -> list[str]:
    return sorted(results.filter(condition)["analysis"].unique().to_pylist())
