"""A list of variants given beside a fit: IDs, a table, or PLINK's .bim or .pvar."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import column
from registry.errors import bad_input
from registry.model.identity import COORDINATES
from registry.readers.columns.roles import assign_roles, names_variants
from registry.readers.columns.variant_columns import IDENTITY_ROLES, identity_columns, variant_names
from registry.readers.files.source import Source
from registry.readers.files.tabular import Table, find_table_where
from registry.readers.naming import run_stem

# PLINK writes the alternative allele (A1) first. A .pvar with no header is laid out the same.
_BIM = ("chrom", "variant", "centimorgans", "pos", "alt", "ref")


def read_variant_list(given: Path | Source) -> pa.Table:
    """`id` and, if known, `chrom pos ref alt unordered_alleles rsid`, in file order."""
    table = _table(source := Source.of(given))
    chosen = {"variant": "ID"} if table.headers[0] == "#CHROM" and table.has("ID") else {}
    headers = assign_roles(table, IDENTITY_ROLES, chosen).headers
    found = variant_names(table.read(**identity_columns(headers)), source.path)
    if table.headers == _BIM and run_stem(source.path, "") != run_stem(source.path, r"\.bim"):
        # PLINK 1 puts the minor allele first unless told otherwise.
        found["unordered_alleles"] = pa.repeat(True, len(found["id"]))
    rows = pa.table(found)
    ids = column(rows, "id", pa.string())
    if "chrom" in found and "pos" in found:
        parts = [found[name].cast(pa.string()) for name in COORDINATES if name in found]
        # Not null_handling="skip", which drops a row whose parts are all null.
        spelt = pc.binary_join_element_wise(*parts, ":", null_handling="replace")
        unnamed = pc.fill_null(pc.equal(ids, "."), True)
        ids = pc.if_else(unnamed, pc.utf8_rtrim(spelt, ":"), ids)
    known = {
        name: found[name] for name in (*COORDINATES, "unordered_alleles", "rsid") if name in found
    }
    return pa.table({"id": ids, **known})


def _table(source: Source) -> Table:
    if source.start.startswith(b"##"):
        # A .pvar can carry thousands of VCF header lines.
        with source.open() as stream:
            for number, line in enumerate(stream, 1):
                if line.startswith(b"#CHROM"):
                    headers = line.decode(errors="replace").split()
                    return Table(source, headers, number, "\t" if b"\t" in line else " ")
                if not line.startswith(b"##"):
                    break
    if table := find_table_where(source, names_variants):
        return table
    first = next((line.split() for line in source.head if line.strip()), [])
    plink = run_stem(source.path, "") != run_stem(source.path, r"\.bim|\.pvar")
    if len(first) == len(_BIM) and plink:
        return Table(source, _BIM, separator=" ")
    if len(first) == 1 and "," not in first[0]:
        # R's write.table() heads a vector with "x".
        return Table(source, ["variant"], int(source.head[0] in ("x", '"x"')), " ")
    raise bad_input(
        source.path,
        1,
        "expected one variant ID per line, a .bim or .pvar file, or a table with a header such "
        "as: variant chrom pos ref alt.",
    )
