"""The methods of `Registry` for the commands in `registry.cli.sql`."""

from collections.abc import Mapping

import pandas as pd

from registry.api.frames import Methods, frame
from registry.readers.files.source import TableInput
from registry.services.sql import sql


class SqlMethods(Methods):
    def sql(
        self,
        query: str,
        *,
        tables: Mapping[str, TableInput] | None = None,
        release: str | None = None,
        timeout: float | None = None,
        memory: float | None = None,
    ) -> pd.DataFrame:
        """Run one SELECT over the views. It can change nothing and reach no other file.

        Args:
            query: One SELECT statement.
            tables: DataFrames or files of your own, by the names under which the query reads
                them. They are not stored.
            release: The views show this release, and not the current versions.
            timeout: Stop the query after this many seconds.
            memory: The most gigabytes for its work, and as many again for its rows.
                By default, a quarter of the machine's memory.

        Returns:
            The columns that the query selects.
        """
        return frame(
            sql(self._db, query, tables=tables, release=release, timeout=timeout, memory=memory)
        )
