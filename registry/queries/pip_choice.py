"""Which PIP a command uses: the one that the tool wrote, or the one over its kept signals.

SuShiE and SuSiE-inf count effects in their PIPs that they then discard, and other tools do not.
"""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.model.choices import PipKind, checked_choice
from registry.notes import note
from registry.phrases import option
from registry.store.expressions import Expression
from registry.store.schema import candidate

_MOST_NAMES = 5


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


def choose_pips(*results: pa.Table, pip: PipKind | None = None) -> PipChoice:
    """One choice for all the results of a command, with a note that says what it is.

    `results` are rows of `Scope.results`. Unless `pip` chooses, kept PIPs are used whenever a
    result counts discarded effects or the results define their PIPs differently.
    """
    checked_choice("pip", pip, PipKind | None)
    columns = ["analysis", "pip_definition", "pip_kept_sum", "pip_counts_discarded"]
    rows = pa.concat_tables([table.select(columns) for table in results])
    rows = rows.filter(pc.field("pip_definition").is_valid())
    with_kept = _analyses(rows, pc.field("pip_kept_sum").is_valid())
    without_kept = _analyses(rows, pc.field("pip_kept_sum").is_null())
    counting = _analyses(rows, pc.field("pip_counts_discarded"))
    unlike = len(rows["pip_definition"].unique()) > 1
    kept = bool(with_kept) and (bool(counting or unlike) if pip is None else pip == "kept")

    discards = f"The tool's own PIPs of {_listed(counting)} count effects that it discarded."
    if kept and pip is None:
        reason = discards if counting else "The tools define their PIPs differently."
        others = f" The PIPs of {_listed(without_kept)} are the tool's own." if without_kept else ""
        note(
            "kept_pips",
            f"{reason} So the PIPs of {_listed(with_kept)} are taken over the kept signals only "
            f"(pip_kept).{others} {option('pip', 'tool')} uses each tool's own.",
            *with_kept,
        )
    elif pip == "kept" and without_kept:
        note(
            "no_kept_pips",
            f"No PIP over kept signals is known for {_listed(without_kept)}, "
            "so the tool's own is used there.",
            *without_kept,
        )
    if inflated := _analyses(rows, _counts_discarded(kept)):
        note(
            "discarded_effects",
            f"The PIPs of {_listed(inflated)} are the tool's own, "
            "and count effects that it discarded.",
            *inflated,
        )
    return PipChoice(kept)


def _counts_discarded(kept: bool) -> pc.Expression:
    """For a result: the PIP that is used counts discarded effects."""
    counts = pc.field("pip_counts_discarded")
    return counts & pc.field("pip_kept_sum").is_null() if kept else counts


def _analyses(results: pa.Table, condition: pc.Expression) -> list[str]:
    return sorted(results.filter(condition)["analysis"].unique().to_pylist())


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")
