"""The little of DuckDB that SQLAlchemy needs to know. Its SQL is close to PostgreSQL's."""

from typing import Any

import duckdb
import sqlalchemy as sa
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.base import PGCompiler, PGTypeCompiler
from sqlalchemy.engine.default import DefaultDialect, DefaultExecutionContext
from sqlalchemy.engine.interfaces import ReflectedColumn
from sqlalchemy.sql.compiler import SQLCompiler

from registry.store.expressions import NumberList

DRIVER = "duckdb+registry"
_LONGEST_LIST = 200
_TYPES: dict[str, Any] = {
    "BIGINT": sa.BigInteger,
    "BOOLEAN": sa.Boolean,
    "DOUBLE": sa.Double,
    "INTEGER": sa.Integer,
    "SMALLINT": sa.SmallInteger,
    "TIMESTAMP": sa.DateTime,
    "VARCHAR": sa.String,
}


class _Compiler(PGCompiler):
    def render_literal_value(self, value: Any, type_: Any) -> str:
        # A backslash is an ordinary character, so PostgreSQL's doubling of it must not apply.
        return SQLCompiler.render_literal_value(self, value, type_)

    def visit_floordiv_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        # `/` divides as doubles, which lose the last digits of a large id.
        return " // ".join(self.process(side, **options) for side in (binary.left, binary.right))

    def visit_truediv_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        return " / ".join(self.process(side, **options) for side in (binary.left, binary.right))

    def visit_custom_op_binary(self, element: Any, operator: Any, **options: Any) -> Any:
        """A long list as one text, which is parsed fifty times faster than its numbers."""
        listed = element.right
        if not isinstance(listed, NumberList) or len(listed.numbers) <= _LONGEST_LIST:
            return super().visit_custom_op_binary(element, operator, **options)  # type: ignore[no-untyped-call]
        numbers = f"SELECT unnest('[{listed.name[1:-1]}]'::BIGINT[])"
        return f"{self.process(element.left, **options)} IN ({numbers})"


class _SameConnection:
    """DuckDB's own cursor is a new connection, which would be outside the transaction."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def close(self) -> None:
        return


class _Context(DefaultExecutionContext):
    def create_cursor(self) -> Any:
        return _SameConnection(self.root_connection.connection.driver_connection)


class DuckDBDialect(DefaultDialect):
    name, driver = "duckdb", "registry"
    statement_compiler = _Compiler
    type_compiler_cls = PGTypeCompiler
    execution_ctx_cls = _Context
    supports_statement_cache = False
    supports_native_boolean = True
    supports_sequences = True
    supports_sane_rowcount = False
    postfetch_lastrowid = False

    @classmethod
    def import_dbapi(cls) -> Any:
        return duckdb

    def do_begin(self, dbapi_connection: Any) -> None:
        dbapi_connection.begin()

    def do_rollback(self, dbapi_connection: Any) -> None:
        """Left to the closing that always follows: a ROLLBACK fails after a full disk."""

    def has_table(self, connection: sa.Connection, table_name: str, *_: Any, **__: Any) -> bool:
        return table_name in self.get_table_names(connection)

    def get_table_names(self, connection: sa.Connection, *_: Any, **__: Any) -> list[str]:
        listed = "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()"
        return list(connection.scalars(sa.text(listed)))

    def get_columns(
        self, connection: sa.Connection, table_name: str, *_: Any, **__: Any
    ) -> list[ReflectedColumn]:
        described = connection.execute(sa.text(f'DESCRIBE "{table_name}"'))
        return [
            {"name": name, "type": _TYPES[kind](), "nullable": null == "YES", "default": None}
            for name, kind, null, *_ in described
        ]


registry.register(DRIVER.replace("+", "."), __name__, DuckDBDialect.__name__)
