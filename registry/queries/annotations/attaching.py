"""Annotations as further columns of any command's rows: of variants, or of signals."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import integers, with_columns
from registry.errors import RegistryError
from registry.joins import aggregated, join, looked_up
from registry.model.identity import rs_numbers
from registry.model.result_tables import PIP_SLOT, RANKED_TARGETS, SLOTS_PER_RESULT
from registry.notes import note
from registry.phrases import option
from registry.queries.annotations.stored import Annotation, find_annotation
from registry.queries.genes import analyses_in
from registry.queries.scope import Scope
from registry.queries.variant_matching import NEGLIGIBLE
from registry.store.expressions import Expression, of_results, real
from registry.store.schema import candidate, signal, signal_probability

_MOST_LISTED_VARIANTS = 20_000
_LEAST_SHOWN = 0.01
_SIGNAL_KEY = ("analysis", "locus", "trait", "signal", "causal_count", "derived")


def with_annotations(scope: Scope, rows: pa.Table, specs: Sequence[str]) -> pa.Table:
    """Rows about variants gain the annotations' values; rows of sets, their probabilities."""
    if {"variant", "target"}.isdisjoint(rows.column_names):
        note("no_annotations", f"{option('annotation')} adds nothing to this kind of file.")
        return rows
    versions = analyses_in(scope, rows)
    results = scope.all_results(versions)
    if "locus" in rows.column_names and "analysis" in rows.column_names:
        results = results.filter(pc.is_in(results["locus"], rows["locus"].unique()))
    for spec in dict.fromkeys(specs):
        annotation = find_annotation(scope, spec)
        annotation.require_build(versions)
        if "variant" in rows.column_names:
            columns = of_variants(scope, annotation, results, rows["variant"])
        else:
            columns = of_signals(scope, annotation, results, rows)
        rows = with_new_columns(rows, columns)
    return rows


def with_new_columns(rows: pa.Table, columns: dict[str, pa.Array]) -> pa.Table:
    for name, values in columns.items():
        if name in rows.column_names:
            raise RegistryError(
                f"These rows have a column {name} already. Store the annotation under another name."
            )
        rows = rows.append_column(name, values)
    return rows


def of_variants(
    scope: Scope, annotation: Annotation, results: pa.Table, variants: pa.ChunkedArray
) -> dict[str, pa.Array]:
    """By column, the values of these variants, which are named as the results show them."""
    rows = annotation.values(scope, results, _places(variants))
    shown = _shown(annotation, rows)
    labelled = (value.label(f"column_{number}") for number, value in enumerate(shown.values()))
    query = sa.select(rows.c.variant, *labelled)
    if ambiguous := _names_may_differ(results):
        found = scope.database.table(query.distinct())
        counts = aggregated(found, ["variant"], n=("variant", "count"))
        found = join(found, counts.filter(pc.field("n") == 1), "variant", how="left semi")
    else:
        found = scope.database.table(query.where(_is_unusual(annotation, rows)))
    places = pc.index_in(variants, found["variant"])
    columns = {}
    for name, values in zip(shown, found.columns[1:], strict=True):
        columns[name] = values.take(places)
        if annotation.covers_all and pa.types.is_boolean(values.type) and not ambiguous:
            columns[name] = pc.if_else(places.is_null(), annotation.is_negated, columns[name])
    if len(variants) and all(values.null_count == len(variants) for values in columns.values()):
        note(
            "not_annotated",
            f"{annotation.version.name} is not known for any of these variants. It does not list "
            "them, or they lack the positions or rsIDs by which it could.",
        )
    return columns


def _names_may_differ(results: pa.Table) -> bool:
    """Whether one name may have two values, as 1:5:AT:A may if one analysis does not say which
    allele is the reference. It is then unknown."""
    unsure = pc.field("has_weak_ids") | pc.field("has_both_orders")
    return len(results) > 1 and len(results.filter(unsure)) > 0


def _is_unusual(annotation: Annotation, rows: sa.FromClause) -> Expression:
    """Most variants lie in no region, or are in no table, and need not be fetched."""
    unusual = rows.c.annotated.is_distinct_from(sa.false() if annotation.covers_all else sa.null())
    listed = {"text": rows.c.value, "number": rows.c.score}.get(annotation.head["value_type"])
    return unusual if listed is None else unusual | listed.is_not(None)


def _shown(annotation: Annotation, rows: sa.FromClause) -> dict[str, Expression]:
    name, value_type = annotation.spec, annotation.head["value_type"]
    if annotation.relation or value_type == "flag":
        return {name: annotation.holds(rows)}
    shown: dict[str, Expression] = {name: rows.c.value if value_type == "text" else rows.c.score}
    if annotation.head["kind"] == "consequences":
        shown[f"{name}_gene"] = rows.c.gene
    if annotation.covers_all:
        # An empty value alone would not tell "outside" from "not known".
        shown[f"in_{name}"] = rows.c.annotated
    return shown


def _places(variants: pa.ChunkedArray) -> tuple[list[int], list[int]] | None:
    """The positions and the rsIDs' numbers in these names; None if they are many, or others."""
    if len(variants) > _MOST_LISTED_VARIANTS:
        return None
    found = pc.extract_regex(variants, r"^[^:]+:(?P<pos>\d{1,10})(?::|$)")
    positions, numbers = pc.struct_field(found, "pos").cast(pa.int64()), rs_numbers(variants)
    if pc.coalesce(positions, numbers).null_count:
        return None
    return positions.drop_null().to_pylist(), numbers.drop_null().to_pylist()


def of_signals(
    scope: Scope, annotation: Annotation, results: pa.Table, sets: pa.Table
) -> dict[str, pa.Array]:
    """Over all of each signal's variants, in its set or not. Nothing is renormalised."""
    name = annotation.spec
    if not annotation.is_score:
        annotation.require_yes_or_no()
    by_value = annotation.head["value_type"] == "text" and not annotation.relation
    parts = defaultdict(list)
    for part in _signal_parts(scope, annotation, results, by_value).to_pylist():
        parts[part["signal_id"]].append(part)
    summaries = {key: _summary(own, annotation.is_score) for key, own in parts.items()}
    ids = _signal_ids(scope, results, sets)
    if ids.null_count:
        note(
            "no_signal_probabilities",
            f"{ids.null_count:,} of these sets are not those of one signal, so they have no "
            f"probability on an annotation. {option('members', True)} shows their variants'.",
        )
    columns = {
        f"{name}_mean" if annotation.is_score else name: "known",
        f"{name}_unknown": "unknown",
    }
    columns |= {f"{name}_by_value": "by_value"} if by_value else {}
    ordered = [summaries.get(signal_id, {}) for signal_id in ids.to_pylist()]
    return {
        column: pa.array(
            [summary.get(key) for summary in ordered],
            pa.string() if key == "by_value" else pa.float64(),
        )
        for column, key in columns.items()
    }


def _signal_parts(
    scope: Scope, annotation: Annotation, results: pa.Table, by_value: bool
) -> pa.Table:
    """Each signal's `mass`, and its sum of `scores`, by `holds` and if asked by `value`."""
    ids, shares = integers(results["id"]), signal_probability.c
    single = integers(results.filter(pc.field("default_target") == "single")["id"])
    probabilities = sa.union_all(
        sa.select(shares.signal_id, shares.ordinal, shares.probability).where(
            of_results(signal_probability, ids)
        ),
        sa.select(
            candidate.c.result_id * SLOTS_PER_RESULT + PIP_SLOT, *candidate.c["ordinal", "pip"]
        ).where(of_results(candidate, single)),
    ).subquery()
    rows, own = annotation.values(scope, results), probabilities.c
    same = (rows.c.result_id == sa.cast(own.signal_id // SLOTS_PER_RESULT, sa.BigInteger)) & (
        rows.c.ordinal == own.ordinal
    )
    has_score = sa.case((rows.c.score.is_not(None), sa.true()))
    holds = has_score if annotation.is_score else annotation.holds(rows)
    # PostgreSQL takes an underflow for an error.
    score = sa.case((sa.func.abs(rows.c.score) > 1e-200, rows.c.score), else_=real(0))
    each = (
        sa.select(own.signal_id, own.probability, (own.probability * score).label("weighted"))
        .add_columns(
            holds.label("holds"),
            (rows.c.value if by_value else sa.cast(sa.null(), sa.String)).label("value"),
        )
        .join_from(probabilities, rows, same)
        .where(own.probability >= NEGLIGIBLE)
        .subquery()
    )
    keys = each.c["signal_id", "holds", "value"]
    sums = {"mass": each.c.probability, "scores": each.c.weighted}
    totals = (real(sa.func.sum(value)).label(name) for name, value in sums.items())
    return scope.database.table(sa.select(*keys, *totals).group_by(*keys))


def _summary(parts: list[dict[str, Any]], is_score: bool) -> dict[str, Any]:
    known = [part for part in parts if part["holds"] is not None]
    summary: dict[str, Any] = {"unknown": sum(p["mass"] for p in parts if p["holds"] is None)}
    if known:
        mass = sum(part["mass"] for part in known if part["holds"])
        summary["known"] = sum(p["scores"] for p in known) / mass if is_score else min(mass, 1.0)
    shown = sorted((-p["mass"], p["value"]) for p in known if p["value"] is not None)
    texts = [f"{value} {-mass:.2f}" for mass, value in shown if -mass >= _LEAST_SHOWN]
    return summary | {"by_value": "; ".join(texts) or None}


def _signal_ids(scope: Scope, results: pa.Table, sets: pa.Table) -> pa.ChunkedArray:
    """For each row of `sets`; null for a set that is of no one signal."""
    query = sa.select(signal.c.id, signal.c.result_id, signal.c.number.label("signal"))
    query = query.add_columns(signal.c.causal_count, signal.c.derived)
    signals = scope.database.table(query.where(of_results(signal, integers(results["id"]))))
    places = results.select(["id", "analysis", "locus", "trait"])
    signals = signals.join(places.rename_columns({"id": "result_id"}), "result_id")

    def keyed(rows: pa.Table) -> pa.Table:
        rows = with_columns(rows, derived=rows["derived"].fill_null(False))
        return pa.table({n: rows[n].cast(pa.string()).fill_null("") for n in _SIGNAL_KEY})

    ids = looked_up(keyed(sets), with_columns(keyed(signals), id=signals["id"]), *_SIGNAL_KEY)["id"]
    return pc.if_else(pc.is_in(sets["target"], pa.array(RANKED_TARGETS)), ids, None)
