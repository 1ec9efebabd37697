import datetime
import gzip

import openpyxl
import pytest

from registry.errors import InputError
from registry.readers.files import source
from registry.thresholds import MAX_LINE_BYTES
from tests.readers.reading import read_one, rows, written

CLEAN = "variant\tchrom\tpos\tref\tpip\nNA\t1\t100000\tT\t0.42\n007\t1\t1200345\tT\t1e-400\n"
VALUES = [("NA", 100000, "T", 0.42), ("007", 1200345, "T", 0.0)]
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)

SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bgzip": b"".join(
        gzip.compress(line.encode(), mtime=0) for line in (HEADER, FIRST, SECOND, "")
    ),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "commas": CLEAN.replace("\t", ", "),
    "decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "aligned": " " + CLEAN.replace("\t", "   ").replace("\n", " \n "),
    "header case": HEADER.upper() + FIRST + SECOND,
    "title": "Table 1\n\nPIP of each variant\n" + CLEAN,
    "blank rows": HEADER + "\n" + FIRST + " \t\t \t\t\n" + SECOND + "\n\n",
    "extra column": CLEAN.replace("\n", '\t"a\nnote"\n').replace('"a\nnote"', "note", 1),
    "trailing separators": HEADER + (FIRST + SECOND).replace("\n", "\t\n"),
    "row names": (HEADER + '"1"\t' + FIRST + '"2"\t' + SECOND).replace("\t", " "),
    "numbers by R": CLEAN.replace("100000", "1e+05"),
    "grouped": CLEAN.replace("100000", "100,000").replace("1200345", "1.200.345"),
    "points": CLEAN.replace("100000", "100.000").replace("1200345", "1.200.345"),
    "percent": CLEAN.replace("0.42", "42%"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, form):
    batch = read_one(written(tmp_path, SAVED[form]))
    assert rows(batch.variants, "id", "pos", "ref", "pip") == VALUES


def workbook(folder, *cells):
    book = openpyxl.Workbook()
    for row in cells:
        book.active.append(row)
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


def test_a_workbook_keeps_text_and_row_numbers(tmp_path):
    path = workbook(tmp_path, ["Results"], [], ["variant", "pip"], ["007", 0.5], [351, 1e-300])
    found = rows(read_one(path).variants, "id", "pip", "line")
    assert found == [("007", 0.5, 4), ("351", 1e-300, 5)]


@pytest.mark.parametrize(
    "cell", [datetime.timedelta(hours=1, minutes=1000000), datetime.date(2020, 3, 1), 0.111]
)
def test_ids_that_a_workbook_converted_are_refused(tmp_path, cell):
    with pytest.raises(InputError, match=r"line 2: .* spreadsheet"):
        read_one(workbook(tmp_path, ["variant", "pip"], [cell, 1]))


@pytest.mark.parametrize(
    ("separator", "cells", "values"),
    [
        (";", ["1,234", "2"], [1.234, 2]),
        ("\t", ["1,234", "0,5"], [1.234, 0.5]),
        ("\t", ["1,234.5", "\N{MINUS SIGN}2.5"], [1234.5, -2.5]),
        (";", ["1\N{NO-BREAK SPACE}234,5", "2"], [1234.5, 2]),
        (";", ["1.234,5", "1.000.000"], [1234.5, 1e6]),
        ("\t", ["1,234", "2"], None),
        (";", ["1,234", "0.5"], None),
        (";", ["1.234", "0,5"], None),
    ],
)
def test_commas_in_numbers_are_read_only_where_they_have_one_meaning(
    tmp_path, separator, cells, values
):
    content = f"variant pip z\nA 1 {cells[0]}\nB 1 {cells[1]}\n".replace(" ", separator)
    if values:
        assert read_one(written(tmp_path, content)).variants["z"].to_pylist() == values
    else:
        with pytest.raises(InputError, match=r"line 2: z is .* fraction or thousands"):
            read_one(written(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "no rows follow"),
        (CLEAN[:-12], "line 3: the header has 5 fields"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut off"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN + CLEAN, "line 4: the header is repeated"),
        (CLEAN.replace("1200345", "1.20E+06"), "line 3: .* rounded"),
        (CLEAN.replace("100000", "100.000"), "line 2: .* fraction or thousands"),
        (CLEAN.replace("0.42", "<0.01"), "line 2: pip is '<0.01'"),
        ("variant,pip\n1,0,42\n2,0,58\n", "line 2: the header has 2 fields"),
        ("locus,chr,pos,pip\nx,1,5,1\nTotal,1,5,1\n", "line 3: .* summary row"),
        ("variant,pip\n1-Mar,1\n", "spreadsheet"),
        ("variant,pip\nA,1\nTotal,1\n", "line 3: .* summary row"),
        ('variant,pip,note\nA,0.5,"x\nB,0.5,y\n', "line 2: a quote"),
        ('variant,pip,note\nA,0.5,"\nB,0.5,"\nC,0,\n', "line 2: a quote"),
        ('variant,pip,note\nA,0.5,"x\ny"\nB,high,\n', "line 4: pip is 'high'"),
        ("variant,pip\nA,1\n" + "B" * (MAX_LINE_BYTES + 1) + ",1\nC,1\n", "longer than the limit"),
        ("B" * (MAX_LINE_BYTES + 1), "longer than the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_damage_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_one(written(tmp_path, content))


def test_lines_are_counted_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 64)
    content = "variant,pip\r\n" + "".join(f"v{n},0.01\r\n\r\n" for n in range(50))
    lines = read_one(written(tmp_path, content)).variants["line"].to_pylist()
    assert lines == list(range(2, 102, 2))


def test_the_unpacked_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_DECOMPRESSED_BYTES", 50)
    with pytest.raises(InputError, match="more than the limit"):
        read_one(written(tmp_path, SAVED["gzip"]))


def test_merged_cells_and_a_sheet_of_notes(tmp_path):
    path = workbook(tmp_path, ["locus", "variant", "pip"], ["x", "A", 0.6], [None, "B", 0.4])
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("A2:A3")
    notes = book.create_sheet("Notes", 0)
    notes.append(["pip", "posterior inclusion probability"])
    book.save(path)
    assert rows(read_one(path).variants, "result", "id") == [(0, "A"), (0, "B")]
    notes.append(["C", 0.1])
    book.save(path)
    with pytest.raises(InputError, match="several sheets"):
        read_one(path)


def test_a_sheet_by_name_with_a_wrapped_header_and_footnotes(tmp_path):
    cells = (["SNP", "Posterior\nprobability"], ["A", 0.6], [], ["SNP, single nucleotide variant"])
    book = openpyxl.load_workbook(path := workbook(tmp_path, *cells))
    book.create_sheet("Other", 0).append(["C", 0.1])
    book.save(path)
    for sheet in ("sheet", "2"):
        assert rows(read_one(source.Source(path, sheet=sheet)).variants, "id", "pip") == [
            ("A", 0.6)
        ]


def test_whole_numbers_written_by_pandas(tmp_path):
    batch = read_one(written(tmp_path, "chr,pos,pip\n1.0,500.0,1.0\n"))
    assert rows(batch.variants, "chrom", "pos") == [("1", 500)]
