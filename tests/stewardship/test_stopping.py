"""A user's query ends when it is told to, and within its memory."""

import os
import signal
import time

import psycopg
import pytest

from registry import RegistryError
from tests.helpers import cli, store
from tests.stewardship.processes import Child, query_from_the_command_line

ENDLESS = "select sum(a.pip * b.pip + c.pip * d.pip) from pips a, pips b, pips c, pips d"
# The promise is one second. The rest is for a busy test machine.
SECONDS = 3


@pytest.fixture
def filled(registry):
    store(registry, "a", [0.0005] * 2000)
    return registry


def still_running(db):
    if "://" not in db:
        return False
    with psycopg.connect(db) as connection:
        listed = "select 1 from pg_stat_activity where datname = current_database() and query ~ "
        return bool(connection.execute(f"{listed} '^FETCH'").fetchall())


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_stops_a_query(filled, db, how):
    child = Child(query_from_the_command_line, ["sql", ENDLESS, "--db", db])
    assert child.message() == "running"
    time.sleep(0.4)
    os.kill(child.process.pid, how)
    deadline = time.monotonic() + SECONDS
    if how != signal.SIGKILL:
        assert child.message() == 130
    while still_running(db) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert time.monotonic() < deadline
    assert list(filled.relabel("a", study="writable").version) == [2]


def test_a_timeout_stops_a_query(filled, db):
    began = time.monotonic()
    done = cli("sql", ENDLESS, "--timeout", 0.3, db=db)
    assert time.monotonic() - began < 0.3 + SECONDS
    assert (done.exit_code, "raise --timeout" in done.stderr) == (1, True)
    assert filled.sql("select count(*) as n from pips", timeout=60).n[0] == 2000


def test_a_query_is_held_to_its_memory(filled, engine):
    queries = ["select repeat(a.variant, 300) from pips a, pips b"]
    if engine == "duckdb":
        queries.append("select max(n) from (select list(a.variant) n from pips a, pips b, pips c)")
    for query in queries:
        with pytest.raises(RegistryError, match=r"more than 0.05 GB.*`memory`"):
            filled.sql(query, memory=0.05)


@pytest.mark.parametrize("option", ["timeout", "memory"])
@pytest.mark.parametrize("value", [0, -1, float("nan"), float("inf")])
def test_a_senseless_limit_is_refused(locations, option, value):
    done = cli("sql", "select 1", f"--{option}", value, db=locations.empty("duckdb"))
    assert (done.exit_code, f"--{option} is" in done.stderr) == (1, True)


def test_infinite_times_are_shown(db):
    query = "select 'infinity'::timestamp as a, '-infinity'::date as b, '2020-01-02'::date as c"
    done = cli("sql", query, "--format", "tsv", db=db)
    assert done.stdout == "a\tb\tc\ninfinity\t-infinity\t2020-01-02\n"


def test_a_column_keeps_one_type_over_many_fetches(registry):
    query = "select case when n > 25000 then n end as late from generate_series(1, 30000) as t (n)"
    assert registry.sql(query).late.sum() == sum(range(25_001, 30_001))
    assert list(registry.sql("select 1 as a, 2 as a where false").columns) == ["a", "a"]
