"""An open registry: one connection in one transaction, the same on every engine."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, TypeVar

import pyarrow as pa
import sqlalchemy as sa

Query = sa.Select[*tuple[Any, ...]] | sa.CompoundSelect[*tuple[Any, ...]]
# `sql` is for a user's own query: read-only, and cut off from other files.
Mode = Literal["read", "sql", "write", "create"]

# The pool would print a traceback for a Ctrl-C that comes while it closes a connection.
logging.getLogger("sqlalchemy.pool").addHandler(logging.NullHandler())

_Part = TypeVar("_Part")
NOT_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}
_ROWS_PER_INSERT = 3_000_000
_ARROW_TYPES: list[tuple[type, pa.DataType]] = [
    (sa.Boolean, pa.bool_()),
    (sa.BigInteger, pa.int64()),
    (sa.SmallInteger, pa.int16()),
    (sa.Integer, pa.int32()),
    (sa.Float, pa.float64()),
    (sa.Numeric, pa.float64()),
    (sa.DateTime, pa.timestamp("us")),
    (sa.String, pa.string()),
]


def arrow_schema(source: Query | sa.Table) -> pa.Schema:
    """Engines disagree on the types of sums and literals, so the query's own types decide."""
    columns = source.columns if isinstance(source, sa.Table) else source.selected_columns
    fields = []
    for name, column in columns.items():
        kinds = [arrow for sql, arrow in _ARROW_TYPES if isinstance(column.type, sql)]
        if not kinds:
            raise TypeError(f"the column {name} needs a declared type")
        fields.append((name, kinds[0]))
    return pa.schema(fields)


def in_loads(parts: Iterable[_Part], rows: Callable[[_Part], int]) -> Iterator[list[_Part]]:
    """For as few inserts as memory allows."""
    load, size = [], 0
    for part in parts:
        load.append(part)
        if (size := size + rows(part)) >= _ROWS_PER_INSERT:
            yield load
            load, size = [], 0
    if load:
        yield load


class Database(ABC):
    compiler: type[sa.sql.compiler.SQLCompiler] | None = None  # where the dialect's own is amiss

    def __init__(self, connection: sa.Connection, name: str) -> None:
        self.connection = connection
        self.name = name  # for messages: never holds a password

    @property
    def raw(self) -> Any:
        return self.connection.connection.driver_connection

    @abstractmethod
    def table(self, query: Query) -> pa.Table: ...

    @abstractmethod
    def user_query(self, sql: str) -> Iterator[pa.Table]:
        """One statement of a user's, in one part or more. Needs the mode `sql`."""

    def as_query(self, name: str, rows: pa.Table) -> str:
        """SQL by which a `user_query` can read these rows, with nothing stored.

        Their columns are text, int64, float64 or flags.
        """
        kinds: dict[pa.DataType, Any] = {arrow: sql for sql, arrow in _ARROW_TYPES}
        kinds[pa.float64()] = sa.Double
        # As text, since not every value of a float has a literal. VALUES needs at least one row.
        texts = zip(*map(_texts, rows.columns), strict=True)
        columns = [sa.column(f"c{n}", sa.String) for n in range(rows.num_columns)]
        listed = sa.values(*columns, name=name).data(list(texts) or [("0",) * len(columns)])
        typed = (
            sa.cast(column, kinds[field.type]).label(field.name)
            for column, field in zip(listed.c, rows.schema, strict=True)
        )
        return self.literal_sql(sa.select(*typed).limit(len(rows)))

    @abstractmethod
    def cancel(self) -> None:
        """Stop the `user_query` that another thread is running."""

    @abstractmethod
    def insert(self, table: sa.Table, parts: Sequence[pa.Table]) -> None:
        """Bulk insert. Columns that the rows lack are null."""

    @abstractmethod
    def user(self) -> str: ...

    @abstractmethod
    def revision(self) -> str | None:
        """The schema's Alembic revision; None if there is no registry here."""

    def lock(self, *names: str) -> None:
        """Make other writers of these names wait until the transaction ends.

        The first word of a name is its kind. Take `schema`, then `releases`, then `analysis NAME`.
        """
        return

    def settle(self) -> None:
        """Ready what was inserted for queries, just before the commit."""
        return

    def rows(self, query: Query) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.table(query).to_pylist()
        return rows

    def insert_rows(self, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            self.insert(table, [pa.Table.from_pylist(rows, arrow_schema(table))])

    def insert_all(self, table: sa.Table, parts: Iterable[pa.Table]) -> None:
        """As `insert`, for more rows than memory holds."""
        for some in in_loads(filter(len, parts), len):
            self.insert(table, some)

    def literal_sql(self, query: Query) -> str:
        kinds: Any = (type(self.connection.dialect), self.compiler)
        dialect = _literal_dialect(*kinds)
        return str(query.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))


def _texts(values: pa.ChunkedArray) -> list[str | None]:
    """As SQL's CAST reads them."""
    spelled = NOT_FINITE if pa.types.is_floating(values.type) else {}
    return [spelled.get(text, text) for text in values.cast(pa.string()).to_pylist()]


@cache
def _literal_dialect(kind: Any, compiler: Any) -> Any:
    # A named parameter style keeps the compiler from doubling each % in a text.
    dialect = kind(paramstyle="named")
    dialect.statement_compiler = compiler or dialect.statement_compiler
    return dialect
