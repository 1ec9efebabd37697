"""Files of places on the genome: VCF 4.3, and the plain lines of BED and bedGraph."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc

from registry.joins import aggregated
from registry.output.bgzip import write_bgzip
from registry.output.files import replacing
from registry.output.tool_files import ToolFile

_ROWS_AT_ONCE = 100_000
_SITE = ("CHROM", "POS", "REF", "ALT")


@dataclass(frozen=True)
class InfoField:
    values: pa.ChunkedArray
    meaning: str


def escaped(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """As text, percent-encoded so that it holds no separator of these formats."""
    if not pa.types.is_string(values.type):
        return values.cast(pa.string())
    distinct = values.unique().drop_null()
    # A lone dot would stand for a missing value.
    texts = ["%2E" if text == "." else quote(text, "@+/()") for text in distinct.to_pylist()]
    return pa.array(texts, pa.string()).take(pc.index_in(values, distinct))


def write_lines(file: ToolFile, header: Sequence[str], columns: Sequence[pa.Array]) -> None:
    """The header's lines, and then the columns with tabs between them."""
    with replacing(file.path) as stream:
        if file.compressed:
            write_bgzip(_lines(header, columns), stream)
        else:
            stream.writelines(_lines(header, columns))


def _lines(header: Sequence[str], columns: Sequence[pa.Array]) -> Iterator[bytes]:
    yield "".join(f"{line}\n" for line in header).encode()
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        cells = (values.slice(start, _ROWS_AT_ONCE).cast(pa.string()) for values in columns)
        lines = pc.binary_join_element_wise(*cells, "\t").to_pylist()
        yield ("\n".join(lines) + "\n").encode()


def write_vcf(
    file: ToolFile,
    sites: pa.Table,
    info: Mapping[str, InfoField],
    lengths: Mapping[str, int],
    about: Iterable[tuple[str, str]],
) -> int:
    """`sites` has CHROM, POS, ID, REF and ALT, in the order of the genome. Rows of one variant
    become one record, whose INFO fields list a value for each. Returns the number of records."""
    given = {
        name: field for name, field in info.items() if field.values.null_count < len(field.values)
    }
    for name, field in given.items():
        sites = sites.append_column(name, escaped(field.values).fill_null("."))
    sites = sites.append_column("#row", pa.arange(0, len(sites)))
    lists = {name: (name, "list") for name in given}
    records = aggregated(sites, _SITE, first=("#row", "min"), ID=("ID", "min"), **lists)
    records = records.sort_by("first")
    entries = (
        pc.binary_join_element_wise(name, pc.binary_join(records[name], ","), "=") for name in given
    )
    blank = pa.repeat(".", len(records))
    header = [
        "##fileformat=VCFv4.3",
        *(f"##{key}={quote(value, '@+/(), ')}" for key, value in about),
        *(
            f"##contig=<ID={name}{f',length={lengths[name]}' if name in lengths else ''}>"
            for name in records["CHROM"].unique().to_pylist()
        ),
        *(
            f'##INFO=<ID={name},Number=.,Type={_type(field)},Description="{field.meaning}">'
            for name, field in info.items()
        ),
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO",
    ]
    fixed = [records["CHROM"], records["POS"], records["ID"].fill_null(".")]
    described = pc.binary_join_element_wise(*entries, ";") if given else blank
    write_lines(file, header, [*fixed, records["REF"], records["ALT"], blank, blank, described])
    return len(records)


def _type(field: InfoField) -> str:
    if pa.types.is_integer(field.values.type):
        return "Integer"
    return "Float" if pa.types.is_floating(field.values.type) else "String"
