"""`sql` changes nothing and reaches no other file; the views are there on every engine."""

import pytest
import sqlalchemy as sa

from registry import RegistryError
from registry.model.result_tables import SLOTS_PER_RESULT
from registry.store.expressions import result_of
from registry.store.opening import open_registry
from registry.store.views import VIEWS
from tests.helpers import records, store

WRITES = [
    "delete from candidate",
    "update candidate set pip = 0",
    "drop view pips",
    "create table extra as select 1",
    "select 1; delete from candidate",
    "commit; begin read write; delete from candidate; commit",
    "with gone as (delete from candidate returning pip) select * from gone",
    "select nextval('registry_ids')",
    "copy (select 1) to '{folder}/out.csv'",
    "with x as (copy (select 1) to '{folder}/out.csv') select 1",
    "attach '{folder}/out.duckdb'",
    "export database '{folder}/out'",
    "set enable_external_access = true",
]
READS = [
    "select * from read_csv('{folder}/note.csv')",
    "select * from read_text('{folder}/note.csv')",
    "select * from '{folder}/note.csv'",
    "select * from glob('{folder}/*')",
]


def test_sql_changes_nothing_and_touches_no_file(registry, tmp_path):
    store(registry, "a", [0.9, 0.1])
    (tmp_path / "note.csv").write_text("word\nprivate\n")
    for statement in WRITES + READS:
        with pytest.raises(RegistryError):
            registry.sql(statement.format(folder=tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["note.csv"]
    assert list(registry.pips("a").pip) == [0.9, 0.1]


def test_a_query_may_hold_what_drivers_take_for_parameters(registry):
    found = registry.sql("select '100%' as a, ':x' as b, '%s ?' as c, 7 % 4 as d; ")
    assert records(found, *"abcd") == [("100%", ":x", "%s ?", 3)]


def test_names_stay_text_in_our_own_queries(registry):
    name = "o'brien\\'; -- 100% :x %(y)s $1 \"é\""
    store(registry, name, {name: 1.0}, locus=name, trait=name, study=name)
    found = registry.sets(name, locus=name, trait=name, study=name)
    assert records(found, "analysis", "locus", "trait", "lead") == [(name,) * 4]
    assert registry.variant(name).pip[0] == 1
    with pytest.raises(RegistryError):
        registry.sets(name + "\0")


def test_every_view_names_its_analysis(study):
    for view in VIEWS.keys() - {"annotations"}:
        assert "analysis" in study.sql(f"select * from {view} limit 1").columns


def test_the_views_agree_with_the_commands(study):
    viewed = study.sql("select analysis, locus, signal, size, coverage, members from credible_sets")
    asked = study.sets().assign(members=lambda rows: [",".join(names) for names in rows.members])
    assert sorted(records(viewed, *viewed.columns)) == sorted(records(asked, *viewed.columns))
    sums = study.sql(
        "select sum(probability) total from signal_probabilities group by analysis, locus, signal"
    )
    assert list(sums.total) == pytest.approx([1] * len(sums))


def test_ids_past_the_precision_of_a_double_still_divide_exactly(db):
    result_id = 2**50 + 1
    last_slot = sa.literal((result_id + 1) * SLOTS_PER_RESULT - 1, sa.BigInteger)
    with open_registry(db) as database:
        assert database.rows(sa.select(result_of(last_slot).label("id"))) == [{"id": result_id}]
