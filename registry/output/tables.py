"""Writing a table in the format that was asked for, or that a file's name promises."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, get_args

import pyarrow as pa

from registry.errors import RegistryError
from registry.model.choices import TableFormat
from registry.output.terminal import Layout, terminal_table
from registry.output.text_formats import markdown_lines, write_delimited, write_json
from registry.output.times import with_odd_times_as_text
from registry.phrases import command, option

BINARY_FORMATS = ("parquet", "xlsx")
_BY_SUFFIX: dict[str, TableFormat] = {
    **{f".{name}": name for name in get_args(TableFormat) if name != "table"},
    ".tab": "tsv",
    ".pq": "parquet",
    ".markdown": "md",
}
_PLAIN_TEXT = ("", ".txt")
# Other programs would take a file with one of these for what it is not.
_OTHER_FORMATS = (
    *(".bed", ".bedgraph", ".bedpe", ".narrowpeak", ".bb", ".bigbed", ".bw", ".bigwig", ".wig"),
    *(".vcf", ".bcf", ".gff", ".gff3", ".gtf", ".bim", ".pvar", ".bgen", ".sam", ".bam"),
    *(".rds", ".rda", ".rdata", ".pkl", ".npy", ".npz", ".h5", ".feather", ".arrow", ".orc"),
    *(".xls", ".xlsm", ".ods", ".doc", ".docx", ".tex", ".pdf", ".png", ".svg", ".html", ".htm"),
    *(".xml", ".yaml", ".yml", ".jsonl", ".ndjson", ".duckdb", ".db", ".sqlite", ".wal"),
    *(".gz", ".bgz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz", ".7z", ".lz4"),
)


@dataclass(frozen=True)
class FileFormat:
    name: TableFormat
    compressed: bool = False


def names_a_format(suffix: str) -> bool:
    return suffix in (*_BY_SUFFIX, *_OTHER_FORMATS)


def format_for(path: Path, asked: TableFormat | None) -> FileFormat:
    """What to write so that the file is what its suffix says."""
    compressed = path.suffix.lower() == ".gz"
    suffix = (path.with_suffix("") if compressed else path).suffix.lower()
    named = _BY_SUFFIX.get(suffix)
    if suffix in _OTHER_FORMATS or not (named or asked or suffix in _PLAIN_TEXT):
        advice = (
            "" if suffix in _OTHER_FORMATS else f" To keep the name, add {option('format', 'tsv')}."
        )
        if suffix in (".vcf", ".bed", ".bedgraph"):
            advice = f" {command('pips')} and {command('sets')} write {suffix}."
        raise RegistryError(
            f"Cannot write {path}: {suffix} is not a format of this command. It writes "
            f".tsv, .csv, .json and .md (each also as .gz), .parquet and .xlsx.{advice}"
        )
    name = asked or named or "tsv"
    if name != (named or name) or (name in BINARY_FORMATS and suffix == ".txt"):
        raise RegistryError(
            f"{path} is named as {suffix}, but {option('format')} is {name}. Change one of them."
        )
    if compressed and name in BINARY_FORMATS:
        raise RegistryError(f"A .{name} file is compressed already. Leave the .gz off {path}.")
    return FileFormat(name, compressed)


def write_table(
    table: pa.Table, stream: IO[bytes], file_format: FileFormat, width: int, layout: Layout
) -> list[str]:
    """Returns the columns with values that were not written, which only `table` leaves out."""
    if file_format.compressed:
        from xopen import xopen

        with xopen(stream, "wb", format="gz", threads=0) as packed:
            return write_table(table, packed, FileFormat(file_format.name), width, layout)
    table = with_odd_times_as_text(table)
    match file_format.name:
        case "table":
            lines, left_out = terminal_table(table, width, layout)
            _write_lines(lines, stream)
            return left_out
        case "md":
            _write_lines(markdown_lines(table), stream)
        case "tsv" | "csv":
            write_delimited(table, stream, "," if file_format.name == "csv" else "\t")
        case "json":
            write_json(table, stream)
        case "parquet":
            _write_parquet(table, stream)
        case "xlsx":
            from registry.output.workbook import write_workbook

            write_workbook({"rows": table}, stream)
    return []


def _write_parquet(table: pa.Table, stream: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    try:
        pq.write_table(table, stream, compression="zstd")
    except pa.ArrowNotImplementedError as error:
        raise RegistryError(
            f"Parquet cannot hold one of these columns ({error}). Cast it to text, or write TSV."
        ) from None


def _write_lines(lines: Iterable[str], stream: IO[bytes]) -> None:
    stream.write("".join(f"{line}\n" for line in lines).encode())
