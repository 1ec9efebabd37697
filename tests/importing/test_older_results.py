"""Simulated results that version 0.1 stored, most of them wrongly, after an upgrade."""

import gzip

import duckdb
import pytest
import sqlalchemy as sa

from registry import Registry
from registry.queries.auditing.doubts import doubt_rules
from registry.store import schema
from registry.store.migration import migrate_tables
from registry.store.opening import connect, open_registry
from registry.store.versions import new_ids
from tests.helpers import records
from tests.shared_data import data_path


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("older") / "registry.duckdb"
    path.write_bytes(gzip.decompress(data_path("imported_by_0_1.duckdb.gz").read_bytes()))
    with duckdb.connect(path, read_only=True) as source:
        names = {name for (name,) in source.sql("select table_name from duckdb_tables").fetchall()}
        tables = [table.name for table in schema.metadata.sorted_tables if table.name in names]
        return {name: source.table(name).to_arrow_table() for name in tables}


@pytest.fixture(scope="module")
def upgraded(original, locations, engine):
    location = locations.blank(engine)
    with connect(location, "create") as database:
        migrate_tables(database, "0001")
        for name, rows in original.items():
            database.insert_all(sa.Table(name, sa.MetaData()), [rows])
        new_ids(database, 100)
    Registry(location).upgrade()
    return location


def test_the_upgrade_changes_no_stored_value(original, upgraded):
    with open_registry(upgraded) as database:
        for name, rows in original.items():
            now = database.table(
                sa.select(*schema.metadata.tables[name].c[tuple(rows.schema.names)])
            )
            order = [(column, "ascending") for column in rows.column_names]
            assert now.sort_by(order).to_pylist() == rows.sort_by(order).to_pylist(), name


def test_kept_pips_are_those_of_a_fresh_import(upgraded, registry):
    fit = data_path("study/sushie/locus02.sushie.cs.tsv")
    registry.import_results(fit, analysis="sushie", ancestry="EUR,AFR,EAS", build="GRCh38")
    older = Registry(upgraded)
    for query in (
        "select pip_kept as value from pips where analysis = 'sushie' order by variant",
        "select pip_kept_sum as value from loci where analysis = 'sushie'",
    ):
        wanted = pytest.approx(list(registry.sql(query).value), rel=1e-14, abs=0)
        assert list(older.sql(query).value) == wanted
    loci = older.sql("select * from loci").set_index("analysis")
    assert set(loci[loci.pip_counts_discarded].index) == {"sushie", "reweighted"}
    assert registry.sql("select * from loci").pip_counts_discarded.all()
    assert records(loci.loc[["single", "list"]], "pip_kept_sum") == [(1,), (None,)]


def test_each_wrong_result_is_a_doubt_and_no_sound_one_is(upgraded):
    link, version, analysis, result = (
        schema.metadata.tables[name] for name in ("version_upload", "version", "analysis", "result")
    )
    owners = sa.select(analysis.c.name).where(
        analysis.c.id == version.c.analysis_id,
        version.c.id == link.c.version_id,
        link.c.upload_id == result.c.upload_id,
    )
    found = set()
    with open_registry(upgraded) as database:
        for rule in doubt_rules():
            key = rule.table.c.get("result_id", rule.table.c.id)
            source = rule.table if rule.source is None else rule.source
            ids = database.table(sa.select(key).select_from(source).where(rule.broken))[0]
            named = database.rows(owners.where(result.c.id.in_(ids.to_pylist())))
            found |= {(row["name"], rule.check) for row in named}
    assert found == {
        ("region", "chromosomes"),
        ("cattle", "chromosomes"),
        ("lead_position", "positions"),
        *((name, "variants") for name in ("null_row", "list", "row_numbers")),
        *((name, "signals") for name in ("prior_tol", "slot_prior_0.16.5")),
        *((name, "sets") for name in ("prior_tol", "slot_prior_0.16.5", "pecotmr_gap1")),
        *((name, "repeats") for name in ("twice", "windows")),
    }
