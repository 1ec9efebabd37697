"""A user's own tables in `sql`."""

import pandas as pd
import pyarrow as pa
import pytest

from registry import Registry, RegistryError
from registry.store.database import Database
from registry.store.opening import open_registry
from tests.helpers import cli, cli_rows, records, store
from tests.interfaces.test_sql import READS, WRITES

PIPS = {"1:100:A:G": 0.9, "1:200:C:T": 0.1}
ODD = pa.table(
    {
        "text": ['it\'s \\ "{a,b}" %s :x $1', "NULL", None],
        "Big one": [2**62 + 1, None, -1],
        "x": [0.1 + 0.2, float("inf"), None],
        "flag": [True, None, False],
    }
)


def test_a_file_is_joined_without_being_stored(registry, db, tmp_path):
    store(registry, "a", PIPS)
    registry.release("first")
    store(registry, "a", {"1:100:A:G": 1.0}, replace=True)
    (file := tmp_path / "x.tsv").write_text(
        "#chrom\tpos\tscore\tid\n1\t100\tNA\t007\n1\t200\t2.5\t8\n"
    )
    query = (
        "with p as (select * from pips) "
        "select pip, score, id from p join Mine using (chrom, pos) order by pos"
    )
    assert cli_rows("sql", query, "--table", f"Mine={file}", "--release", "first", db=db) == [
        {"pip": 0.9, "score": None, "id": "007"},
        {"pip": 0.1, "score": 2.5, "id": "8"},
    ]
    assert cli("sql", query, db=db).exit_code == 1
    assert "overwritten" in cli("sql", query, "--table", f"mine={file}", "-o", file, db=db).stderr


def test_values_arrive_as_they_are(registry):
    found = registry.sql("select * from mine", tables={"mine": ODD})
    assert records(found, *ODD.column_names) == [tuple(row.values()) for row in ODD.to_pylist()]
    assert registry.sql("select count(x) n from mine", tables={"mine": ODD[:0]}).n[0] == 0
    frame = pd.DataFrame({"kind": pd.Categorical(["a", "b", "c"])}).iloc[[2, 0, 1]]
    assert registry.sql("select * from t", tables={"t": frame}).to_dict("list") == {
        "kind": list("cab")
    }


@pytest.mark.parametrize("rows", [ODD, ODD[:0]])
def test_the_standard_sql_for_other_engines_gives_the_same(db, rows):
    with open_registry(db, "sql") as database:
        parts = database.user_query(Database.as_query(database, "mine", rows))
        assert [row for part in parts for row in part.to_pylist()] == rows.to_pylist()


def test_it_is_still_read_only(registry, tmp_path):
    store(registry, "a", PIPS)
    (tmp_path / "note.csv").write_text("word\nprivate\n")
    for statement in [*WRITES, *READS, "select 1) as x; delete from candidate; select (1"]:
        with pytest.raises(RegistryError):
            registry.sql(statement.format(folder=tmp_path), tables={"mine": ODD})
    assert len(registry.pips("a")) == 2 and len(list(tmp_path.iterdir())) == 1


def test_bad_tables_are_refused(registry, tmp_path):
    for name, problem in {"pips": "its own", "a b": "cannot name"}.items():
        with pytest.raises(RegistryError, match=problem):
            registry.sql("select 1", tables={name: ODD})
    for text, problem in {
        "chr1\t5\t9\n": "line 1: expected a header",
        "rs1\nrs2\n": "line 1: expected a header",
        "a,b\n1,2\n3,4,5\n": "line 3",
        "a,A\n1,2\n": "name of its own",
    }.items():
        (file := tmp_path / "x.txt").write_text(text)
        with pytest.raises(RegistryError, match=problem):
            registry.sql("select * from t", tables={"t": file})


def test_a_mere_reader_on_postgresql_can_join_one(url_of):
    store(Registry(url_of("lab1")), "a", PIPS)
    mine = pd.DataFrame({"variant": ["1:200:C:T"], "gene": ["G"]})
    query = "select gene, pip from pips join mine using (variant)"
    found = Registry(url_of("viewer")).sql(query, tables={"mine": mine})
    assert records(found, "gene", "pip") == [("G", 0.1)]
