"""Running a user's SQL within limits of time and memory, on a release and on their own tables."""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

import duckdb
import pyarrow as pa
import sqlalchemy as sa

from registry.errors import RegistryError
from registry.phrases import option
from registry.store.database import Database
from registry.store.expressions import in_release
from registry.store.schema import metadata
from registry.store.views import ANNOTATION_VIEWS, VIEWS

GIGABYTE = 10**9
_BLANK = r"(?:\s|--[^\r\n]*+|(?>/\*.*?\*/))*+"
_FLAGS = re.IGNORECASE | re.DOTALL


@cache
def default_memory() -> int:
    """A quarter of the machine's bytes, or of a container's. DuckDB's own limit is 80% of them."""
    with duckdb.connect() as blank:
        ((limit,),) = blank.sql(
            "SELECT parse_formatted_bytes(current_setting('memory_limit'))"
        ).fetchall()
    return int(limit / 0.8 / 4)


_BY_RELEASE = [view for view in VIEWS if f"all_{view}" in VIEWS or view in ANNOTATION_VIEWS]


def run_stoppable(database: Database, sql: str, seconds: float | None, memory: int) -> pa.Table:
    """In a thread, since an engine that is busy would not notice Ctrl-C or the time."""
    with ThreadPoolExecutor(1) as beside:
        running = beside.submit(_rows_within, database, sql, memory)
        try:
            if not wait([running], seconds).done:
                raise RegistryError(
                    f"The query was stopped after {seconds:g} s. Ask for less, or raise "
                    f"{option('timeout')}."
                )
            return running.result()
        finally:
            # Again and again, as a cancellation is lost if it comes before the query starts.
            while not running.done():
                database.cancel()
                wait([running], 0.1)


def too_large(memory: int) -> RegistryError:
    return RegistryError(
        f"The query needs more than {memory / GIGABYTE:.3g} GB of memory. Ask for less, check "
        f"that each join has its condition, or raise {option('memory')}."
    )


def _rows_within(database: Database, sql: str, memory: int) -> pa.Table:
    parts, size = [], 0
    try:
        for part in database.user_query(sql):
            parts.append(part)
            if (size := size + part.nbytes) > memory:
                raise MemoryError
    except MemoryError:
        raise too_large(memory) from None
    columns = zip(*(part.columns for part in parts), strict=True)
    return pa.table(list(map(_in_one_type, columns)), parts[0].column_names)


def _in_one_type(pieces: tuple[pa.ChunkedArray, ...]) -> pa.ChunkedArray:
    """A server's rows get their types from their values, which may differ from part to part."""
    try:
        tables = (pa.table({"values": piece}) for piece in pieces)
        return pa.concat_tables(tables, promote_options="permissive")["values"]
    except pa.ArrowException:
        values = (value for piece in pieces for value in piece.to_pylist())
        return pa.chunked_array([[None if v is None else str(v) for v in values]], pa.string())


def released_views(database: Database, sql: str, release: str) -> dict[str, str]:
    """For each view that the query names, SQL that shows the release in its place."""
    named = [v for v in _BY_RELEASE if re.search(rf"\b{v}\b", sql, _FLAGS)]
    if not named:
        return {}
    views = "|".join(named)
    # A name after its schema would pass by the WITH clause, and so show the current versions.
    (place,) = database.rows(
        sa.select(sa.literal_column("current_schema", sa.String).label("name"))
    )
    schemas = f"registry|{re.escape(place['name'])}"
    for found in re.finditer(rf'\b({schemas})"?\s*\.\s*"?({views})\b', sql, _FLAGS):
        raise RegistryError(
            f"With {option('release')}, write the view {found[2]} without a schema before it."
        )
    return {view: database.literal_sql(_released(view, release)) for view in named}


def checked_table_name(name: str) -> str:
    """In lower case, as SQL reads a name without quotes."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,49}", name):
        raise RegistryError(
            f"'{name}' cannot name a table. Use up to 50 letters, digits and _, a letter first."
        )
    # It would take the place of that view or table, also within the views of a release.
    if name.lower() in (*VIEWS, *metadata.tables):
        raise RegistryError(f"The registry has its own '{name}'. Give your table another name.")
    return name.lower()


def with_definitions(sql: str, definitions: Mapping[str, str]) -> str:
    """The query, under a WITH clause that gives each of these names its SQL."""
    if not definitions:
        return sql
    names = "|".join(definitions)
    defined = ", ".join(f'"{name}" AS ({query})' for name, query in definitions.items())
    opening = re.match(rf"{_BLANK}with\b({_BLANK}recursive\b)?", sql, _FLAGS)
    redefined = re.search(rf'\b({names})"?\s*(\([^()]*\))?\s*as\b[\s\w]*\(', sql, _FLAGS)
    if opening and not redefined:
        return f"{opening[0]} {defined}, {sql[opening.end() :]}"
    # A subquery is the last resort, since an engine need not keep its order.
    if not re.match(rf"{_BLANK}(select|from)\b", sql, _FLAGS):
        sql = f"SELECT * FROM (\n{sql}\n) AS asked"
    return f"WITH {defined}\n{sql}"


def _released(view: str, release: str) -> sa.Select[tuple[object, ...]]:
    if view in ANNOTATION_VIEWS:
        return ANNOTATION_VIEWS[view](in_release(release))

    def stored(name: str) -> sa.TableClause:
        return sa.table(name, *map(sa.column, VIEWS[name]().selected_columns.keys()))

    rows, held = stored(f"all_{view}"), stored("releases")
    same = sa.and_(held.c.analysis == rows.c.analysis, held.c.version == rows.c.version)
    columns = (rows.c[column.name] for column in stored(view).c)
    return sa.select(*columns).join_from(rows, held, same).where(held.c.release == release)
