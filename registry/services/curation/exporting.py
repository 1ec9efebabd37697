"""`export`."""

import pyarrow as pa

from registry.errors import RegistryError
from registry.phrases import command
from registry.services.answers import service
from registry.store.export_folder import write_export
from registry.store.opening import Location, local_path, open_registry
from registry.store.snapshot import snapshot_of


@service
def export(location: Location | None, folder: Location, *, release: str | None = None) -> pa.Table:
    """Write everything, or one release, to a new folder of Parquet files. A row for each table."""
    if (path := local_path(folder)) is None:
        raise RegistryError(
            f"An export goes to a folder. For a server, use {command('copy', 'SOURCE', 'URL')}."
        )
    with open_registry(location) as database:
        snapshot = snapshot_of(database)
        if release is not None:
            snapshot = snapshot.of_release(release)
        files = write_export(snapshot, path, release).files
    listed = pa.Table.from_pylist(list(map(vars, files))).group_by("table", use_threads=False)
    totals = listed.aggregate([("name", "count"), ("rows", "sum"), ("bytes", "sum")])
    return totals.rename_columns(["table", "files", "rows", "bytes"])
