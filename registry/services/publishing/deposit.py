"""`deposit`: a release as flat tables that explain themselves."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.errors import RegistryError
from registry.joins import numbered
from registry.model.choices import File
from registry.notes import collecting
from registry.output.folders import new_folder
from registry.output.text_formats import write_delimited
from registry.queries.finding_sets import SetRequest
from registry.queries.listings import analysis_rows, locus_rows, pip_rows
from registry.queries.pip_choice import PipChoice
from registry.queries.scope import Scope
from registry.queries.sets import keyed_members, set_rows, shown_members
from registry.services.answers import service
from registry.services.publishing.deposit_texts import Deposited, Written, data_package, readme
from registry.store import schema
from registry.store.loading import in_portions
from registry.store.opening import Location, open_registry
from registry.store.versions import Version

_CHECKSUMS = "SHA256SUMS"


@service
def deposit(location: Location | None, folder: File, *, release: str) -> pa.Table:
    """Write a release to a new folder. A row for each file."""
    with open_registry(location) as database:
        scope = Scope(database, release)
        if not (versions := scope.versions()):
            raise RegistryError(f"The release {release} holds no analysis.")
        (about,) = database.rows(sa.select(schema.release).where(schema.release.c.name == release))
        with new_folder(Path(folder).expanduser()) as draft:
            tables = [_write(draft, *table) for table in _tables(scope, versions)]
            files = [file for table in tables for file in table.files]
            texts = {
                "README.md": readme(about, tables),
                "datapackage.json": data_package(about, tables),
            }
            files += [_write_text(draft / name, text) for name, text in texts.items()]
            sums = "".join(f"{file.sha256}  {file.file}\n" for file in files)
            files.append(_write_text(draft / _CHECKSUMS, sums))
    return pa.Table.from_pylist([vars(file) for file in files])


def _tables(scope: Scope, versions: Sequence[Version]) -> Iterator[tuple[str, Iterable[pa.Table]]]:
    database, results, request = scope.database, scope.results(versions), SetRequest()
    # Who stored an analysis is an account's name, which is not for the public.
    analyses = analysis_rows(database, versions, results).drop_columns(["stored_by", "stored_at"])
    yield "analyses", [analyses]
    yield "loci", [locus_rows(database, results, PipChoice(kept=False))]
    sets = numbered(set_rows(database, results, request, members=False), "set", 1)
    yield "sets", [_set_first(sets.drop_columns("members"))]
    members = keyed_members(database, results, request)
    yield "members", [_set_first(shown_members(members).append_column("set", members["set"]))]
    yield "pips", _pips(scope, versions, results)


def _set_first(rows: pa.Table) -> pa.Table:
    return rows.select(["set", *(name for name in rows.column_names if name != "set")])


def _pips(scope: Scope, versions: Sequence[Version], results: pa.Table) -> Iterator[pa.Table]:
    """In parts, as a release may hold more than memory does."""
    for version in versions:
        own = results.filter(pc.field("analysis") == version.name)
        for ids in in_portions(own, f"Writing the PIPs of {version.name}"):
            some = own.filter(pc.field("id").isin(ids))
            # The README says once what these notes on unknown alleles would say for each part.
            with collecting():
                rows = pip_rows(scope.database, some, None, PipChoice(kept=True), 0.0)
            yield rows


def _write(folder: Path, name: str, parts: Iterable[pa.Table]) -> Deposited:
    import pyarrow.parquet as pq

    first, count = next(rest := iter(parts)), 0
    text, parquet = folder / f"{name}.tsv", folder / f"{name}.parquet"
    with (
        text.open("wb") as stream,
        pq.ParquetWriter(parquet, first.schema, compression="zstd") as writer,
    ):
        for rows in chain([first], rest):
            write_delimited(rows, stream, "\t", header=rows is first)
            writer.write_table(rows)
            count += len(rows)
    return Deposited(name, first.schema, [_described(path, count) for path in (text, parquet)])


def _write_text(path: Path, text: str) -> Written:
    path.write_bytes(text.encode())
    return _described(path, None)


def _described(path: Path, rows: int | None) -> Written:
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return Written(path.name, rows, path.stat().st_size, digest)
