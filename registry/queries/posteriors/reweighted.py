"""What `reweight` stores and `sensitivity` shows: an analysis's results under another prior."""

import hashlib
import json
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import Floats, Integers, floats, integers, sorted_by, with_columns
from registry.errors import RegistryError
from registry.ingest.context import SideTable
from registry.ingest.options import UNKNOWN_ANCESTRY, ImportOptions
from registry.ingest.priors import candidate_weights
from registry.ingest.reading import Read
from registry.ingest.reweighting import Reweighting, is_one_causal
from registry.maths.count_priors import parse_prior
from registry.model.records import Labels, concatenate
from registry.model.result_tables import ResultTables, SourceFile
from registry.notes import note
from registry.phrases import option
from registry.queries.annotations.folds import Folds
from registry.readers.side_files.prior_tables import read_weights
from registry.store.database import Database
from registry.store.expressions import as_written, of_results
from registry.store.loading import load_results
from registry.store.schema import candidate, result
from registry.store.versions import Version
from registry.thresholds import COMPARED_DIGITS, SUM_FLAG_TOLERANCE

FORMAT = "reweight"


def load_parent(database: Database, ids: Integers) -> ResultTables:
    tables = load_results(database, ids)
    query = (
        sa.select(candidate.c.result_id, candidate.c.ordinal, as_written().label("as_written"))
        .join_from(candidate, result, result.c.id == candidate.c.result_id)
        .where(of_results(candidate, ids))
    )
    written = sorted_by(database.table(query), "result_id", "ordinal")["as_written"]
    return replace(tables, candidate=with_columns(tables.candidate, as_written=written))


class NewPrior:
    """A prior, given as the options of an import, that takes the place of `parent`'s. The level
    that is not given stays as it is, unless `drop_weights` makes each count's configurations equal.
    """

    def __init__(
        self,
        parent: Version,
        options: ImportOptions,
        keep_weights: bool,
        drop_weights: bool,
        default_weight: float | None = None,
        folds: Folds | None = None,
    ) -> None:
        self._sources = options.side_sources()
        within = f"{option('weights')}, {option('configuration_prior')}"
        if not (options.prior or self._sources or drop_weights or folds):
            raise RegistryError(
                f"Give the new prior: {option('prior')}, {option('fold')}, {within} "
                f"or {option('drop_weights', True)}."
            )
        if len(self._sources) + keep_weights + drop_weights > 1:
            raise RegistryError(
                f"Give one of {within}, {option('keep_weights', True)} and "
                f"{option('drop_weights', True)}."
            )
        if default_weight is not None and not (
            "weights" in self._sources and 0 <= default_weight < np.inf
        ):
            raise RegistryError(
                f"{option('default_weight')} is a number of 0 or more, for the variants that "
                f"{option('weights')} does not list. Give both."
            )
        if folds and "configuration_prior" in self._sources:
            raise RegistryError(
                f"Give {option('fold')} or {option('configuration_prior')}, not both."
            )
        self._default_weight, self._folds = default_weight, folds
        self._settings: dict[str, Any] = (
            {"default_weight": default_weight} if default_weight is not None else {}
        )
        self._settings |= {"fold": folds.recorded()} if folds else {}
        spec = parse_prior(options.prior).spec if options.prior else None
        self.parent, self._given = parent, replace(options, prior=spec)
        # The checks would read the file of weights again, and put it in place of ours.
        self.options = replace(self._given, weights=None) if self._settings else self._given
        self._drop_weights = drop_weights
        self._keeps_within_count = not (self._sources or drop_weights)
        self._files = {
            role: SourceFile(source.path.name, *source.checksum())
            for role, source in self._sources.items()
        }

    def recorded(self) -> str:
        """As `ImportOptions.recorded`."""
        dropped = {"drop_weights": True} if self._drop_weights else {}
        return json.dumps(
            json.loads(self._given.recorded()) | dropped | self._settings, sort_keys=True
        )

    def read(self, tables: ResultTables) -> Read:
        """`tables` are from `load_parent`."""
        reweighting = Reweighting(
            self.parent.name,
            tables,
            self.options.prior,
            self._folded(tables, self._weights(tables)),
            listed_prior="configuration_prior" in self._sources,
            keep_table=self._keeps_within_count,
        )
        batch = concatenate(reweighting.batches())
        digests = [self._digest(result) for result in tables.result.to_pylist()]
        results = with_columns(batch.results, source_digest=pa.array(digests))
        batch = replace(batch, results=results, labels=self._labels)
        return Read(batch, FORMAT, tuple(self._files.values()))

    def _digest(self, result: dict[str, Any]) -> str:
        """A hash of the parent result and the prior. It uses no id, as ids differ in a copy."""
        parent = [result[name] for name in ("locus", "trait", "source_digest", "candidate_digest")]
        parent += [self.parent.analysis, round(result["pip_sum"] or 0, COMPARED_DIGITS)]
        checksums = {role: file.sha256 for role, file in self._files.items()}
        prior: list[Any] = [self.options.prior, checksums, self._drop_weights]
        if self._settings:
            prior += [self._settings, self._folds and self._folds.checksums()]
        return hashlib.sha256(json.dumps([parent, prior]).encode()).hexdigest()

    @cached_property
    def _labels(self) -> Labels:
        labels = {field.name: self.parent.labels[field.name] for field in fields(Labels)}
        if self.options.prior and not is_one_causal(self.options.prior):
            labels["model"] = "multi"
        labels["ancestry"] = labels["ancestry"] or UNKNOWN_ANCESTRY
        return Labels(**labels)

    @cached_property
    def _given_weights(self) -> SideTable | None:
        source = self._sources.get("weights")
        return SideTable(str(source), read_weights(source)) if source else None

    def _folded(self, tables: ResultTables, weights: Floats | None) -> Floats | None:
        if not self._folds:
            return weights
        has_table = pc.any(pc.starts_with(tables.result["within_count"], "listed")).as_py()
        if has_table and self._keeps_within_count:
            raise RegistryError(
                f"The prior of {self.parent.name} is a table of configurations, with no weights "
                f"to multiply. Add {option('drop_weights', True)} to start from equal ones."
            )
        factors = self._folds.factors(tables)
        return factors if weights is None else factors * np.nan_to_num(weights, nan=1)

    def _weights(self, tables: ResultTables) -> Floats | None:
        rows = tables.candidate
        owner = tables.result_rows(integers(rows["result_id"]))
        if self._given_weights:
            loci = tables.result["locus"].take(owner)
            return candidate_weights(rows, loci, self._given_weights, self._default_weight)
        old = floats(rows["weight"])
        if not self._keeps_within_count or np.isnan(old).all():
            return None
        return np.where(np.isin(owner, owner[np.isnan(old)]), np.nan, old)


def note_unlisted_mass(parent: Version, results: pa.Table) -> None:
    unlisted = np.nan_to_num(1 - floats(results["configuration_mass"]))
    if (short := unlisted > SUM_FLAG_TOLERANCE).any():
        note(
            "unlisted_mass",
            f"The configurations of {parent.name} leave out up to {unlisted.max():.2g} of the "
            f"posterior, at {short.sum():,} of {len(short):,} loci. A re-weighting is normalised "
            "over those that are listed, so its probabilities rise even under the same prior.",
            parent.name,
        )
