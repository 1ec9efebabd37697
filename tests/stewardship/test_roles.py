"""What each role can do, through our client and through psql."""

import subprocess

import pandas as pd
import psycopg
import pytest

from registry import Registry, RegistryError, RegistryWarning, StorageError
from registry.model.result_tables import OWNERS
from registry.store.schema import metadata
from scripts.local_postgres import server_programs
from tests.helpers import cli, records, store
from tests.shared_data import ROOT
from tests.stewardship.simulated import every_value, populate

NEXT, LAST = "nextval('registry_ids')", "currval('registry_ids')"
NEW_UPLOAD = f"insert into upload values ({NEXT}, 'x', '[]', '0', 'lab1', '2001-01-01');"


def new_version(name, number=99):
    return (
        "insert into version (id, analysis_id, number, action, stored_by, stored_at) select "
        f"{NEXT}, id, {number}, 'withdraw', 'lab1', '2001-01-01' "
        f"from analysis where name = '{name}';"
    )


def psql(url, statement):
    command = [server_programs() / "psql", "-XqAt", "-d", url, "-c", statement]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stderr if done.returncode else done.stdout.strip()


def assert_refused(url, statements):
    """Each in a transaction of one psql, which prints an error for each."""
    words = [word for statement in statements for word in ("-c", statement)]
    command = [server_programs() / "psql", "-Xq", "-v", "VERBOSITY=terse", "-d", url, *words]
    errors = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert len(errors) == len(statements), errors
    for error, (statement, message) in zip(errors, statements.items(), strict=True):
        assert message in error, statement


def test_the_roles_through_our_client(url_of):
    lab1, lab2, boss, viewer = (Registry(url_of(u)) for u in ("lab1", "lab2", "boss", "viewer"))
    store(lab1, "eur", [0.5, 0.5])
    store(lab1, "eur", [0.4, 0.6], replace=True)
    changes = [
        lambda who: store(who, "eur", [0.1, 0.9], replace=True),
        lambda who: store(who, "eur", [1.0], locus="more", append=True),
        lambda who: who.relabel("eur", study="x"),
        lambda who: who.restore("eur@1"),
        lambda who: who.withdraw("eur", reason="x"),
    ]
    for change in changes:
        with pytest.raises(RegistryError, match="eur was submitted by lab1"):
            change(lab2)
        with pytest.raises(StorageError, match=r"permission denied.*grant"):
            change(viewer)
        change(lab1)
    boss.restore("eur")
    for action in (
        lambda who: who.release("freeze"),
        lambda who: who.purge("eur@2"),
        lambda who: who.grant("lab2", "admin"),
    ):
        for who in (lab1, viewer):
            with pytest.raises(RegistryError, match="Only an admin"):
                action(who)
        action(boss)
    assert list(viewer.history().stored_by) == ["lab1"] * 6 + ["boss"] * 2
    assert list(viewer.pips("eur").pip) == [0.5, 0.5]
    with pytest.raises(RegistryError, match="Only keeper"):
        boss.upgrade()


def test_the_roles_through_psql(url_of):
    populate(Registry(url_of("boss")))
    store(Registry(url_of("lab1")), "mine", [1.0])
    store(Registry(url_of("boss")), "xa", ROOT / "tests/data/tools/susiex", ancestry="EUR,AFR")
    listed = pd.DataFrame({"rsid": ["rs1"]})
    Registry(url_of("lab1")).annotate(listed, name="listed", build="GRCh38")
    with pytest.raises(RegistryError, match="listed was submitted by lab1"):
        Registry(url_of("lab2")).annotate(listed, name="listed", build="GRCh37", replace=True)
    before = every_value(url_of("viewer"))
    assert (
        psql(url_of("viewer"), "select count(*) from credible_sets where analysis = 'afr'") == "1"
    )
    assert "permission denied" in psql(url_of("stranger"), "select * from pips")

    denied, changed = "permission denied", "Results never change"
    for_all = {"drop view pips": "must be owner", "create table t ()": denied}
    for_all["alter table candidate disable trigger all"] = "must be owner"
    for_all["set session_replication_role = replica"] = denied
    for name, table in metadata.tables.items():
        column = table.c[0].name
        for_all |= {f'update "{name}" set {column} = 1': denied, f'truncate "{name}"': denied}
    inserts = {name: f'insert into "{name}" select * from "{name}"' for name in metadata.tables}
    deletes = {name: f'delete from "{name}"' for name in metadata.tables}
    no_admin = dict.fromkeys([*deletes.values(), "call registry_grant('lab1', 'admin')"], denied)
    reader = dict.fromkeys([*inserts.values(), f"select {NEXT}", "call registry_analyze()"], denied)
    assert_refused(url_of("viewer"), for_all | no_admin | reader)

    # A new upload of one's own, with a row that reaches a stored result by one column alone.
    forged = (
        f"{NEW_UPLOAD} create temp table t as select * from {{0}} limit 1; update t set {{1}}; "
        "insert into {0} select * from t"
    )
    stand_in = (
        "create temp table upload as "
        "select id, date_trunc('second', now() at time zone 'UTC') as stored_at from upload;"
    )
    link = "insert into version_upload select"
    facts = [name for name in (*OWNERS, "source_file", "prior") if name != "result"]
    for_writers = {
        **{inserts[name]: changed for name in facts},
        forged.format("signal", f"id = {LAST} << 36"): changed,
        forged.format("stored_set", f"result_id = {LAST} << 24"): changed,
        forged.format("result", f"id = id + 7, upload_id = {LAST}"): changed,
        forged.format("result", f"id = {LAST} << 24"): changed,
        stand_in + inserts["candidate"]: changed,
        f"{NEW_UPLOAD} {link} max(id), {LAST} from version": "never changes",
        f"{new_version('mine')} {link} {LAST}, min(id) from upload": "its own analysis",
        new_version("mine", number=0): "must come after",
        NEW_UPLOAD: "together with its version",
        NEW_UPLOAD.replace(NEXT, "5000"): "Ids are drawn",
    }
    freeze_more = (
        "insert into release_version select min(id), (select max(id) from version) from release"
    )
    submitter = {
        new_version("eur"): "submitted by boss",
        inserts["release"]: denied,
        freeze_more: denied,
    }
    assert_refused(url_of("lab1"), for_all | no_admin | for_writers | submitter)

    admin = {
        **{deletes[name]: "A version holds" for name in (*OWNERS, "source_file", "prior")},
        **{deletes[name]: denied for name in ("release", "release_version", "purged_version")},
        deletes["version_upload"]: "from a release",
        deletes["version"]: "foreign key",
        freeze_more: "A release never changes",
    }
    assert_refused(url_of("boss"), for_all | for_writers | admin)
    assert every_value(url_of("viewer")) == before


def test_the_server_records_the_submitter(url_of, copy_of_simulated):
    lab2 = Registry(url_of("lab2"))
    with pytest.warns(RegistryWarning, match="only an admin may add releases"):
        lab2.copy(copy_of_simulated("duckdb"))
    assert psql(url_of("lab2"), f"set registry.keep_stamps = on; {new_version('eur')}") == ""
    rows = lab2.history()
    assert (set(rows.stored_by), rows.version.max()) == ({"lab2"}, 99)
    assert rows.stored_at.min().year > 2001
    assert lab2.release().empty
    assert lab2.check().empty


def test_sql_is_read_only_for_admins_too(url_of):
    store(Registry(url_of("lab1")), "eur", [1.0])
    before = (
        every_value(url_of("viewer")),
        records(Registry(url_of("boss")).grant(), "user", "role"),
    )
    for user in ("boss", "keeper"):
        for query in (
            "delete from version_upload",
            "with gone as (delete from prior returning 1) select * from gone",
            "select 1; commit; begin read write; delete from prior; commit",
            f"select {NEXT}",
            "select * into copied from pips",
            "call registry_analyze()",
            "select registry_analyze()",
            "select registry_grant('stranger', 'admin')",
            "select query_to_xml($$call registry_grant('stranger', 'admin')$$, true, true, '')",
        ):
            with pytest.raises(RegistryError, match="read-only"):
                Registry(url_of(user)).sql(query)
    assert before == (
        every_value(url_of("viewer")),
        records(Registry(url_of("boss")).grant(), "user", "role"),
    )


def test_a_role_replaces_the_last_and_outlives_an_upgrade(url_of, postgres, locations):
    boss, odd = Registry(url_of("boss")), 'Lab "3"; 100%\''
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute(psycopg.sql.SQL("CREATE ROLE {}").format(psycopg.sql.Identifier(odd)))
    for user, role in {odd: "reader", "lab2": "reader", "viewer": "none"}.items():
        boss.grant(user, role)
    for user in ("postgres", "keeper"):
        Registry(url_of(user)).upgrade()
    assert records(boss.grant(), "user", "role") == [
        (odd, "reader"),
        ("boss", "admin"),
        ("keeper", "owner"),
        ("lab1", "submitter"),
        ("lab2", "reader"),
    ]
    store(Registry(url_of("lab1")), "eur", [1.0])
    assert psql(url_of("lab2"), "select analysis from pips") == "eur"
    assert "permission denied" in cli("analyses", db=url_of("viewer")).stderr
    for user, message in {"public": "createuser", "keeper": "owns the registry"}.items():
        assert message in cli("grant", user, "reader", db=url_of("boss")).stderr
    assert "Roles need" in cli("grant", "lab1", "reader", db=locations.empty("duckdb")).stderr


def test_a_submitters_import_leaves_statistics(url_of):
    store(Registry(url_of("lab1")), "eur", [0.01] * 100)
    assert (
        psql(url_of("viewer"), "select reltuples from pg_class where relname = 'candidate'")
        == "100"
    )
