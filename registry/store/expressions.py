"""SQL that views and queries share. It must mean the same on every engine."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql import operators
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.elements import BinaryExpression, Grouping

from registry.arrays import Integers, distinct_numbers
from registry.model.identity import Kind
from registry.model.result_tables import OWNERS, RESULTS_PER_UPLOAD, SLOTS_PER_RESULT
from registry.store.schema import (
    analysis,
    candidate,
    release,
    release_version,
    result,
    set_member,
    stored_set,
    version,
)

Expression = sa.ColumnElement[Any]

WITHDRAW = "withdraw"
_MOST_RANGES = 6
_SHORT_LIST = 100


def text(value: Any) -> Expression:
    return sa.cast(value, sa.String)


def real(value: Any) -> Expression:
    return sa.cast(value, sa.Double)


class Matches(sa.sql.functions.FunctionElement[bool]):
    """Whether a regular expression is found anywhere in a text."""

    type = sa.Boolean()
    inherit_cache = True


@compiles(Matches)
def _matches(element: Matches, compiler: SQLCompiler, **options: Any) -> str:
    value, pattern = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "postgresql":
        return f"({value} ~ {pattern})"
    function = "regexp_like" if compiler.dialect.name == "trino" else "regexp_matches"
    return f"{function}({value}, {pattern})"


def is_current() -> Expression:
    """For a row of `version`."""
    other = version.alias()
    # Ids rise with the number, since an analysis gets its versions one at a time.
    latest = sa.select(sa.func.max(other.c.id)).group_by(other.c.analysis_id)
    return sa.and_(version.c.id.in_(latest), version.c.action != WITHDRAW)


def in_release(name: str) -> Expression:
    """For a row of `version`."""
    frozen = sa.select(release_version.c.version_id).join(
        release, release.c.id == release_version.c.release_id
    )
    return version.c.id.in_(frozen.where(release.c.name == name))


def is_analysis() -> Expression:
    """For a row of `analysis`: it is no annotation."""
    return analysis.c.is_annotation.is_(None)


def trait() -> Expression:
    return sa.func.coalesce(result.c.trait, version.c.trait).label("trait")


def rsid(rows: sa.FromClause = candidate) -> Expression:
    return sa.literal("rs") + text(rows.c.rs)


def variant_name(rows: sa.FromClause = candidate) -> Expression:
    """As `registry.model.identity.names`."""
    site = rows.c.chrom + ":" + text(rows.c.pos)
    return sa.case(
        (rows.c.kind == int(Kind.TEXT), rows.c.label),
        (rows.c.kind == int(Kind.RSID), rsid(rows)),
        (rows.c.kind == int(Kind.POSITION), site),
        else_=site + ":" + rows.c.ref + ":" + rows.c.alt,
    )


def as_written() -> Expression:
    """A candidate's ID as its file spelled it. Needs `result`."""
    prefix = result.c.id_prefix
    separator = sa.func.substr(prefix, sa.func.length(prefix), type_=sa.String)
    rebuilt = (
        prefix + text(candidate.c.pos) + separator + candidate.c.ref + separator + candidate.c.alt
    )
    return sa.func.coalesce(candidate.c.label, rebuilt, rsid(), variant_name())


def known_allele(name: str, rows: sa.FromClause = candidate) -> Expression:
    """`ref` or `alt`; null where the files do not say which allele is which."""
    return sa.case((rows.c.unordered_alleles, sa.null()), else_=rows.c[name]).label(name)


def p_value(rows: sa.FromClause = candidate) -> Expression:
    """Null where it would underflow, which PostgreSQL takes for an error."""
    power = rows.c.neg_log10_p
    return real(sa.case((power <= 300, sa.func.power(real(10), -power)))).label("p")


def default_members() -> sa.Join:
    """The members of the usable default sets at 0.95."""
    return stored_set.join(
        set_member,
        sa.and_(
            set_member.c.set_id == stored_set.c.id,
            set_member.c.rank <= stored_set.c.size,
            stored_set.c.is_default,
            stored_set.c.usable,
        ),
    )


class NumberList(sa.ColumnClause[int]):
    """Distinct numbers in order, kept beside their text since Trino spells them otherwise."""

    inherit_cache = True

    def __init__(self, numbers: Integers) -> None:
        super().__init__(f"({', '.join(map(str, numbers.tolist()))})", is_literal=True)
        self.numbers = numbers


def among(column: Expression, values: Integers | Iterable[int]) -> Expression:
    """`IN`, written at once: SQLAlchemy would make an object of each of many thousand numbers."""
    numbers = values if isinstance(values, np.ndarray) else np.fromiter(values, np.int64)
    distinct = distinct_numbers(numbers.astype(np.int64, copy=False))
    if not len(distinct):
        return sa.false()
    return column.op("IN", is_comparison=True)(NumberList(distinct))


def of_results(table: sa.Table, ids: Integers, rows: sa.FromClause | None = None) -> Expression:
    """The rows of a content table (or its alias `rows`) that belong to these results.

    Given as ranges where it can be, since engines skip whole blocks, files or index pages by them.
    """
    key, scale = OWNERS[table.name]
    column, ids = (table if rows is None else rows).c[key], distinct_numbers(ids)
    if not len(ids):
        return sa.false()

    between = partial(in_range, table, rows=rows)
    breaks = np.flatnonzero(np.diff(ids) > 1)
    whole = between(ids[0], ids[-1])
    if not len(breaks):
        return whole
    # DuckDB skips blocks by a list of values, but not by several ranges.
    if are_ranges(ids) and (scale > 1 or len(ids) > _SHORT_LIST):
        firsts, lasts = ids[np.append(0, breaks + 1)], ids[np.append(breaks, -1)]
        return sa.and_(whole, sa.or_(*map(between, firsts, lasts)))
    return sa.and_(whole, among(column if scale == 1 else result_of(column), ids))


def are_ranges(ids: Integers) -> bool:
    """Whether `of_results` can give these sorted ids without listing them."""
    return bool(np.count_nonzero(np.diff(ids) > 1) < _MOST_RANGES)


def of_uploads(table: sa.Table, ids: Collection[int]) -> Expression:
    """As `of_results`, for all the results of these uploads."""
    if not ids:
        return sa.false()
    key, scale = OWNERS[table.name]
    whole = in_range(table, min(ids) * RESULTS_PER_UPLOAD, (max(ids) + 1) * RESULTS_PER_UPLOAD - 1)
    upload = upload_of(table.c[key], scale)
    return whole if max(ids) - min(ids) < len(set(ids)) else sa.and_(whole, among(upload, ids))


def in_range(
    table: sa.Table, first: int, last: int, rows: sa.FromClause | None = None
) -> Expression:
    """The rows of the results from one id to another."""
    key, scale = OWNERS[table.name]
    column = (table if rows is None else rows).c[key]
    return column.between(int(first) * scale, int(last + 1) * scale - 1)


def result_of(slot_id: Expression) -> Expression:
    """The result of a signal's or a set's id."""
    return sa.cast(slot_id // SLOTS_PER_RESULT, sa.BigInteger)


def upload_of(owner_id: Expression, scale: int = 1) -> Expression:
    """The upload of a result's id, or of an id that is `scale` times as large."""
    return sa.cast(owner_id // (scale * RESULTS_PER_UPLOAD), sa.BigInteger)


def as_quotient(value: Expression) -> tuple[Expression, int]:
    """What is divided and by what, in a `result_of` or its like; else the value and 1."""
    inner = value.clause if isinstance(value, sa.Cast) else value
    inner = inner.element if isinstance(inner, Grouping) else inner  # type: ignore[assignment]
    if not isinstance(inner, BinaryExpression) or inner.operator is not operators.floordiv:
        return value, 1
    divisor = getattr(inner.right, "value", None)
    return (inner.left, divisor) if isinstance(divisor, int) else (value, 1)
