"""The annotations that a user names, such as `enhancers`, `cadd>=20` or `vep=missense_variant`."""

import math
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import integers
from registry.errors import NotFoundError, RegistryError, suggestion
from registry.joins import ordered
from registry.model.annotations import CONSEQUENCES, NO_WORDS, REGION_KINDS, TILE_WIDTH, YES_WORDS
from registry.notes import note
from registry.queries.scope import Scope
from registry.store import schema
from registry.store.annotating import Annotating
from registry.store.database import Database
from registry.store.expressions import Expression, among, of_results, of_uploads
from registry.store.schema import annotation_entry, candidate, version, version_upload
from registry.store.versions import Version
from registry.store.views import annotations_view

CONDITION_MARKS = "=<>"
_SPEC = re.compile(r"([^=<>]*?)\s*(?:(>=|<=|==?|>|<)\s*(.*))?", re.DOTALL)
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


@dataclass(frozen=True)
class Annotation:
    spec: str  # as the user wrote it, and the name of its column
    version: Version
    head: dict[str, Any]  # its row of `annotation`
    relation: str | None = None  # of a condition: =, <, and so on
    wanted: tuple[Any, ...] = ()  # one flag, or numbers, or texts in lower case

    @property
    def pinned(self) -> str:
        """With its version, as in `vep@2=missense_variant`."""
        condition = self.spec.removeprefix(self.version.name)
        return f"{self.version.analysis}@{self.version.number}{condition}"

    @property
    def is_regions(self) -> bool:
        return self.head["kind"] in REGION_KINDS

    @property
    def covers_all(self) -> bool:
        """Whether a variant that it does not list is known not to be annotated."""
        return self.is_regions or self.head["complete"]

    @property
    def is_negated(self) -> bool:
        return bool(self.wanted) and self.wanted[0] is False

    @property
    def is_score(self) -> bool:
        """Whether it gives only numbers, and so cannot say which variants count."""
        return self.head["value_type"] == "number" and not (self.is_regions or self.relation)

    def as_condition(self) -> "Annotation":
        """So that it gives only yes or no, whatever else it holds."""
        return self if self.relation else replace(self, relation="=", wanted=(True,))

    def require_yes_or_no(self) -> None:
        if self.is_score:
            raise RegistryError(
                f"{self.spec} holds scores. Say which variants count, as in '{self.spec}>=20'."
            )
        if self.head["value_type"] == "number" and not self.relation:
            note(
                "scores_unused",
                f"For {self.spec}, a variant in any region counts, whatever the region's score. "
                f"A condition such as '{self.spec}>=5' counts only those with such a score.",
            )
        if self.head["kind"] == "consequences" and not self.relation:
            note(
                "protein_altering",
                f"For {self.spec}, the consequences that alter a protein count (missense or more "
                f"severe). '{self.spec}=missense_variant' would choose others.",
            )

    def require_build(self, versions: Sequence[Version]) -> None:
        build = self.version.labels["build"]
        for other in (one for one in versions if one.labels["build"] != build):
            raise RegistryError(
                f"{self.version.name} is on {build}, but {other.name} is on "
                f"{other.labels['build'] or 'an unknown build'}. Name analyses on {build}, or "
                "store the annotation of their build under another name."
            )

    def holds(self, rows: sa.FromClause) -> Expression:
        """For a row of `values`: the variant counts as annotated; null if that is not known."""
        annotated = rows.c.annotated
        if not self.wanted or isinstance(self.wanted[0], bool):
            return ~annotated if self.is_negated else annotated
        test: Expression
        if self.head["value_type"] == "text":
            test = _has_any(rows.c.value, self.wanted)
        elif self.relation in _COMPARISONS:
            test = _COMPARISONS[self.relation](rows.c.score, self.wanted[0])
        else:
            test = rows.c.score.in_(self.wanted)
        return sa.func.coalesce(test, sa.case((~annotated, sa.false())))

    def values(
        self, scope: Scope, results: pa.Table, only: tuple[list[int], list[int]] | None = None
    ) -> sa.Subquery:
        """`Annotating.values` for the candidates of these rows of `result`.

        `only` narrows them to those with certain positions or rsIDs.
        """
        head, entry = self.head, annotation_entry.c
        unplaced = bool(pc.any(results["has_weak_ids"]).as_py())
        candidates = of_results(candidate, integers(results["id"]))
        entries = of_uploads(annotation_entry, self.version.uploads)
        if only:
            positions, numbers = only
            named = among(candidate.c.pos, positions) | among(candidate.c.rs, numbers)
            candidates &= named
            if self.is_regions and not numbers:
                entries &= among(entry.tile, (pos // TILE_WIDTH for pos in positions))
            elif not (numbers or head["by_rsid"]):
                entries &= among(entry.start_pos, positions)
        own = sa.select(version_upload.c.version_id).where(
            among(version_upload.c.upload_id, integers(results["upload_id"]))
        )
        annotating = Annotating(
            candidates,
            entries,
            scope.in_force | version.c.id.in_(own.correlate(None)),
            regions=self.is_regions,
            sites=head["by_position"] and not self.is_regions,
            rsids=head["by_rsid"],
            unplaced=unplaced,
        )
        heads = sa.select(schema.annotation).where(schema.annotation.c.id == head["id"])
        return annotating.values(heads.subquery()).subquery()


def heads_of(database: Database, versions: Sequence[Version]) -> list[dict[str, Any]]:
    """Their rows of `annotation`, oldest first."""
    uploads = [upload for one in versions for upload in one.uploads]
    head = schema.annotation
    return database.rows(sa.select(head).where(of_uploads(head, uploads)).order_by(head.c.id))


def annotation_rows(database: Database, versions: Sequence[Version]) -> pa.Table:
    query = annotations_view(among(version.c.id, (one.id for one in versions)))
    # Sorted here: in ORDER BY, Trino would take `version` for the column and not the table.
    rows = database.table(query.add_columns(*version.c["analysis_id", "id"]))
    return ordered(rows, "analysis_id", "id").drop_columns(["analysis_id", "id"])


def find_annotation(scope: Scope, spec: str) -> Annotation:
    parts = _SPEC.fullmatch(spec.strip())
    assert parts
    (found,) = scope.annotations(parts[1])
    (head,) = heads_of(scope.database, [found])
    plain = Annotation(spec.strip(), found, head)
    if not parts[2]:
        return plain
    relation, words = parts[2].replace("==", "="), [w.strip() for w in parts[3].split(",")]
    return replace(plain, relation=relation, wanted=_wanted(scope.database, plain, relation, words))


def _wanted(database: Database, one: Annotation, relation: str, words: list[str]) -> Any:
    kind, name, word = one.head["value_type"], one.version.name, ",".join(words).lower()
    if relation == "=" and word in (*YES_WORDS, *NO_WORDS):
        is_own_value = word.isdigit() or (kind == "text" and _is_stored(database, one, word))
        if kind == "flag" or not (is_own_value or one.is_score):
            return (word in YES_WORDS,)
    if kind == "text" and relation == "=":
        return tuple(_stored_text(database, one, text) for text in words)
    if kind == "number" and (relation == "=" or len(words) == 1):
        try:
            if all(map(math.isfinite, numbers := tuple(map(float, words)))):
                return numbers
        except ValueError:
            pass
    example = {"flag": "=true", "text": "=VALUE", "number": ">=20"}[kind]
    raise RegistryError(
        f"'{one.spec}' does not fit {name}, which holds {kind}s. Write it as '{name}{example}'."
    )


def _stored_text(database: Database, one: Annotation, text: str) -> str:
    """A mistyped value would match nothing, and pass for a finding."""
    if one.head["kind"] == "consequences":
        for term in map(str.lower, CONSEQUENCES):
            if text.lower() in (term, term.removesuffix("_variant")):
                return term
    if not _is_stored(database, one, text.lower()):
        known = database.table(_texts(one).distinct().limit(1000))["value"].drop_null().to_pylist()
        raise NotFoundError(f"{one.version.name} has no value '{text}'.{suggestion(text, known)}")
    return text.lower()


def _texts(one: Annotation) -> sa.Select[Any]:
    own = of_uploads(annotation_entry, one.version.uploads)
    return sa.select(annotation_entry.c.value).where(own)


def _is_stored(database: Database, one: Annotation, text: str) -> bool:
    return bool(
        database.rows(_texts(one).where(_has_any(annotation_entry.c.value, [text])).limit(1))
    )


def _has_any(listed: Expression, texts: Sequence[str]) -> Expression:
    padded = sa.literal(",") + sa.func.lower(listed, type_=sa.String) + ","
    return sa.or_(*(sa.func.strpos(padded, f",{text},") > 0 for text in texts))
