"""On a real cluster, on request: start `scripts/local_trino.py` and put the URL that it prints
in REGISTRY_TEST_TRINO. Add -s to see the figures."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
import uuid

import numpy as np
import pytest
import sqlalchemy as sa

from registry import Registry, RegistryError
from registry.store.engines.trino import Trino, connect
from registry.store.expressions import among
from registry.store.opening import open_registry
from registry.store.schema import candidate
from registry.store.views import VIEWS
from scripts.local_trino import WORKERS
from scripts.simulate import Shape, simulate_analysis
from tests.helpers import cli, store
from tests.trino.questions import answer, assert_same_answer, each_question
from tests.trino.stand_in import FUNCTIONS

URL = os.environ.get("REGISTRY_TEST_TRINO", "")
pytestmark = pytest.mark.skipif(not URL, reason="REGISTRY_TEST_TRINO names no cluster")

SHAPE = Shape(loci=1000, variants=1000, signals=3)


def schema(name):
    return f"{URL.rpartition('/')[0]}/test_{name}"


def run(sql):
    with connect(URL) as cluster:
        return cluster.run(sql).to_pylist()


def as_new_user(url):
    """So that the cluster's statistics tell one command's queries from all others."""
    user = f"u{uuid.uuid4().hex}"
    return user, str(sa.make_url(url).set(username=user))


def read_by(user):
    """Rows and bytes from files, by node."""
    return {
        row.pop("node_id"): row
        for row in run(
            'SELECT node_id, sum(raw_input_rows) "rows", sum(physical_input_bytes) bytes '
            "FROM system.runtime.tasks JOIN system.runtime.queries USING (query_id) "
            f"WHERE \"user\" = '{user}' AND physical_input_bytes > 0 GROUP BY 1 ORDER BY 1"
        )
    }


@pytest.fixture(scope="session")
def registered(exported):
    urls = {}

    def register(name, location):
        if name not in urls:
            Registry(schema(name)).register(exported(location), replace=True)
            urls[name] = schema(name)
        return urls[name]

    return register


@pytest.fixture(scope="session")
def simulated_db(locations, tmp_path_factory):
    location, file = locations.empty("duckdb"), tmp_path_factory.mktemp("simulated") / "rows.tsv"
    for number, name in enumerate("ab"):
        store(Registry(location), name, simulate_analysis(file, SHAPE, number))
    file.unlink()
    return location


@pytest.fixture
def received(monkeypatch):
    """How many rows each query brings from the cluster."""
    sizes, fetch = [], Trino.table

    def counting(self, query):
        sizes.append(len(rows := fetch(self, query)))
        return rows

    monkeypatch.setattr(Trino, "table", counting)
    return sizes


@each_question()
def test_a_command_gives_duckdbs_rows(name, question, request, registered, tmp_path):
    file = request.getfixturevalue(f"{name}_db")
    url, started = registered(name, file), time.monotonic()
    rows, gap = assert_same_answer(question, file, url, tmp_path)
    print(f"\n{question}: {rows} rows, within {gap:.1e}, {time.monotonic() - started:.0f} s")


def test_a_report_is_duckdbs(study_db, registered, tmp_path):
    pages = []
    for location in (study_db, registered("study", study_db)):
        done = cli("report", "joint", "eur", "-o", tmp_path / "report.html", db=location)
        assert done.exit_code == 0, done.stderr
        page = (tmp_path / "report.html").read_text()
        pages.append(re.findall(r"<t[dh]\b.*?</t[dh]>", page, re.DOTALL))
    assert len(pages[0]) > 100
    assert pages[1] == pages[0]


@pytest.mark.parametrize("view", [name for name in VIEWS if not name.startswith("all_")])
def test_a_view_holds_duckdbs_rows(view, samples_db, registered):
    found = [
        Registry(location).sql(f"select * from {view}").astype(object)
        for location in (samples_db, registered("samples", samples_db))
    ]
    expected, rows = (sorted(map(repr, f.where(f.notna(), None).values.tolist())) for f in found)
    assert rows == expected


def test_check_and_copy_read_from_the_cluster(samples_db, registered, tmp_path):
    cluster = Registry(registered("samples", samples_db))
    assert cluster.check().empty
    cluster.copy(destination=tmp_path / "copy.duckdb")
    assert_same_answer("sets --members", samples_db, tmp_path / "copy.duckdb", tmp_path)


def test_the_functions_that_the_compiled_queries_may_use_are_trinos():
    assert {row["Function"] for row in run("SHOW FUNCTIONS")} >= FUNCTIONS


def test_sql_changes_nothing(samples_db, registered):
    cluster = Registry(registered("samples", samples_db))
    for statement in ("select 1; drop view pips", "with x as (select 1) delete from result"):
        with pytest.raises(RegistryError, match="The query failed"):
            cluster.sql(statement)
    assert len(cluster.sql("select * from pips limit 1")) == 1


def test_registering_keeps_what_is_there_and_refuses_missing_files(samples_db, exported, tmp_path):
    cluster, folder = Registry(schema("again")), tmp_path / "it's a copy"
    shutil.copytree(exported(samples_db), folder)
    cluster.register(folder, replace=True)
    assert len(cluster.pips("placed")) == 3
    with pytest.raises(RegistryError, match="replace=True"):
        cluster.register(folder)
    min((folder / "candidate").iterdir()).unlink()
    files = set(folder.rglob("*"))
    with pytest.raises(RegistryError, match=r"rows in .*/candidate, but the manifest lists"):
        cluster.register(folder, replace=True)
    assert set(folder.rglob("*")) == files
    with pytest.raises(RegistryError, match="holds no registry"):
        cluster.analyses()
    with connect(schema("again")) as other:
        other.run("CREATE TABLE analysis AS SELECT 1 AS kept")
        try:
            with pytest.raises(RegistryError, match="other tables"):
                cluster.register(folder, replace=True)
        finally:
            other.run("DROP TABLE analysis")


@pytest.mark.parametrize(
    "question", ["sets", "compare a b", "shifts a b", "variant {lead}", "overlaps"]
)
def test_six_million_rows_are_read_by_both_workers(
    question, simulated_db, registered, received, tmp_path
):
    lead = answer("sets a --locus locus000500", simulated_db, tmp_path).lead[0]
    user, url = as_new_user(registered("simulated", simulated_db))
    started = time.monotonic()
    received.clear()
    rows, gap = assert_same_answer(question.format(lead=lead), simulated_db, url, tmp_path)
    seconds, read = time.monotonic() - started, read_by(user)
    print(f"\n{question}: {rows} rows, within {gap:.1e}, {seconds:.0f} s, read {read}")
    print(f"{sum(received):,} rows came to the client")
    assert tuple(read) == WORKERS
    assert sum(received) < SHAPE.rows / 2


def test_six_million_rows_are_read_only_where_asked(simulated_db, registered, exported, tmp_path):
    url, folder = registered("simulated", simulated_db), exported(simulated_db)
    user, own_url = as_new_user(url)
    assert_same_answer("compare a b --locus chr3:1000000-1100000", simulated_db, own_url, tmp_path)
    read = sum(node["rows"] for node in read_by(user).values())
    print(f"\na region: {read:,} rows read")
    assert read < SHAPE.rows

    last = max(folder.glob("candidate/*")).name.partition("-")[0]
    others = {file: file.read_bytes() for file in folder.glob(f"*/{last}-*")}
    try:
        for file, content in others.items():
            file.write_bytes(bytes(len(content)))
        assert_same_answer("sets a --level 0.9", simulated_db, url, tmp_path)
        assert cli("sets", "b", db=url).exit_code == 1
    finally:
        for file, content in others.items():
            file.write_bytes(content)


def test_six_million_rows_stay_on_the_cluster(simulated_db, registered, tmp_path):
    url = registered("simulated", simulated_db)
    # The kernel's figure for a child would start at this process's own size.
    script = (
        "import atexit, sys; from registry.cli import main; "
        "atexit.register(lambda: print(open('/proc/self/status').read())); main()"
    )

    def peak_mb(question):
        words = [*shlex.split(question), "--db", url, "-o", tmp_path / "rows.tsv"]
        done = subprocess.run(
            [sys.executable, "-c", script, *words], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return int(re.search(r"VmHWM:\s+(\d+)", done.stdout)[1]) // 1024

    # Short answers from many rows. The probabilities and their keys alone would take 140 MB.
    asked = ("analyses", "overlaps", "shifts a b --min-pip 0.9", "compare a b --locus locus000500")
    peaks = {question: peak_mb(question) for question in asked}
    print(f"\npeak MB: {peaks}")
    assert max(peaks.values()) - peaks["analyses"] < 70


def test_six_million_rows_can_be_picked_by_a_long_list(simulated_db, registered):
    with open_registry(simulated_db) as file:
        keys = file.table(sa.select(candidate.c.variant_key))["variant_key"].to_numpy()
        query = sa.select(sa.func.count().label("rows")).where(
            among(candidate.c.variant_key, np.append(keys[::10], [-(2**63) + 1, 2**63 - 1]))
        )
        expected = file.rows(query)
    with open_registry(registered("simulated", simulated_db)) as cluster:
        assert cluster.rows(query) == expected


def test_a_timeout_stops_the_query_on_the_cluster(samples_db, registered):
    user, url = as_new_user(registered("samples", samples_db))
    numbers = ", ".join(f"unnest(sequence(1, 9999)) as {name} (n)" for name in "abc")
    started = time.monotonic()
    with pytest.raises(RegistryError, match="stopped after 3 s"):
        Registry(url).sql(f"select sum(a.n * b.n % c.n) from {numbers}", timeout=3)
    print(f"\nstopped after {time.monotonic() - started:.1f} s in all")
    states = run(f"SELECT state FROM system.runtime.queries WHERE \"user\" = '{user}'")
    assert {row["state"] for row in states} <= {"FINISHED", "FINISHING", "FAILED"}
