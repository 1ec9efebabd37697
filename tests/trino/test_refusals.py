import json
import shlex
import shutil

import pytest

from scripts.local_postgres import free_port
from tests.helpers import cli
from tests.trino.stand_in import StandIn, failure, serving

PASSWORD = "s3cret"


@pytest.fixture
def nowhere():
    return f"trino://ann:{PASSWORD}@127.0.0.1:{free_port()}/hive/registry"


def refusal(*words, db):
    done = cli(*words, db=db)
    assert done.exit_code == 1
    (line,) = done.stderr.splitlines()
    assert PASSWORD not in line
    return line


@pytest.mark.parametrize(
    "command",
    [
        "import missing.tsv --analysis a --ancestry EUR",
        "import --manifest missing.tsv",
        "reweight a --prior fixed:k=1 --weights missing.tsv --as b",
        "withdraw a --reason wrong",
        "relabel a --trait height",
        "restore a@1",
        "release first",
        "init",
        "upgrade",
        "demo",
        "copy missing.duckdb {url}",
    ],
)
def test_a_write_is_refused_before_any_file_or_server_is_touched(command, nowhere):
    assert "read-only" in refusal(*shlex.split(command.format(url=nowhere)), db=nowhere)


def test_an_unreachable_cluster_is_named_without_the_password(nowhere):
    line = refusal("sets", db=nowhere)
    assert "trino://ann@127.0.0.1" in line
    assert "cannot be reached" in line


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("trino://ann:pass@{password}@127.0.0.1:{port}/hive/registry", "is not like"),
        ("trino://ann:{password}@127.0.0.1:{port}/hive", "is not like"),
        ('trino://ann:{password}@127.0.0.1:{port}/hive/a"b', "is not like"),
        ("trino://ann:{password}@127.0.0.1:{port}/hive/a?http_scheme=http", "HTTPS only"),
        ("trino://127.0.0.1:{port}/hive/a?access_token={password}", "cannot be reached"),
        ("trino://127.0.0.1:{port}/hive/a?verify={password}", "not JSON"),
    ],
)
def test_an_odd_url_shows_no_secret(url, expected):
    assert expected in refusal("sets", db=url.format(password=PASSWORD, port=free_port()))


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ((401, PASSWORD), "Check the user and password"),
        ((404, "<html>\n</html>"), "HTTP 404"),
        ((200, "<html>\n</html>"), "does not answer as Trino"),
        ((200, "{}"), "does not answer as Trino"),
        (failure("SCHEMA_NOT_FOUND", "no such schema"), "`registry register FOLDER"),
        (failure("QUERY_HAS_TOO_MANY_STAGES", "Too many.\nMore."), "query.max-stage-count"),
    ],
)
def test_a_servers_refusal_is_one_line(response, expected):
    with serving(lambda _: response) as url:
        assert expected in refusal("sets", db=url)


@pytest.mark.parametrize(
    ("revision", "advice"), [("0000", "export and register it again"), ("9999", "newer release")]
)
def test_an_export_of_another_schema_is_refused(revision, advice, samples_db, exported, tmp_path):
    folder = shutil.copytree(exported(samples_db), tmp_path / "export")
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"schema_revision": revision}))
    with serving(server := StandIn(folder, revision)) as url:
        for words in (["sets"], ["register", folder]):
            line = refusal(*words, db=url)
            assert f"export of schema {revision}" in line
            assert advice in line
    assert len(server.statements) == 1


def test_register_is_for_a_cluster(samples_db, exported):
    assert "trino://" in refusal("register", exported(samples_db), db=samples_db)


def test_sql_sends_nothing_but_a_query(samples_db, exported):
    with serving(server := StandIn(exported(samples_db))) as url:
        for statement in (
            "drop view pips",
            "insert into result select * from result",
            "/* select */ delete from result -- */ select",
            "(\n-- select\rdrop view pips\nselect 1",
            "explain analyze delete from result",
            "call system.flush_metadata_cache()",
            "",
        ):
            assert "read-only" in refusal("sql", statement, db=url)
        assert set(server.statements) == {"SELECT * FROM alembic_version"}
        done = cli("sql", "/* a */ -- b\n (SELECT 7 AS n);", "--format", "tsv", db=url)
        assert done.stdout.split() == ["n", "7"]
