"""Kill import, copy, purge and upgrade inside their commits, and verify what is left.

    python -m scripts.kill_commits --kills 100

A commit is a small part of a command, so kills at random times would seldom meet one. The tables
are larger than one of DuckDB's row groups, which it writes and logs in another way than small ones.
"""

import argparse
import multiprocessing
import random
import shutil
import time
import warnings
from collections import Counter
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sa

from registry import Registry, RegistryWarning
from registry.store.database import arrow_schema
from registry.store.migration import migrate_tables
from registry.store.opening import connect
from registry.store.versions import new_ids
from scripts.simulate import Shape, simulate_analysis

OPERATIONS = ("import", "copy", "purge", "upgrade")
_CONTEXT = multiprocessing.get_context("forkserver")
_LABELS: dict[str, Any] = {"ancestry": "EUR", "build": "GRCh38", "model": "single"}
_PATIENCE = 300


class Trial:
    """Simulated registries in `folder`, from which each kill starts afresh."""

    def __init__(self, folder: Path, rows: int = 200_000) -> None:
        self.folder = folder
        small, large = (folder / f"{name}.duckdb" for name in ("small", "large"))
        tiny = simulate_analysis(folder / "first.tsv", Shape(1, 10))
        Registry(small).import_results(tiny, analysis="first", **_LABELS)
        # Flat PIPs, so that the sets' members fill row groups too.
        with (folder / "large.tsv").open("w") as file:
            print("locus\tvariant\tpip", file=file)
            for row in range(rows):
                print(f"l{row // 1000}\t1:{row + 1}:A:G\t0.001", file=file)
        Registry(shutil.copy(small, large)).import_results(
            folder / "large.tsv", analysis="large", **_LABELS
        )
        shutil.copy(large, withdrawn := folder / "withdrawn.duckdb")
        Registry(withdrawn).withdraw("large", reason="a trial")
        old = _at_first_schema(large, folder / "old.duckdb")
        self._starts = dict(zip(OPERATIONS, (small, small, withdrawn, old), strict=True))

    def run(self, operation: str, kills: int) -> Counter[str]:
        """How many kills inside the commit left the change `whole`, `absent` or `damaged`."""
        before = _contents(self._starts[operation])
        seconds = self._start(operation, None)
        after, outcomes = _contents(self._path), Counter[str]()
        choose = random.Random(operation)
        while outcomes.total() < kills:
            # Every other kill comes as soon as the log has grown, where DuckDB 1.5 went wrong.
            delay = choose.uniform(0, seconds), outcomes.total() % 2 == 0
            if self._start(operation, delay):
                seconds *= 0.8
                continue
            left = _contents(self._path)
            outcome = "whole" if left == after else "absent" if left == before else "damaged"
            if outcome == "absent":
                _carry_out(operation, self._path)
            sound = _contents(self._path) == after and Registry(self._path).check().empty
            outcomes[outcome if sound else "damaged"] += 1
        return outcomes

    @property
    def _path(self) -> Path:
        return self.folder / "killed.duckdb"

    def _start(self, operation: str, kill: tuple[float, bool] | None) -> float:
        """The seconds that the commit took; 0 if it was killed before its end."""
        for file in self.folder.glob("killed.duckdb*"):
            file.unlink()
        shutil.copy(self._starts[operation], self._path)
        pipe, childs_end = _CONTEXT.Pipe(duplex=False)
        child = _CONTEXT.Process(target=_announcing, args=(childs_end, operation, self._path))
        child.start()
        childs_end.close()
        if not pipe.poll(_PATIENCE):
            raise TimeoutError(operation)
        pipe.recv()
        if kill:
            delay, at_log = kill
            log, deadline = self._path.with_suffix(".duckdb.wal"), time.monotonic() + delay
            _wait_until(lambda: time.monotonic() > deadline or (at_log and _size(log) > 100_000))
            child.kill()
        child.join()
        try:
            return float(pipe.recv())
        except EOFError:
            return 0


def _announcing(pipe: Connection, operation: str, path: Path) -> None:
    """Say when the commit starts, and how long it took with the checkpoint that ends it."""
    began = []

    @sa.event.listens_for(sa.Engine, "commit")
    def announce(connection: sa.Connection) -> None:
        raw: Any = connection.connection.driver_connection
        if not raw.sql("SELECT bool_or(readonly) FROM duckdb_databases()").fetchall()[0][0]:
            pipe.send("committing")
            began.append(time.monotonic())

    _carry_out(operation, path)
    pipe.send(time.monotonic() - began[0])


def _carry_out(operation: str, path: Path) -> None:
    registry = Registry(path)
    with warnings.catch_warnings(action="ignore", category=RegistryWarning):
        if operation == "import":
            registry.import_results(path.with_name("large.tsv"), analysis="large", **_LABELS)
        elif operation == "copy":
            registry.copy(path.with_name("large.duckdb"))
        elif operation == "purge":
            registry.purge("large")
        else:
            registry.upgrade()


def _contents(path: Path) -> dict[str, Any]:
    """The revision, and each table's numbers of rows and columns."""
    with connect(path, "read") as database:
        tables = database.raw.execute("SELECT table_name, column_count FROM duckdb_tables()")
        sizes = {
            name: (columns, database.raw.execute(f'SELECT count(*) FROM "{name}"').fetchall())
            for name, columns in tables.fetchall()
        }
        return {"revision": database.revision(), **sizes}


def _at_first_schema(source: Path, path: Path) -> Path:
    with connect(source, "read") as current, connect(path, "create") as old:
        migrate_tables(old, "0001")
        inspector = sa.inspect(old.connection)
        for name in set(inspector.get_table_names()) - {"alembic_version"}:
            columns = (sa.Column(c["name"], c["type"]) for c in inspector.get_columns(name))
            table = sa.Table(name, sa.MetaData(), *columns)
            old.insert(table, [current.table(sa.select(table)).cast(arrow_schema(table))])
        new_ids(old, 100)
    return path


def _wait_until(happened: Callable[[], bool]) -> None:
    while not happened():
        time.sleep(0.0002)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def main() -> None:
    parser = argparse.ArgumentParser(description="Kill commands inside their commits.")
    parser.add_argument("--kills", type=int, default=100, help="in all, over the four commands")
    parser.add_argument("--rows", type=int, default=200_000)
    given = parser.parse_args()
    _CONTEXT.set_forkserver_preload(["registry.api", "registry.store.migration"])
    damaged = 0
    with TemporaryDirectory() as folder:
        trial = Trial(Path(folder), given.rows)
        for operation in OPERATIONS:
            outcomes = trial.run(operation, -(-given.kills // len(OPERATIONS)))
            print(operation, dict(outcomes))
            damaged += outcomes["damaged"]
    raise SystemExit(bool(damaged))


if __name__ == "__main__":
    main()
