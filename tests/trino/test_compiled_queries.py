"""With no cluster: each query is compiled for Trino, and that text is inspected and run."""

import inspect
import re

import duckdb
import numpy as np
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from registry import Registry
from registry.model.result_tables import RESULTS_PER_UPLOAD, SLOTS_PER_RESULT
from registry.store.engines.trino_sql import trino_sql
from registry.store.expressions import among, of_results
from registry.store.opening import open_registry
from registry.store.schema import candidate, set_member
from registry.store.views import VIEWS
from tests.helpers import cli
from tests.trino.questions import SAMPLES, STUDY, assert_same_answer, each_question
from tests.trino.stand_in import FUNCTIONS, StandIn, serving

# Words of Trino's grammar that a bracket can follow.
GRAMMAR = {"cast", "coalesce", "nullif", "unnest"}


@pytest.fixture(scope="module")
def stand_ins():
    return {}


@pytest.fixture
def stand_in(stand_ins, exported):
    def over(location):
        if location not in stand_ins:
            stand_ins[location] = StandIn(exported(location))
        stand_ins[location].statements.clear()
        return stand_ins[location]

    return over


def assert_fit_for_trino(sql):
    code = re.sub(r"'[^']*'", "''", sql)
    assert {name.lower() for name in re.findall(r"(\w+)\(", code)} <= FUNCTIONS | GRAMMAR
    assert not re.findall(r"\b\d+\.\d+\b(?!e)|DECIMAL|NUMERIC", code), "decimals round"
    assert not re.findall(r"::|//|[?%]\(|:\w|\bAS (?:TEXT|REAL|FLOAT)\b|\bILIKE\b", code)
    assert not re.findall(r"\bIS (?:NOT )?(?:true|false)\b|MATERIALIZED|DISTINCT ON", code)


@each_question()
def test_a_command_compiles_to_sql_of_the_same_meaning(name, question, request, stand_in, tmp_path):
    file = request.getfixturevalue(f"{name}_db")
    with serving(server := stand_in(file)) as url:
        assert_same_answer(question, file, url, tmp_path)
    assert len(server.statements) > 1
    for sql in server.statements:
        assert_fit_for_trino(sql)


def test_a_reports_queries_compile(study_db, stand_in, tmp_path):
    with serving(server := stand_in(study_db)) as url:
        page = tmp_path / "report.html"
        done = cli("report", "joint", "eur", "--locus", "locus02", "-o", page, db=url)
    assert done.exit_code == 0, done.stderr
    assert "2:9972821:T:C" in page.read_text()
    for sql in server.statements:
        assert_fit_for_trino(sql)


def test_every_query_command_is_among_the_questions():
    methods = inspect.getmembers(Registry, inspect.isfunction)
    queries = {
        name for name, method in methods if "release" in inspect.signature(method).parameters
    }
    queries -= {"copy", "export", "plot", "report", "reweight"}
    # These write to the registry, or have tests of their own beside this file.
    queries -= {"combine", "deposit", "bayes_factors"}
    assert "sets" in queries
    assert queries <= {question.split()[0] for question in (*STUDY, *SAMPLES)}


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_compiles_to_sql_of_the_same_meaning(view, samples_db, stand_in):
    query = VIEWS[view]()
    assert_fit_for_trino(trino_sql(query))
    with serving(stand_in(samples_db)) as url:
        found = []
        for location in (samples_db, url):
            with open_registry(location) as database:
                found.append(sorted(map(repr, database.rows(query))))
    assert found[1] == found[0]


def test_one_analysis_names_only_its_own_files(study_db, stand_in, exported):
    with serving(server := stand_in(study_db)) as url:
        Registry(url).pips("afr")
    ((first, last),) = re.findall(r"\$path\" BETWEEN '(.*?)' AND '(.*?)'", server.statements[-1])
    files = sorted(map(str, exported(study_db).glob("candidate/*")))
    assert [file for file in files if first <= file <= last] == [files[1]]


@given(st.sets(st.integers(-(2**63) + 1, 2**63 - 1), min_size=1), st.integers(0, 2))
def test_a_list_picks_its_numbers_however_it_is_spelled(study_db, stand_in, numbers, padding):
    listed = numbers | set(range(5, 5 + 2100 * padding, 3))
    tried = sorted({*numbers, *(number - 1 for number in numbers), 5, 6, 8})
    rows = sa.values(sa.column("n", sa.BigInteger), name="tried").data([(n,) for n in tried])
    with serving(stand_in(study_db)) as url, open_registry(url) as database:
        found = database.table(sa.select(rows).where(among(rows.c.n, listed)))
    assert set(found["n"].to_pylist()) == listed.intersection(tried)


@pytest.mark.parametrize("runs", [1, 3, 60, 150, 1500])
def test_scattered_results_are_picked_exactly(runs):
    results = np.add.outer([RESULTS_PER_UPLOAD, 3 * RESULTS_PER_UPLOAD], np.arange(3000)).ravel()
    wanted = np.random.default_rng(runs).choice(results, runs, replace=False)
    sql = trino_sql(sa.select(set_member.c.set_id).where(of_results(set_member, wanted)), "x")
    with duckdb.connect() as connection:
        connection.execute("SET integer_division = true")
        connection.execute(
            f"CREATE TABLE set_member AS SELECT id * {SLOTS_PER_RESULT} + slot AS set_id, "
            f"printf('x/set_member/%09d-00000.parquet', id // {RESULTS_PER_UPLOAD}) AS \"$path\" "
            f"FROM unnest($1::BIGINT[]) ids (id), unnest([0, {SLOTS_PER_RESULT - 1}]) slots (slot)",
            [results.tolist()],
        )
        found = sorted(row[0] // SLOTS_PER_RESULT for row in connection.execute(sql).fetchall())
    assert found == sorted(np.repeat(wanted, 2))


def test_a_quarter_of_a_million_scattered_results_fit_trinos_default_limit():
    ids = 500 * RESULTS_PER_UPLOAD + np.cumsum(np.random.default_rng(1).integers(1, 50, 250_000))
    assert len(trino_sql(sa.select(candidate).where(of_results(candidate, ids)), "x")) < 10**6
