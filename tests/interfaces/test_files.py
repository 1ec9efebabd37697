"""An output file is whole, is what its name says, and takes the place of nothing that must stay."""

import errno
import gzip
import io
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from registry import Registry, RegistryError
from registry.output import files
from registry.output.files import replacing
from registry.output.workbook import write_workbook
from tests.helpers import cli, store

LABELS = ("--analysis", "new", "--ancestry", "EUR", "--build", "GRCh38", "--model", "single")
TABLE = "variant\tpip\n1:5:A:G\t0.75\n1:9:C:T\t0.25\n"


@pytest.fixture(scope="module")
def stored(locations):
    store(Registry(location := locations.empty("duckdb")), "a", {"1:5:A:G": 0.75, "1:9:C:T": 0.25})
    return location


@pytest.fixture
def db(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.tsv").write_text(TABLE)
    return shutil.copy(stored, "lab.duckdb")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(*words, db):
    """The error of a command that must change no file."""
    before = contents()
    done = cli(*words, db=db)
    assert (done.exit_code, done.stdout) == (1, ""), done.stderr
    assert contents() == before
    return done.stderr


def test_no_input_is_overwritten(db):
    Path("link.tsv").symlink_to("in.tsv")
    Path("genes.txt").write_text("1\t1\t9\tA\n")
    Path("manifest.tsv").write_text(
        "file\tanalysis\tancestry\tbuild\tmodel\nin.tsv\tnew\tEUR\tGRCh38\tsingle\n"
    )
    Path("folder").mkdir()
    shutil.copy("in.tsv", "folder")
    for words in (
        ["import", "in.tsv", *LABELS, "--dry-run", "-o", "in.tsv"],
        ["import", "in.tsv", *LABELS, "-o", "link.tsv"],
        ["import", "folder", *LABELS, "-o", "folder/in.tsv"],
        ["import", "--manifest", "manifest.tsv", "-o", "manifest.tsv"],
        ["import", "--manifest", "manifest.tsv", "-o", "in.tsv"],
        ["pips", "a", "--genes", "genes.txt", "-o", "genes.txt"],
    ):
        assert "would be overwritten" in refused(*words, db=db)
    assert "would be overwritten" in refused("import", "in.tsv", *LABELS, "-o", "new", db="new")


def test_a_bad_output_is_refused_before_anything_is_stored(db):
    Registry(db).export("export")
    Path("kept.tsv").write_text("kept")
    Path("kept.tsv").chmod(0o444)
    part = next(Path("export/candidate").iterdir())
    for output, problem in {
        "no/such/folder.tsv": "No such file",
        "kept.tsv": "is read-only",
        "export": "is a folder",
        db: "is a database",
        f"{db}.wal": "is the log of a database",
        "export/manifest.json": "belongs to an export",
        part: "belongs to an export",
        "x.bed": ".bed is not a format",
        "x.vcf.gz": ".vcf is not a format",
        "x.tsv.zip": ".zip is not a format",
        "x.eur": "add --format tsv",
        "x.xlsx.gz": "compressed already",
    }.items():
        assert problem in refused("import", "in.tsv", *LABELS, "-o", output, db=db)
    for output, asked in (("x.tsv", "csv"), ("x.txt", "xlsx"), ("x.bed", "tsv")):
        assert output in refused("pips", "a", "-o", output, "--format", asked, db=db)


@pytest.mark.parametrize(
    ("name", "options", "separator"),
    [
        ("x.tsv.gz", [], "\t"),
        ("x.CSV.GZ", [], ","),
        ("x.txt", [], "\t"),
        ("x.eur", ["--format", "csv"], ","),
    ],
)
def test_a_file_is_what_its_name_says(db, name, options, separator):
    assert cli("pips", "a", "-o", name, *options, db=db).exit_code == 0
    with (gzip.open if name.lower().endswith(".gz") else open)(name, "rt") as text:
        assert list(pd.read_csv(text, sep=separator).pip) == [0.75, 0.25]


@pytest.fixture(params=["linked", "copied"])
def either_way(request, monkeypatch):
    """As on Linux, and as on a system that cannot name a nameless file."""
    if request.param == "copied":
        monkeypatch.setattr(files, "_OPEN_FILES", Path("/no/such/folder"))


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path, either_way):
    (path := tmp_path / "rows.tsv").write_text("old")
    (link := tmp_path / "link.tsv").symlink_to(path)
    path.chmod(0o662)
    with pytest.raises(ZeroDivisionError), replacing(link) as stream:
        stream.write(b"half")
        raise ZeroDivisionError
    assert path.read_text() == "old"
    with replacing(link) as stream:
        stream.write(b"new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o662)
    assert link.is_symlink() and sorted(tmp_path.iterdir()) == [link, path]


def test_a_killed_writer_leaves_no_draft(tmp_path):
    script = (
        "import os, pathlib, signal\n"
        "from registry.output.files import replacing\n"
        "with replacing(pathlib.Path('report.html')) as stream:\n"
        "    stream.write(bytes(100_000))\n"
        "    os.kill(os.getpid(), signal.SIGKILL)\n"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's /dev/full")
@pytest.mark.parametrize("name", ["xlsx", "parquet", "tsv"])
@pytest.mark.filterwarnings("error")
def test_a_full_disk_is_named(db, name):
    assert "No space left" in refused("pips", "a", "--format", name, "-o", "/dev/full", db=db)


def test_a_full_disk_under_a_workbooks_scratch_files_is_named(db, monkeypatch):
    real, made = tempfile.mkstemp, []

    def full_after_the_first(*args, **kwargs):
        if made:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        made.append(real(*args, **kwargs))
        return made[0]

    monkeypatch.setattr(tempfile, "mkstemp", full_after_the_first)
    assert "No space left" in refused("pips", "a", "-o", "x.xlsx", db=db)
    assert not Path(made[0][1]).exists()


def test_a_table_too_wide_for_excel_is_refused():
    wide = pa.table({f"c{number}": [1] for number in range(16_385)})
    with pytest.raises(RegistryError, match="16,385 columns"):
        write_workbook({"rows": wide}, io.BytesIO())


def test_a_byte_that_is_not_utf8_is_refused(db):
    latin = os.fsdecode(b"caf\xe9")
    shutil.copy("in.tsv", latin)
    for words in (
        ["withdraw", "a", "--reason", latin],
        ["pips", "a", "--trait", latin],
        ["sql", f"select '{latin}'"],
        ["import", latin, *LABELS],
    ):
        assert "is not UTF-8" in refused(*words, db=db)
    assert "is not UTF-8" in refused("init", db=latin + ".duckdb")
    with pytest.raises(RegistryError, match=r"'caf\?' is not UTF-8"):
        Registry(db).release(latin)


ODD_VALUES = {
    "'infinity'::timestamp": "infinity",
    "'-infinity'::timestamptz": "-infinity",
    "'infinity'::timestamp_ns": "infinity",
    "'-infinity'::date": "-infinity",
    "date '20000-01-02'": "20000-01-02",
    "time '24:00:00'": "24:00:00",
    "['infinity'::date, date '2020-01-02']": ["infinity", "2020-01-02"],
    "array_value('infinity'::date)": ["infinity"],
    "{'t': 'infinity'::date}": {"t": "infinity"},
}
RARE_TYPES = (
    *("map {1: 'infinity'::date}", "'\\xff'::blob", "uuid()", "'101'::bit", "'a'::enum('a')"),
    *("'nan'::double", "null", "[[1], null]", "[1.5]", "['\\xff'::blob]", "[]", "2::ubigint << 62"),
    *("(-9223372036854775808)::bigint", "timestamp '200000-01-02'", "now()", "[now()]"),
)


def test_any_value_of_sql_reaches_every_format(db):
    values = [*ODD_VALUES, *RARE_TYPES]
    query = "select " + ", ".join(f"{value} as c{n}" for n, value in enumerate(values))
    wanted = list(ODD_VALUES.values())
    assert list(Registry(db).sql(query).iloc[0])[: len(wanted)] == wanted
    assert cli("sql", query, "-o", "x.parquet", db=db).exit_code == 0
    query += ", interval 1 month as i, [interval 1 day] as j, union_value(n := 1) as u"
    assert len(Registry(db).sql(query)) == 1
    assert "Cast it to text" in refused("sql", query, "-o", "y.parquet", db=db)
    for name in ("table", "tsv", "csv", "md", "xlsx", "json"):
        assert cli("sql", query, "--format", name, "-o", name, db=db).exit_code == 0
    assert list(json.loads(Path("json").read_text())[0].values())[: len(wanted)] == wanted
