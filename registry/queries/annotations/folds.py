"""Prior weights from annotations: an annotated variant gets so many times the weight."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import Floats, booleans
from registry.errors import RegistryError
from registry.joins import looked_up
from registry.model.choices import GivenFolds
from registry.model.result_tables import ResultTables
from registry.notes import note
from registry.phrases import option
from registry.queries.annotations.stored import Annotation, find_annotation
from registry.queries.scope import Scope, flattened
from registry.store.versions import Version


@dataclass(frozen=True)
class Folds:
    scope: Scope
    parent: Version
    folds: tuple[tuple[Annotation, float], ...]

    @classmethod
    def of(cls, scope: Scope, parent: Version, given: GivenFolds | None) -> "Folds | None":
        if given is None:
            return None
        pairs = (
            [(spec, str(fold)) for spec, fold in given.items()]
            if isinstance(given, Mapping)
            else [text.rpartition("=")[::2] for text in flattened([given])]
        )
        numbers = [(spec, _checked(spec, fold)) for spec, fold in pairs]
        folds = [(find_annotation(scope, spec), fold) for spec, fold in numbers]
        for annotation, _ in folds:
            annotation.require_build([parent])
            annotation.require_yes_or_no()
        return cls(scope, parent, tuple(folds)) if folds else None

    @property
    def version_ids(self) -> list[int]:
        return sorted({annotation.version.id for annotation, _ in self.folds})

    def recorded(self) -> list[str]:
        return sorted(f"{one.pinned}={fold:.12g}" for one, fold in self.folds)

    def checksums(self) -> list[str]:
        return sorted(annotation.head["source_digest"] for annotation, _ in self.folds)

    def factors(self, tables: ResultTables) -> Floats:
        """For each candidate, the product of the folds of its annotations."""
        factors, keys = np.ones(len(tables.candidate)), ("result_id", "ordinal")
        for annotation, fold in self.folds:
            rows = annotation.values(self.scope, tables.result)
            holds = annotation.holds(rows).label("holds")
            found = self.scope.database.table(sa.select(*rows.c[keys], holds))
            marks = looked_up(tables.candidate.select(keys), found, *keys)["holds"]
            factors[booleans(marks)] *= fold
            self._note_doubts(annotation, marks)
        return factors

    def _note_doubts(self, annotation: Annotation, marks: pa.ChunkedArray) -> None:
        name = self.parent.name
        if marks.null_count:
            text = f"{annotation.spec} is not known for some variants of {name}."
            note("not_annotated", f"{text} Their weights stay as they are.", name)
        if not booleans(marks).any():
            text = f"At some or all loci of {name}, no variant has {annotation.spec}."
            note("not_annotated", f"{text} Its fold changes nothing there.", name)


def _checked(spec: str, fold: str) -> float:
    try:
        if spec and 0 < float(fold) < math.inf:
            return float(fold)
    except ValueError:
        pass
    raise RegistryError(
        f"{option('fold')} needs an annotation and a number above 0, as in "
        f"{option('fold', 'enhancers=10')}; not '{'='.join(filter(None, [spec, fold]))}'."
    )
