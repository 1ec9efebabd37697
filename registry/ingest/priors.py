"""Each result's prior: its specification, its weights or table, and what they imply."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import (
    Floats,
    Integers,
    booleans,
    column,
    factorise,
    first_equal,
    first_known,
    floats,
    integers,
    joined,
    nullable,
    offsets_of,
    repeated_rows,
)
from registry.errors import RegistryError, bad_input
from registry.ingest.candidates import Candidates
from registry.ingest.context import Context, SideTable
from registry.maths.configurations import Configurations, log_or_minus_infinity
from registry.maths.count_priors import known_log_counts, log_binomials, parse_prior
from registry.maths.priors import (
    check_within_count,
    explicit_inclusion_priors,
    inclusion_priors,
    log_configuration_priors,
)
from registry.model.identity import mixed, names
from registry.model.lookup import canonical_ids, find_rows, spellings
from registry.model.result_tables import NO_ROWS
from registry.notes import note
from registry.phrases import command, option


@dataclass(frozen=True)
class ResultPrior:
    log_counts: Floats
    m: int
    weights: Floats | None = None
    table: tuple[Configurations, Floats] | None = None  # an explicit q(S | k)

    def log_prior(self, configurations: Configurations) -> Floats:
        within = None
        if self.table:
            own, wanted = (configuration_hashes(c) for c in (self.table[0], configurations))
            # A configuration that the table leaves out has no mass.
            within = np.append(self.table[1], 0)[integers(pc.index_in(wanted, pa.array(own)))]
        return log_configuration_priors(
            self.log_counts, self.m, configurations, self.weights, within
        )

    def log_possible(self) -> Floats:
        """ln of how many configurations of each size have mass within their count."""
        if self.table:
            sizes = self.table[0].sizes[self.table[1] > 0]
            return log_or_minus_infinity(np.append(1.0, np.bincount(sizes)[1:]))
        m = self.m if self.weights is None else int(np.count_nonzero(self.weights))
        return log_binomials(m, min(m, len(self.log_counts) - 1))

    def within_count(self) -> str:
        """Equal for equal tables, in any row order."""
        assert self.table
        keys = configuration_hashes(self.table[0])
        order = np.argsort(keys)
        return _named("listed", keys[order].tobytes() + self.table[1][order].tobytes())

    def inclusion(self) -> Floats:
        if self.table:
            return explicit_inclusion_priors(self.log_counts, self.m, *self.table)
        return inclusion_priors(self.log_counts, self.m, self.weights)


class Priors:
    def __init__(
        self,
        results: pa.Table,
        candidates: Candidates,
        sizes: Integers,
        context: Context,
        configurations: pa.Table = NO_ROWS,
    ) -> None:
        """`sizes` is each result's number of candidates, and negative if that is unknown.
        `configurations` are the batch's, which may carry their own prior within each count."""
        self._results, self._candidates, self._context = results, candidates, context
        self._sizes, self._configurations = sizes, configurations
        self._kept_tables = column(results, "within_count", pa.string()).to_pylist()
        self.specs = _specs(results, context.prior)
        self.weights = floats(column(candidates.table, "weight"))
        if context.weights:
            self.weights = candidate_weights(
                candidates.table, results["locus"].take(candidates.origin.owners), context.weights
            )
        weighted = np.isin(np.arange(len(results)), candidates.origin.owners[self.weights >= 0])
        self._uneven = weighted | (context.configuration_prior is not None)
        self._uneven |= booleans(column(results, "within_count").is_valid())
        if context.configuration_prior and context.weights:
            raise RegistryError(
                f"Give {option('weights')} or {option('configuration_prior')}, not both."
            )
        if context.configuration_prior and None in self.specs:
            raise RegistryError(
                f"{option('configuration_prior')} needs the count prior too. Add {option('prior')}."
            )

    def of(self, row: int) -> ResultPrior | None:
        """None where no prior on the causal count is known."""
        spec, m = self.specs[row], int(self._sizes[row])
        log_counts = known_log_counts(spec, m)
        if log_counts is None:
            return None
        own = slice(*self._candidates.offsets[row : row + 2])
        if table := self._context.configuration_prior:
            locus = self._results["locus"][row].as_py()
            return ResultPrior(
                log_counts, m, table=_explicit(table, locus, self._candidates.table[own])
            )
        if self._kept_tables[row]:
            return ResultPrior(log_counts, m, table=self._kept_table(row))
        if not self._uneven[row]:
            return ResultPrior(log_counts, m)
        if m > own.stop - own.start:
            raise RegistryError("Weights need every candidate listed. List them, or drop weights.")
        return ResultPrior(log_counts, m, self.weights[own])

    def _kept_table(self, row: int) -> tuple[Configurations, Floats]:
        rows = self._configurations[slice(*self._configuration_offsets[row : row + 2])]
        rows = rows.filter(rows["within_count"].is_valid())
        return listed_configurations(rows, self._candidates, row), floats(rows["within_count"])

    @cached_property
    def _configuration_offsets(self) -> Integers:
        return offsets_of(integers(self._configurations["result"]), len(self._results))

    def columns(self) -> tuple[dict[str, pa.Array], dict[str, pa.Array]]:
        """What to store with the results, and with their candidates."""
        even = np.full(len(self._results), np.nan)
        group, first = factorise(
            pa.array(self.specs, pa.string()), pa.array(self._sizes), pa.array(self._uneven)
        )
        for row in first[~self._uneven[first]]:
            if prior := self.of(row):
                even[row] = prior.inclusion()[0]
        within: list[str | None] = [None] * len(even)
        inclusion = np.full(len(self.weights), np.nan)
        for row in np.flatnonzero(self._uneven).tolist():
            own = slice(*self._candidates.offsets[row : row + 2])
            prior = self.of(row)
            if prior:
                inclusion[own] = prior.inclusion()[: own.stop - own.start]
            within[row] = self._kept_tables[row] or (
                prior.within_count()
                if prior and prior.table
                else _named("weights", self.weights[own].tobytes())
            )
        for_results = {
            "prior": pa.array(self.specs, pa.string()),
            "within_count": pa.array(within, pa.string()),
            "prior_inclusion": nullable(even[first][group]),
        }
        if not self._uneven.any():
            return for_results, {}
        return for_results, {
            "weight": nullable(self.weights),
            "prior_inclusion": nullable(inclusion),
        }


def listed_configurations(rows: pa.Table, candidates: Candidates, result: int) -> Configurations:
    """One result's rows of a batch's `configurations`, with their members as ordinals."""
    lists = rows["members"].combine_chunks()
    offsets = np.append(0, np.cumsum(integers(pc.list_value_length(lists), 0)))
    members = candidates.row_of[integers(lists.flatten())] - candidates.offsets[result]
    return Configurations(offsets, members)


def configuration_hashes(configurations: Configurations) -> Integers:
    """Equal for equal sets of members, in any order."""
    sums = np.append(np.uint64(0), np.cumsum(mixed(configurations.members.astype(np.uint64) + 1)))
    return np.diff(sums[configurations.offsets]).view(np.int64)


def _named(kind: str, values: bytes) -> str:
    return f"{kind} {hashlib.sha256(values).hexdigest()[:8]}"


def _specs(results: pa.Table, given: str | None) -> list[str | None]:
    proven: list[str | None] = column(results, "prior", pa.string()).to_pylist()
    canonical = {spec: parse_prior(spec).spec for spec in {*proven, given} if spec}
    for spec in set(proven):
        if spec and given and canonical[spec] != canonical[given]:
            raise bad_input(
                results["file"][proven.index(spec)].as_py(),
                None,
                f"the files show the prior {spec}, not {given}. "
                f"Leave out {option('prior')}; "
                f"{command('reweight')} gives the results under another.",
            )
    return [canonical.get(spec or given or "") for spec in proven]


def candidate_weights(
    candidates: pa.Table, loci: pa.Array, given: SideTable, default: float | None = None
) -> Floats:
    """`loci` names the locus of each candidate. `default` is for those that are not listed."""

    def in_locus(loci: pa.Array, ids: pa.Array) -> pa.Array:
        return joined(loci, ids, separator="\t") if "locus" in given.rows.column_names else ids

    values, lines = floats(given.rows["weight"]), given.rows["line"]
    ids = in_locus(column(given.rows, "locus"), canonical_ids(given.rows["id"].combine_chunks()))
    unusable = ~(np.isfinite(values) & (values >= 0))
    for row in np.flatnonzero(unusable | (values != values[first_equal(ids)]))[:1]:
        problem = "is not a number of 0 or more" if unusable[row] else "differs from an earlier one"
        raise bad_input(
            given.file, lines[row].as_py(), f"the weight of {given.rows['id'][row]} {problem}."
        )
    rows = pa.nulls(len(candidates), pa.int32())
    for spelling in spellings(candidates):
        rows = first_known(rows, pc.index_in(in_locus(loci, spelling), ids, skip_nulls=True))
    if default is not None:
        if rows.null_count == len(rows):
            text = f"At some or all loci {given.file} lists no candidate, so all have the default."
            note("no_listed_weights", f"{text} Check its IDs and its build.")
        return floats(pa.array(values).take(rows).fill_null(default))
    for row in np.flatnonzero(integers(rows) < 0)[:1]:
        raise bad_input(
            given.file,
            None,
            f"there is no weight for {names(candidates.slice(row, 1))[0]} at {loci[row]}. "
            "Give every candidate one. In re-weighting, "
            f"{option('default_weight', 1)} gives one to the rest.",
        )
    return values[integers(rows)]


def _explicit(given: SideTable, locus: str, candidates: pa.Table) -> tuple[Configurations, Floats]:
    rows = given.rows
    if "locus" in rows.column_names:
        rows = rows.filter(pc.equal(rows["locus"], locus))
    members = rows["members"].combine_chunks()
    offsets = np.append(0, np.cumsum(integers(pc.list_value_length(members))))
    table = Configurations(offsets, find_rows(candidates, members.flatten()))
    for index in np.flatnonzero(table.members < 0)[:1]:
        raise bad_input(
            given.file,
            rows["line"][table.rows[index]].as_py(),
            f"{members.flatten()[index]} is not a candidate at {locus}. Correct the name.",
        )
    for row in table.rows[table.sorted().repeated_members()][:1]:
        raise bad_input(
            given.file, rows["line"][row].as_py(), "the configuration names a variant twice."
        )
    for row in repeated_rows(first_equal(pa.array(configuration_hashes(table))))[:1]:
        raise bad_input(
            given.file, rows["line"][row].as_py(), "this configuration is listed twice."
        )
    within = floats(rows["probability"])
    try:
        check_within_count(table, within)
    except RegistryError as error:
        raise bad_input(given.file, None, error.message) from None
    return table, within / table.count_posterior(within)[table.sizes]
