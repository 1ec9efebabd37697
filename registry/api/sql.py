"""The methods of `Registry` for the commands in `registry.cli.sql`."""

import pandas as pd

from registry.api.frames import Methods, frame
from registry.services.sql import sql


class SqlMethods(Methods):
    def sql(self, query: str) -> pd.DataFrame:
        """One SELECT over the documented views. It can change nothing and reach no other file.

        Args:
            query: One SELECT statement.
        """
        return frame(sql(self._db, query))
