"""What the engines on a server have in common."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

# Python's objects take several times the memory of Arrow's columns, so rows come in parts.
ROWS_PER_FETCH = 20_000


def unambiguous_url(location: str, secret_options: Collection[str]) -> sa.URL | None:
    """None for a URL in which part of a password could be taken for something that is shown."""
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        return None
    options = [value for key, value in url.query.items() if key not in secret_options]
    shown = f"{url.host} {url.database} {options}"
    return None if re.search(r"[@?].*@", location, re.DOTALL) or re.search("[@=]", shown) else url


def untyped_table(rows: Sequence[Sequence[Any]], names: list[str]) -> pa.Table:
    """A driver's rows. Values for which Arrow has no type become text."""
    return pa.table([_array([row[i] for row in rows]) for i in range(len(names))], names)


def _array(values: list[object]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, TypeError):
        return pa.array([None if value is None else str(value) for value in values])
