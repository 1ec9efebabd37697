"""PolyFun: the output of finemapper.py, or of its aggregation over windows."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import integers, with_columns
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.columns.effects import reported_sets
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import table_with
from registry.readers.files.pieces import Piece, captured, set_numbers, whole_results
from registry.readers.files.source import Source
from registry.readers.files.tabular import find_table, integer, number, text
from registry.readers.formats._set_status import status_of_sets
from registry.readers.naming import locus_name

_SIGNATURE = ("SNP", "CHR", "BP", "A1", "A2", "PIP", "CREDIBLE_SET")
_SET = r"^(?:(?P<window>.+-\d+):)?(?P<number>\d{1,9})(?:\.0)?$"
_LEVEL = 0.95  # finemapper.py has no option for it
_COLUMNS = {
    "id": text("SNP"),
    "chrom": text("CHR"),
    "pos": integer("BP"),
    "ref": text("A1"),
    "alt": text("A2"),
    "pip": number("PIP"),
    "z": number("Z", required=False),
    "weight": number("SNPVAR", required=False),
    "set": text("CREDIBLE_SET"),
}


def _recognises(source: Source) -> bool:
    return find_table(source, *_SIGNATURE) is not None


def _read(run: Run, options: ReadOptions) -> Iterable[Batch]:
    source = run[0]
    blocks = _with_windows(source, table_with(source, *_SIGNATURE).blocks(_COLUMNS))
    for piece in whole_results(source, blocks, ["window"]):
        rows, windows = piece.rows, piece.results["window"]
        aggregated = pc.not_equal(windows, "")
        if not pc.all(aggregated).as_py():
            _check_one_locus(source, piece)
        variants = with_columns(
            rows.drop_columns(["window", "number"]),
            result=piece.result,
            # A1 carries the effect, and need not be the reference.
            effect_allele=rows["ref"],
            unordered_alleles=pa.repeat(True, len(rows)),
        )
        yield Batch.of(
            labels=Labels(method="PolyFun", model="multi"),
            results={
                "locus": pc.if_else(
                    aggregated, windows, locus_name(source.path, r"\.(txt|tsv)", options)
                ),
                "file": str(source),
                "status": status_of_sets(piece.result, integers(rows["number"])),
                # Aggregation keeps a variant only in the window where it is most central.
                "members_only": pc.if_else(aggregated, True, None),
                "pip_definition": "marginal, as PolyFun gives it",
            },
            variants=variants,
            **reported_sets(
                rows.select(["line"]),
                rows["number"].to_numpy(),
                _LEVEL,
                result=piece.result,
                probability=rows["pip"],
            ),
        )


def _with_windows(source: Source, blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for rows in blocks:
        numbers = set_numbers(source, rows, "CREDIBLE_SET", _SET, "2 or chr1:1-3000001:2")
        windows = pc.fill_null(captured(rows["set"], _SET, "window", pa.string()), "")
        yield with_columns(rows.drop_columns("set"), window=windows, number=numbers)


def _check_one_locus(source: Source, piece: Piece) -> None:
    if len(piece.results) > 1 or pc.count_distinct(piece.rows["chrom"]).as_py() > 1:
        raise bad_input(
            source.path,
            None,
            "it holds several windows, but CREDIBLE_SET does not always say which, so their sets "
            "cannot be told apart. Import the files of the single windows.",
        )


FORMAT = Format("polyfun", _recognises, _read, stackable=True)
