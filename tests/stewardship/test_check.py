"""`check` passes what the importer stores, and finds each kind of damage."""

import json

import pytest

from registry.store.opening import connect
from registry.store.roles import has_roles
from tests.helpers import cli, pip_table, records, store

EUR = "result_id = (select min(id) from result)"
DAMAGE = {
    f"update candidate set pip = 0.5 where ordinal = 0 and {EUR}": [
        ("eur", "result", "its PIPs sum to 0.6, but summed to 1 when stored"),
        ("eur", "set_member", "pip is 0.9 here, but 0.5 in candidate"),
    ],
    f"update candidate set pip = 'NaN' where ordinal = 3 and {EUR}": [
        ("eur", "candidate", "pip is nan; expected 0 to 1")
    ],
    f"delete from candidate where ordinal = 1 and {EUR}": [
        ("eur", "result", "it has 3 rows of candidate, not 4"),
        ("eur", "set_member", "its candidate is missing"),
    ],
    "insert into alias select * from alias": [("aliased", "alias", "it is stored twice")],
    "delete from result where locus = 'l2'": [
        ("eur", "candidate", "its result is missing"),
        ("eur", "upload", "it has no results"),
        (None, "release", "the versions, labels or results of freeze1 are not those that it froze"),
    ],
    "update signal_probability set probability = 0.8 where probability = 0.7": [
        ("afr", "signal", "its probabilities sum to 1.1, but summed to 1 when stored"),
        ("afr", "set_member", "probability is 0.7 here, but 0.8 in signal_probability"),
    ],
    "update signal set mass = 1.2": [("afr", "signal", "exclusive probabilities sum to 1.2")],
    "delete from signal": [("afr", "signal_probability", "its signal is missing")],
    "delete from configuration_member where ordinal = 1 and number = 1": [
        ("joint", "candidate", "its PIP is 1, but its configurations sum to 0"),
        ("joint", "configuration", "it has 1 rows of configuration_member, not 2"),
    ],
    "delete from set_member where probability = 0.3": [
        ("afr", "stored_set", "it has 1 members, not 2"),
        ("afr", "stored_set", "its members sum to 0.7, but its coverage is 1"),
    ],
    "delete from stored_set": [("afr", "signal", "its default set is missing")],
    "update stored_set set result_id = 1": [("afr", "stored_set", "its id is not of its result")],
    "delete from version_upload": [
        ("eur", "version", "it has no upload"),
        (None, "upload", "no version holds it"),
    ],
    "delete from version where action = 'relabel'": [
        (None, "release_version", "its version is missing")
    ],
    "update version set number = 9 where action = 'append'": [
        ("eur", "version", "an older version has a higher number")
    ],
    "update version set action = 'withdraw'": [(None, "release_version", "it is a withdrawal")],
    "update version set ancestry = 'SAS' where action = 'replace'": [
        (None, "release", "the versions, labels or results of freeze2 are not those that it froze")
    ],
    "delete from release_version where version_id = (select max(id) from version)": [
        (None, "release", "the versions, labels or results of freeze2 are not those that it froze")
    ],
}


def damage(location, statement):
    with connect(location, "write") as database:
        if has_roles(database):
            database.raw.execute("SET LOCAL session_replication_role = replica")
        database.raw.execute(statement)


@pytest.mark.parametrize("statement", DAMAGE)
def test_damage_is_found(full, full_db, statement):
    damage(full_db, statement)
    assert set(DAMAGE[statement]) <= set(records(full.check(), "analysis", "table", "problem"))


def test_the_command_gives_the_exact_rows_and_exit_1(full, full_db):
    done = cli("check", db=full_db)
    assert (done.exit_code, done.stdout, done.stderr) == (0, "", "No damage found.\n")
    first = full.sql("select min(id) as id from result").id[0]
    damage(full_db, f"update candidate set pip = -pip where ordinal > 1 and {EUR}")
    done = cli("check", "--format", "json", db=full_db)
    assert done.exit_code == 1
    assert [
        (row["analysis"], row["locus"], row["row"])
        for row in json.loads(done.stdout)
        if row["check"] != "releases"
    ] == [("eur", "l1", f"result_id={first}, ordinal={ordinal}") for ordinal in (2, 3)]
    assert "Raise --limit" in cli("check", "--limit", 1, db=full_db).stderr


def test_a_result_that_would_now_be_refused_is_a_doubt_and_no_damage(registry, db):
    table = pip_table({"1:100:A:G": 0.5, "1:200:A:G": 0.5}, locus="enhancer")
    store(registry, "old", table)
    damage(db, "update candidate set chrom = '2' where pos = 200; update result set chrom = null")
    done = cli("check", db=db)
    assert (done.exit_code, "old, at enhancer" in done.stderr) == (0, True)
    assert records(registry.check(doubts=True), "check", "analysis", "locus") == [
        ("chromosomes", "old", "enhancer")
    ]
    store(registry, "old", table.assign(pip=[0.6, 0.4]), replace=True)
    assert cli("check", db=db).stderr == "No damage found.\n"


def test_a_version_that_a_copy_kept_beside_its_purge_is_a_doubt(registry, db):
    store(registry, "b", [1.0])
    record = "nextval('registry_ids'), 'b', 1, stored_by, stored_at"
    columns = "id, analysis, number, stored_by, stored_at"
    damage(db, f"insert into purged_version ({columns}) select {record} from version")
    assert records(registry.check(doubts=True), "check", "analysis") == [("purges", "b")]
