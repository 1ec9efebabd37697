"""The tables of one SuShiE run, checked for length and split by ancestry."""

import re
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from registry.errors import bad_input
from registry.readers.columns.roles import has_role
from registry.readers.contract import Run
from registry.readers.files.source import Source
from registry.readers.files.tabular import Column, Table, find_table, integer, number, text

_SIGNATURES = {
    "alphas": ("SNPIndex", "alpha_l1", "kept_l1"),
    "weights": ("SNPIndex", "n_snps", "sushie_pip_all"),
    "meta weights": ("SNPIndex", "n_snps", "ancestry1_single_pip_all"),
    "mega weights": ("SNPIndex", "n_snps", "mega_pip_all"),
    "cs": ("SNPIndex", "CSIndex", "c_alpha"),
    "corr": ("trait", "CSIndex", "ancestry1_est_var"),
}


def kind_of(source: Source) -> tuple[str, Table] | None:
    for kind, names in _SIGNATURES.items():
        if table := find_table(source, *names):
            return kind.split()[-1], table
    # With no set, the cs file is the word "trait" and the trait's name.
    if len(source.head) == 2 and source.head[0] == "trait":
        return "cs", Table(source, ["trait"], 1)
    return None


class SushieFiles:
    def __init__(self, run: Run) -> None:
        self.tables: dict[str, Table] = {}
        for source in run:
            if found := kind_of(source):
                self.tables[found[0]] = found[1]
            elif source is run[0] or re.search(r"\.(alphas|weights|cs)\.tsv", source.path.name):
                raise bad_input(
                    source.path, 1, "the file is empty or lacks SuShiE's header. Fetch it again."
                )
        if self.tables.keys() == {"corr"}:
            raise bad_input(
                run[0].path,
                None,
                "a corr file holds no variants. Put the alphas, weights or cs file beside it.",
            )
        self.main = run[0]
        self._first = next(iter(self.tables.values()))
        self.effects = self._highest(r"alpha_l(\d+)")
        if not self.effects and "corr" in self.tables:
            self.effects = len(self.tables["corr"].read(effect=integer("CSIndex")))

    @cached_property
    def _overview(self) -> pa.Table:
        return self._first.read(
            trait=text("trait", False),
            n_snps=integer("n_snps", False),
            ancestry=text("ancestry", False),
        )

    @property
    def joins_runs(self) -> bool:
        return has_role(self._first.headers, "locus") or len(self._traits) > 1

    @property
    def trait(self) -> str | None:
        return self._traits[0] if self._traits else None

    @cached_property
    def _traits(self) -> list[str]:
        known = "trait" in self._overview.column_names
        return list(pc.unique(self._overview["trait"]).to_pylist()) if known else []

    @property
    def candidates(self) -> int | None:
        known = "n_snps" in self._overview.column_names
        return int(self._overview["n_snps"][0].as_py()) if known else None

    @cached_property
    def _fits(self) -> list[str]:
        known = "ancestry" in self._overview.column_names
        return list(pc.unique(self._overview["ancestry"]).to_pylist()) if known else []

    @cached_property
    def fit(self) -> str:
        """sushie (joint), meta (each ancestry alone) or mega (pooled samples)."""
        if self._fits:
            return self._fits[0] if self._fits[0] in ("sushie", "mega") else "meta"
        for fit in ("meta", "mega"):
            if self._first.has(f"{fit}_pip_all") or f".{fit}.cs." in self.main.path.name:
                return fit
        return "sushie"

    @property
    def ancestry_count(self) -> int:
        stacked = [int(n) for name in self._fits for n in re.findall(r"_(\d+)$", name)]
        return max([self._highest(r"ancestry(\d+)_.*"), *stacked])

    @property
    def count_is_exact(self) -> bool:
        stacked_in_full = self.fit == "meta" and "alphas" in self.tables
        return stacked_in_full or self._highest(r"ancestry(\d+)_.*") > 0

    def alphas(self, ancestry: int | None) -> pa.Table | None:
        if "alphas" not in self.tables:
            return None
        table = self.tables["alphas"]
        columns = {
            f"{name}_l{n}": number(f"{name}_l{n}", name != "log_bf" or table.has("log_bf_l1"))
            for name in ("alpha", "in_cs", "purity", "kept", "log_bf")
            for n in range(1, self.effects + 1)
        }
        return self._whole(table, self._rows(table, ancestry, pip=number("pip_all"), **columns))

    def weights(self, ancestry: int | None) -> pa.Table | None:
        if "weights" not in self.tables:
            return None
        table, fit = self.tables["weights"], f"ancestry{ancestry}" if ancestry else self.fit
        prefix = f"{fit}_single" if ancestry else fit
        columns = {
            "pip": number(f"{prefix}_pip_all"),
            "pip_kept": number(f"{prefix}_pip_cs", False),
        }
        return self._whole(table, self._rows(table, None, **columns, sets=text(f"{fit}_cs_index")))

    def sets(self, ancestry: int | None) -> pa.Table | None:
        table = self.tables.get("cs")
        if table is None or not table.has("CSIndex"):
            return None
        columns = {"pip": number("pip_all"), "effect": integer("CSIndex"), "alpha": number("alpha")}
        rows = self._rows(table, ancestry, **columns, pip_kept=number("pip_cs", False))
        return rows if len(rows) else None

    def _highest(self, pattern: str) -> int:
        names = (name for table in self.tables.values() for name in table.names)
        return max((int(m[1]) for name in names if (m := re.fullmatch(pattern, name))), default=0)

    @staticmethod
    def _rows(table: Table, ancestry: int | None, **columns: Column) -> pa.Table:
        rows = table.read(
            index=integer("SNPIndex"),
            id=text("snp"),
            chrom=text("chrom"),
            pos=integer("pos"),
            a0=text("a0"),
            a1=text("a1"),
            pi=number("pi", False),
            n_snps=integer("n_snps"),
            ancestry=text("ancestry", ancestry is not None),
            **columns,
        )
        return rows.filter(pc.equal(rows["ancestry"], f"ancestry_{ancestry}")) if ancestry else rows

    def _whole(self, table: Table, rows: pa.Table) -> pa.Table:
        if len(rows) != self.candidates:
            raise bad_input(
                table.source.path,
                rows["line"][-1].as_py() if len(rows) else None,
                f"it lists {len(rows):,} variants, but n_snps is {self.candidates:,}. "
                "The file is cut off, filtered or from another run. Fetch it again.",
            )
        return rows
