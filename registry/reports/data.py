"""All that a report says, as plain tables. `services.report_data` fills them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from registry.notes import Note

# Labels of sets that belong to no signal. A signal's label is a letter.
LOCUS_WIDE, UNGROUPED = "Locus-wide", "Other"
RESULT = ("analysis", "result_id")  # two versions of an analysis can share a result


@dataclass(frozen=True)
class Thinning:
    """Every variant with a PIP of at least `floor` is drawn, and one in `step` of the others."""

    floor: float
    step: int


@dataclass(frozen=True)
class Calibration:
    """The rows of `calibrate` without and with its bins, and the discoveries above each PIP."""

    sets: pa.Table
    pips: pa.Table
    discoveries: pa.Table


@dataclass(frozen=True)
class Annotations:
    """Kept apart from the other tables, since users name these columns."""

    variants: pa.ChunkedArray  # of the members and the shifts
    of_variants: dict[str, pa.Array]  # by column, a value for each of those
    of_sets: dict[str, pa.Array]  # by column, a value for each row of `ReportData.sets`
    enrichment: pa.Table | None

    def columns_for(self, variants: pa.Array) -> dict[str, pa.Array]:
        places = pc.index_in(variants, self.variants)
        return {name: values.take(places) for name, values in self.of_variants.items()}


@dataclass(frozen=True)
class ReportData:
    """Analyses name and cut regions differently, so a report's locus is all the results that meet
    through their variants. `locus_id` is a row number of `loci`."""

    options: dict[str, Any]  # of the command, filters included
    build: str | None
    # The rows of `summary` in the order named, with each one's labels, `pinned` (as in eur@2),
    # `parent` (of a re-weighting, if that is here too), `combined_from` (pinned versions),
    # `differs` (from the first) and `discarded_effects`.
    analyses: pa.Table
    # `analysis_a` against `analysis_b`, with the columns of `summary --against` if both have sets.
    # Where both have PIPs, `shift_from` and `shift_to` give the direction of their shifts.
    pairs: pa.Table
    loci: pa.Table  # `name` (distinct), `chrom`, `start_pos`, `end_pos`; in the order of the genome
    # A row for each analysis at each of its own loci. Those that are not `wanted` do not pass the
    # filters, and are here because one that does was compared with them.
    results: pa.Table
    signals: pa.Table  # the rows of `signals` in long form, with the signal's `label` in its locus
    # The rows of `sets`, by locus and label. `set_id` is the row number. A set with `shared_with`
    # is conditioned on the candidates that it shares with that analysis.
    sets: pa.Table
    summarised_sets: pa.Table  # the `analysis` and `size` of each set that `summary` counts
    members: pa.Table  # by `set_id` and `rank`; `cumulative` is the coverage up to the member
    # Each analysis's PIPs. `variant_id` is the same for a variant in all analyses at a locus.
    # Rows that are `thinned_out` are here only because the variant is in some set.
    variants: pa.Table
    thinning: Thinning | None
    # The rows of the commands of these names, for all pairs or analyses. None if there are none.
    compare: pa.Table | None
    shifts: pa.Table | None
    pip_bins: pa.Table | None
    counts: pa.Table | None
    configurations: pa.Table | None
    sources: pa.Table  # the files behind each analysis
    calibration: Calibration | None = None  # if the causal variants were given
    annotations: Annotations | None = None  # if some were asked for
    notes: tuple[Note, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        return list(self.analyses["analysis"].to_pylist())

    @property
    def level(self) -> float:
        return float(self.options["level"])

    @property
    def conditioned(self) -> bool:
        return bool(self.options["shared_candidates"])
