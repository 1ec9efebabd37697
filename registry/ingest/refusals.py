"""Refusals that point back to the file and line of a batch's row."""

import numpy as np
import pyarrow as pa

from registry.arrays import Floats, Integers, column, floats
from registry.errors import InputError, bad_input
from registry.thresholds import ROUNDING_TOLERANCE, SUM_TOLERANCE


class Origin:
    """Where the rows of one table came from."""

    def __init__(
        self, results: pa.Table, owners: Integers, lines: pa.Array, file_column: str = "file"
    ) -> None:
        self.results, self.owners, self.lines, self.file_column = (
            results,
            owners,
            lines,
            file_column,
        )

    def line(self, row: int) -> int | None:
        line: int | None = self.lines[int(row)].as_py()
        return line

    def locus(self, row: int) -> str:
        return str(self.results["locus"][int(self.owners[row])].as_py())

    def refusal(self, row: int, problem: str) -> InputError:
        (result,) = self.results.slice(self.owners[row], 1).to_pylist()
        file = result.get(self.file_column) or result.get("file") or result["locus"]
        return bad_input(file, self.line(row), problem)

    def also_at(self, row: int) -> str:
        return f"also on line {self.line(row)}" if self.line(row) else "listed twice"

    def probabilities(self, table: pa.Table, name: str) -> Floats:
        """A column that must lie in 0 to 1 where it is given. NaN marks where it is not."""
        given = column(table, name)
        values = floats(given)
        outside = ~((values >= 0) & (values <= 1 + ROUNDING_TOLERANCE))
        if given.null_count:
            outside &= given.is_valid().to_numpy(zero_copy_only=False)
        for row in np.flatnonzero(outside)[:1]:
            raise self.refusal(
                row,
                f"{name} is {values[row]:g}; expected 0 to 1. "
                "Check that the column holds probabilities, not percentages or logarithms.",
            )
        return np.minimum(values, 1)

    def check_exclusive(
        self, groups: Integers, values: Floats, totals: Floats, what: str, advice: str
    ) -> None:
        """Refuse at the row where a group's running sum passes the tolerance."""
        for group in np.flatnonzero(totals > 1 + SUM_TOLERANCE)[:1]:
            rows = np.flatnonzero(groups == group)
            row = rows[np.argmax(np.nancumsum(values[rows]) > 1 + SUM_TOLERANCE)]
            raise self.refusal(
                row,
                f"{what} at {self.locus(row)} sum to {totals[group]:.6g}, but they exclude one "
                f"another, so {1 + SUM_TOLERANCE:g} is the most. {advice}",
            )
