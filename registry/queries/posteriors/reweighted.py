"""What `reweight` stores and `sensitivity` shows: an analysis's results under another prior."""

import hashlib
import json
from dataclasses import fields, replace
from functools import cached_property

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
from registry.readers.files.source import Source
from registry.readers.side_files.prior_tables import read_weights
from registry.store.database import Database
from registry.store.expressions import as_written, of_results
from registry.store.loading import load_results
from registry.store.schema import candidate, result
from registry.store.versions import Version

FORMAT = "reweight"


def load_parent(database: Database, ids: Integers) -> ResultTables:
    content = load_results(database, ids)
    query = (
        sa.select(candidate.c.result_id, candidate.c.ordinal, as_written().label("as_written"))
        .join_from(candidate, result, result.c.id == candidate.c.result_id)
        .where(of_results(candidate, ids))
    )
    written = sorted_by(database.table(query), "result_id", "ordinal")["as_written"]
    return replace(content, candidate=with_columns(content.candidate, as_written=written))


class NewPrior:
    """A prior, given as the options of an import, that takes the place of `parent`'s."""

    def __init__(self, parent: Version, options: ImportOptions, keep_weights: bool) -> None:
        if not (options.prior or options.side_files()):
            raise RegistryError("Give the new prior: --prior, --weights or --configuration-prior.")
        if len(options.side_files()) + keep_weights > 1:
            raise RegistryError("Give one of --weights, --keep-weights and --configuration-prior.")
        spec = parse_prior(options.prior).spec if options.prior else None
        self.parent, self.options = parent, replace(options, prior=spec)
        self._keep_weights = keep_weights
        self._files = tuple(
            SourceFile(path.name, *Source(path).checksum())
            for path in options.side_files().values()
        )

    def check(self, results: pa.Table) -> None:
        """Say what becomes of the parent's own prior within each count."""
        within = results["within_count"].drop_null()
        if self._keep_weights and pc.any(pc.starts_with(within, "listed")).as_py():
            raise RegistryError(
                f"{self.parent.name} has a table as its prior within each count, and not weights. "
                "Give it again with --configuration-prior."
            )
        if len(within) and not (self._keep_weights or self._files):
            note(
                "doubt",
                f"{self.parent.name} has unequal priors within each count, and the new prior has "
                "equal ones. --keep-weights would carry its weights over.",
            )

    def read(self, content: ResultTables) -> Read:
        """`content` is from `load_parent`."""
        options, labels = self.options, self._labels
        listed = bool(options.configuration_prior)
        weights = self._weights(content)
        batch = concatenate(
            Reweighting(self.parent.name, content, options.prior, weights, listed).batches()
        )
        checksums = [file.sha256 for file in self._files]
        signed = json.dumps([self.parent.id, options.recorded(), checksums, self._keep_weights])
        digests = [
            hashlib.sha256(f"{signed}{own}".encode()).hexdigest()
            for own in content.result["id"].to_pylist()
        ]
        results = with_columns(batch.results, source_digest=pa.array(digests))
        return Read(replace(batch, results=results, labels=labels), FORMAT, self._files)

    @cached_property
    def _labels(self) -> Labels:
        labels = {field.name: self.parent.labels[field.name] for field in fields(Labels)}
        if self.options.prior and not is_one_causal(self.options.prior):
            labels["model"] = "multi"
        labels["ancestry"] = labels["ancestry"] or UNKNOWN_ANCESTRY
        return Labels(**labels)

    @cached_property
    def _given_weights(self) -> SideTable | None:
        path = self.options.side_files().get("weights")
        return SideTable(str(path), read_weights(path)) if path else None

    def _weights(self, content: ResultTables) -> Floats | None:
        rows = content.candidate
        if self._given_weights:
            loci = content.result["locus"].take(content.result_rows(integers(rows["result_id"])))
            return candidate_weights(rows, loci, self._given_weights)
        old = floats(rows["weight"])
        if self._keep_weights and not np.isnan(old).all():
            return np.nan_to_num(old, nan=1)
        return None
