"""GWAS summary statistics, in the GWAS-SSF format or an ordinary table, of any size."""

import threading

import pyarrow as pa
import pyarrow.compute as pc

from registry import progress
from registry.arrays import booleans, column, first_known, with_columns
from registry.errors import bad_input
from registry.model.identity import parse_ids, rs_numbers
from registry.readers.columns.roles import STATISTICS, assign_roles, names_variants
from registry.readers.columns.variant_columns import (
    IDENTITY_ROLES,
    identity_columns,
    statistic_columns,
    statistics,
    variant_names,
)
from registry.readers.files.source import Source
from registry.readers.files.tabular import NO_ROWS, Column, Table, find_table_where, number, text
from registry.spool import Spool

_RATIOS = ("odds_ratio", "hazard_ratio", "or")
_SSF_SIGNATURE = ("chromosome", "base_pair_location", "effect_allele", "other_allele")


class Sumstats(Spool):
    """The file is read once, a block at a time, and set aside until the variants are known."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.file, self.matched = str(source), 0
        self._path, self._lock = source.path, threading.Lock()
        table = find_table_where(source, names_variants)
        if table is None:
            raise bad_input(
                source.path,
                None,
                "expected summary statistics with a header such as: chromosome "
                "base_pair_location effect_allele other_allele beta standard_error p_value.",
            )
        self._is_ssf, self._blocks, done = table.has(*_SSF_SIGNATURE), [], 0
        for block in filter(len, table.blocks(self._columns(table))):
            self._blocks.append(self.put(_with_search_keys(block)))
            progress.report("Reading summary statistics", done := done + len(block))
        if not self._blocks:
            raise table.refusal(NO_ROWS)

    def near(self, wanted: pa.Table) -> pa.Table:
        """As a reader's `variants`, the rows with the `pos`, `rs` or `id` of some wanted one."""
        bare = wanted.filter(wanted["pos"].is_null())
        keys = {"at": wanted["pos"], "rs": wanted["rs"], "named": bare["id"]}
        keys = {name: pc.unique(values).drop_null() for name, values in keys.items()}
        found = []
        for ticket in self._blocks:
            with self._lock:
                block = self.get(ticket)
            among = [booleans(pc.is_in(block[name], values)) for name, values in keys.items()]
            found.append(block.filter(among[0] | among[1] | among[2]))
        return self._as_variants(pa.concat_tables(found).combine_chunks())

    def count(self, matched: int) -> None:
        with self._lock:
            self.matched += matched

    def _columns(self, table: Table) -> dict[str, Column]:
        # In GWAS-SSF, ref_allele holds no allele, but says which is the reference: EA or OA.
        chosen = {"ref": ""} if self._is_ssf and not table.has("alt") else {}
        if table.has("neg_log_10_p_value"):
            chosen["neg_log10_p"] = "neg_log_10_p_value"
        headers = assign_roles(table, (*IDENTITY_ROLES, *STATISTICS), chosen).headers
        columns = identity_columns(headers) | statistic_columns(headers)
        if "ref" in chosen:
            columns["which_is_ref"] = text("ref_allele", required=False)
        if "beta" not in columns and (ratio := next(filter(table.has, _RATIOS), None)):
            columns["ratio"] = number(ratio, required=False)
        if columns.keys().isdisjoint([*STATISTICS, "ratio"]):
            raise table.refusal(
                "no column holds statistics. Name them beta, se, z, p or effect_allele_frequency."
            )
        return columns

    def _as_variants(self, rows: pa.Table) -> pa.Table:
        found = variant_names(rows, self._path) | statistics(rows)
        if "ratio" in rows.column_names:
            found["beta"] = pc.ln(pc.if_else(pc.greater(rows["ratio"], 0), rows["ratio"], None))
        if self._is_ssf:
            found["chrom"] = pc.if_else(pc.equal(found["chrom"], "25"), "MT", found["chrom"])
        if "which_is_ref" in rows.column_names:
            ref, alt, which = found["ref"], found["alt"], rows["which_is_ref"]
            turn = booleans(pc.equal(which, "EA"))
            found |= {"ref": pc.if_else(turn, alt, ref), "alt": pc.if_else(turn, ref, alt)}
            found["unordered_alleles"] = pa.array(~(turn | booleans(pc.equal(which, "OA"))))
        return pa.table({**found, "id": rows["named"], "line": rows["line"]})


def _with_search_keys(block: pa.Table) -> pa.Table:
    rsids = column(block, "rsid", pa.string())
    ids = first_known(column(block, "variant", pa.string()), rsids)
    at = block["pos"] if "pos" in block.column_names else parse_ids(ids.combine_chunks())["pos"]
    rs = rs_numbers(rsids if "rsid" in block.column_names else ids)
    return with_columns(block, at=at, rs=rs, named=ids)
