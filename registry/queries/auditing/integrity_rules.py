"""What must hold of the stored rows. Each rule is a query for the rows that break it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from registry.model.result_tables import (
    OWNERS,
    PIP_SLOT,
    RANKED_TARGETS,
    RESULTS_PER_UPLOAD,
    ROW_ORDER,
    SLOTS_PER_RESULT,
)
from registry.store import schema
from registry.store.expressions import WITHDRAW, Expression, result_of, upload_of
from registry.store.schema import (
    candidate,
    configuration,
    configuration_member,
    release_version,
    result,
    set_member,
    signal,
    signal_probability,
    stored_set,
    version,
    version_upload,
)
from registry.thresholds import LEVEL_TOLERANCE, ROUNDING_TOLERANCE, SUM_TOLERANCE


@dataclass(frozen=True)
class Rule:
    check: str
    table: sa.Table
    problem: str  # with a {} for each of `values`
    broken: Expression
    values: tuple[Expression, ...] = ()
    source: sa.FromClause | None = None  # where the table alone is not enough


def key_of(table: sa.Table) -> list[sa.Column[Any]]:
    """The columns that tell a row from the others."""
    if table.name in OWNERS:
        return [table.c[name] for name in (OWNERS[table.name][0], *ROW_ORDER[table.name])]
    return list(table.primary_key) or list(table.c[:2])


def rules() -> Iterator[Rule]:
    families = (_references, _versions, _counts, _sums, _sets, _configurations, _annotations)
    for family in (*families, _releases):
        yield from family()


def _lacks(check: str, table: sa.Table, problem: str, other: sa.Table, **equal: Expression) -> Rule:
    """No row of `other` has these values."""
    # Only these columns: Trino would read the outer `signal.id` as part of a column `signal`.
    rows = sa.select(*(other.c[name] for name in equal)).subquery()
    partner = sa.exists().where(*(rows.c[name] == value for name, value in equal.items()))
    return Rule(check, table, problem, ~partner)


def _totals(
    owner: sa.Table, rows: sa.Table, total: Expression, *conditions: Expression
) -> tuple[sa.FromClause, Expression]:
    """`owner` joined to a total over its own `rows`, and that total: 0 if it has none."""
    keys = key_of(owner)
    groups = [rows.c.result_id] if owner is result else key_of(rows)[: len(keys)]
    sums = sa.select(*groups, total.label("total")).where(*conditions).group_by(*groups).subquery()
    same = sa.and_(*(key == sums.c[group.name] for key, group in zip(keys, groups, strict=True)))
    return owner.outerjoin(sums, same), sa.func.coalesce(sums.c.total, 0)


def _apart(a: Expression, b: Expression) -> Expression:
    return sa.func.abs(a - b) > LEVEL_TOLERANCE


def _references() -> Iterator[Rule]:
    def refers(table: sa.Table, other: sa.Table, **equal: Expression) -> Rule:
        return _lacks("references", table, f"its {other.name} is missing", other, **equal)

    for table in schema.metadata.tables.values():
        for key in sorted(table.foreign_keys, key=lambda key: key.parent.name):
            rule = refers(table, key.column.table, id=key.parent)
            yield replace(rule, broken=rule.broken & key.parent.is_not(None))
        if table.name in OWNERS:
            keys = key_of(table)
            repeats = sa.select(*keys).group_by(*keys).having(sa.func.count() > 1).subquery()
            source = table.join(repeats, sa.and_(*(key == repeats.c[key.name] for key in keys)))
            yield Rule("references", table, "it is stored twice", sa.true(), source=source)
    for table in (candidate, signal, configuration, stored_set, schema.ancestry_signal):
        yield refers(table, result, id=table.c.result_id)
    yield refers(signal_probability, signal, id=signal_probability.c.signal_id)
    yield refers(set_member, stored_set, id=set_member.c.set_id)
    member = configuration_member
    yield refers(member, configuration, result_id=member.c.result_id, number=member.c.number)
    for table in (schema.alias, schema.ancestry_variant, member, signal_probability, set_member):
        owner = table.c.result_id if "result_id" in table.c else result_of(table.c[0])
        same = {name: table.c[name] for name in ("ordinal", "variant_key") if name in table.c}
        yield refers(table, candidate, result_id=owner, **same)
    outside = result.c.id // RESULTS_PER_UPLOAD != result.c.upload_id
    yield Rule("references", result, "its id is not of its upload", outside)
    for table in (signal, stored_set):
        outside = result_of(table.c.id) != table.c.result_id
        yield Rule("references", table, "its id is not of its result", outside)


def _versions() -> Iterator[Rule]:
    analysis, upload = schema.analysis, schema.upload
    yield _lacks("versions", analysis, "it has no version", version, analysis_id=analysis.c.id)
    yield _lacks("versions", upload, "no version holds it", version_upload, upload_id=upload.c.id)
    rule = _lacks("versions", upload, "it has no results", result, upload_id=upload.c.id)
    no_annotation = upload.c.id.not_in(sa.select(schema.annotation.c.upload_id))
    yield replace(rule, broken=rule.broken & no_annotation)
    rule = _lacks("versions", version, "it has no upload", version_upload, version_id=version.c.id)
    yield replace(rule, broken=rule.broken & (version.c.action != WITHDRAW))
    other = version.alias()
    out_of_order = sa.exists().where(
        other.c.analysis_id == version.c.analysis_id,
        other.c.id < version.c.id,
        other.c.number >= version.c.number,
    )
    yield Rule("versions", version, "an older version has a higher number", out_of_order)


def _counts() -> Iterator[Rule]:
    own_rows = signal.c.id % SLOTS_PER_RESULT != PIP_SLOT
    for stated, rows, applies in (
        (result.c.listed, candidate, sa.true()),
        (signal.c.listed, signal_probability, own_rows),
        (configuration.c.size, configuration_member, sa.true()),
    ):
        source, count = _totals(stated.table, rows, sa.func.count())
        problem = f"it has {{}} rows of {rows.name}, not {{}}"
        yield Rule(
            "counts", stated.table, problem, applies & (count != stated), (count, stated), source
        )


def _sums() -> Iterator[Rule]:
    for value in (candidate.c.pip, signal_probability.c.probability, configuration.c.probability):
        outside = ~value.between(0, 1 + ROUNDING_TOLERANCE)
        yield Rule("sums", value.table, f"{value.name} is {{}}; expected 0 to 1", outside, (value,))
    own_rows = signal.c.id % SLOTS_PER_RESULT != PIP_SLOT
    for stated, value, what, applies in (
        (result.c.pip_sum, candidate.c.pip, "PIPs", sa.true()),
        (result.c.pip_kept_sum, candidate.c.pip_kept, "kept PIPs", sa.true()),
        (signal.c.mass, signal_probability.c.probability, "probabilities", own_rows),
        (result.c.configuration_mass, configuration.c.probability, "configurations", sa.true()),
    ):
        source, total = _totals(stated.table, value.table, sa.func.sum(value))
        problem = f"its {what} sum to {{}}, but summed to {{}} when stored"
        yield Rule(
            "sums", stated.table, problem, applies & _apart(total, stated), (total, stated), source
        )
    for mass in (signal.c.mass, result.c.configuration_mass):
        too_much = mass > 1 + SUM_TOLERANCE + LEVEL_TOLERANCE
        yield Rule("sums", mass.table, "exclusive probabilities sum to {}", too_much, (mass,))


def _sets() -> Iterator[Rule]:
    rule = _lacks("sets", signal, "its default set is missing", stored_set, id=signal.c.id)
    yield replace(rule, broken=rule.broken & signal.c.is_default)
    head = stored_set.alias()
    inside = (set_member.c.set_id == head.c.id, set_member.c.rank <= head.c.size)
    source, count = _totals(stored_set, set_member, sa.func.count(), *inside)
    size, coverage = stored_set.c.size, stored_set.c.coverage
    yield Rule(
        "sets", stored_set, "it has {} members, not {}", count != size, (count, size), source
    )
    source, mass = _totals(stored_set, set_member, sa.func.sum(set_member.c.probability), *inside)
    off = stored_set.c.target.in_(RANKED_TARGETS) & _apart(sa.func.least(mass, 1.0), coverage)
    problem = "its members sum to {}, but its coverage is {}"
    yield Rule("sets", stored_set, problem, off, (mass, coverage), source)
    for own, original, owner in (
        (set_member.c.pip, candidate.c.pip, result_of(set_member.c.set_id)),
        (set_member.c.probability, signal_probability.c.probability, set_member.c.set_id),
    ):
        rows = original.table
        source = set_member.join(
            rows, (rows.c[0] == owner) & (rows.c.ordinal == set_member.c.ordinal)
        )
        problem = f"{own.name} is {{}} here, but {{}} in {rows.name}"
        yield Rule(
            "sets", set_member, problem, own.is_distinct_from(original), (own, original), source
        )


def _configurations() -> Iterator[Rule]:
    """As at import: a PIP may pass its configurations' sum by the mass that is not listed."""
    member = configuration_member.c
    sums = (
        sa.select(member.result_id, member.ordinal)
        .add_columns(sa.func.sum(configuration.c.probability).label("total"))
        .where(
            configuration.c.result_id == member.result_id, configuration.c.number == member.number
        )
        .group_by(member.result_id, member.ordinal)
        .subquery()
    )
    source = candidate.join(result, result.c.id == candidate.c.result_id).outerjoin(
        sums, (sums.c.result_id == candidate.c.result_id) & (sums.c.ordinal == candidate.c.ordinal)
    )
    pip, mass, total = (
        candidate.c.pip,
        result.c.configuration_mass,
        sa.func.coalesce(sums.c.total, 0),
    )
    other = candidate.alias()
    floor = sa.select(sa.func.min(other.c.pip)).where(other.c.result_id == result.c.id)
    at_floor = sa.case(
        (result.c.flags.contains("pip_floor"), pip == floor.scalar_subquery()), else_=False
    )
    tolerance = SUM_TOLERANCE + LEVEL_TOLERANCE
    too_high = sa.case(
        (pip - total - sa.func.greatest(1 - mass, 0) > tolerance, ~at_floor), else_=False
    )
    off = mass.is_not(None) & ((total - pip > tolerance) | too_high)
    problem = "its PIP is {}, but its configurations sum to {}"
    yield Rule("configurations", candidate, problem, off, (pip, total), source)


def _annotations() -> Iterator[Rule]:
    head, entry = schema.annotation, schema.annotation_entry
    upload = upload_of(entry.c.part_id)
    yield _lacks("references", entry, "its annotation is missing", head, upload_id=upload)
    parts = sa.select(upload.label("upload_id")).subquery()
    counts = (
        sa.select(parts.c.upload_id, sa.func.count().label("total"))
        .group_by(parts.c.upload_id)
        .subquery()
    )
    source = head.outerjoin(counts, counts.c.upload_id == head.c.upload_id)
    count, stated = sa.func.coalesce(counts.c.total, 0), head.c.stored_rows
    problem = "it has {} rows of annotation_entry, not {}"
    yield Rule("counts", head, problem, count != stated, (count, stated), source)


def _releases() -> Iterator[Rule]:
    source = release_version.join(version, version.c.id == release_version.c.version_id)
    withdrawal = version.c.action == WITHDRAW
    yield Rule("releases", release_version, "it is a withdrawal", withdrawal, source=source)
