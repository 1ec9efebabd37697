"""A password gets a user in, and appears nowhere."""

import tempfile
import traceback
from pathlib import Path

import psycopg
import pytest

from registry import Registry, RegistryError
from scripts.local_postgres import Server, free_port
from tests.helpers import cli, store
from tests.stewardship.simulated import every_value

PASSWORD, ENCODED = "sesame@/?:#sesame", "sesame%40%2F%3F%3A%23sesame"


@pytest.fixture(scope="module")
def place(postgres):
    """Host, port and database of a registry whose server asks for passwords."""
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), free_port())
        server.start("fsync=off")
        with psycopg.connect(server.url(), autocommit=True) as connection:
            connection.execute(f"CREATE ROLE lab LOGIN PASSWORD '{PASSWORD}'")
            connection.execute("CREATE DATABASE finemap OWNER lab")
        server.stop()
        Path(folder, "pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        server.start("fsync=off")
        place = f"127.0.0.1:{server.port}/finemap"
        store(Registry(f"postgresql://lab:{ENCODED}@{place}"), "eur", [1.0])
        yield place
        server.stop("immediate")


def test_libpqs_variables_and_password_file_work(place, monkeypatch, tmp_path):
    port = place.partition(":")[2].partition("/")[0]
    file = tmp_path / "pgpass"
    file.write_text("*:*:*:lab:" + PASSWORD.replace(":", "\\:"))
    file.chmod(0o600)
    settings = {"PGHOST": "127.0.0.1", "PGPORT": port, "PGUSER": "lab", "PGDATABASE": "finemap"}
    for secret in ({"PGPASSWORD": PASSWORD}, {"PGPASSFILE": str(file)}):
        with monkeypatch.context() as patch:
            for name, value in (settings | secret).items():
                patch.setenv(name, value)
            assert list(Registry("postgresql://").history().stored_by) == ["lab"]


def test_a_right_password_is_not_shown_or_stored(place):
    for url in (
        f"postgresql://lab:{ENCODED}@{place}",
        f"postgres://lab@{place}?password={ENCODED}",
    ):
        registry = Registry(url)
        shown = [
            registry,
            registry.init().registry[0],
            every_value(url),
            cli("copy", url, url).stderr,
        ]
        assert "sesame" not in repr(shown)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://lab:sesame@{place}", "password authentication failed"),
        ("postgresql://lab:sesame/#:sesame@{place}", "password authentication failed"),
        ("postgresql://lab@{place}?password=sesame", "password authentication failed"),
        ("postgresql://lab:sesame@127.0.0.1:{closed}/x", "Connection refused"),
        ("postgresql://lab:sesame@sesame@{place}", "%40"),
        ("postgresql://{place}?password=sesame@sesame", "%40"),
        ("postgresql://lab@{place}&password=sesame", "not like"),
        ("postgresql://lab@{place}?sslmode=disable;password=sesame", "not like"),
        ("postgresql://lab/x:sesame@{place}", "not like"),
        ("postgresql://lab:sesame", "not like"),
        ("postgresql:/lab:sesame@{place}", "--db takes"),
        ("postgress://lab:sesame@{place}", "--db takes"),
        ("lab:sesame@{place}", "--db takes"),
        ("host=127.0.0.1 password=sesame", "--db takes"),
    ],
)
def test_a_failed_connection_is_one_line_without_the_password(place, url, message):
    url = url.format(place=place, closed=free_port())
    done = cli("init", db=url)
    assert (done.exit_code, len(done.stderr.splitlines())) == (1, 1)
    assert message in done.stderr
    with pytest.raises(RegistryError) as raised:
        Registry(url).analyses()
    assert "sesame" not in done.output + "".join(traceback.format_exception(raised.value))


def test_a_url_in_the_wrong_place_is_not_repeated(place):
    url = f"postgresql://lab:{ENCODED}@{place}"
    for words in (["init", url], ["export", url], ["pips", url], ["history", url], ["diff", url]):
        done = cli(*words, db=url)
        assert done.exit_code in (1, 2)
        assert "sesame" not in done.output
