"""`annotate`."""

import hashlib
import json

import pyarrow as pa

from registry import progress
from registry.errors import ConflictError, RegistryError, bad_input
from registry.ingest.annotations import StagedAnnotation
from registry.ingest.options import check_name
from registry.model.identity import canonical_build
from registry.model.result_tables import RESULTS_PER_UPLOAD, SourceFile
from registry.notes import note
from registry.phrases import option
from registry.queries.annotations.stored import CONDITION_MARKS, annotation_rows, heads_of
from registry.readers.annotations import read_annotation
from registry.readers.files.source import Source, TableInput
from registry.services.answers import service
from registry.spool import Spool
from registry.store import schema
from registry.store.database import Database, in_loads
from registry.store.opening import Location, open_registry, require_writable
from registry.store.versions import NewVersion, Version, add_versions, lock_latest
from registry.store.writer import Upload, add_upload_heads


@service
def annotate(
    location: Location | None,
    file: TableInput,
    *,
    name: str,
    build: str,
    value: str | None = None,
    as_genes: bool = False,
    complete: bool = False,
    replace: bool = False,
) -> pa.Table:
    """Store regions, genes or values by variant. Returns its row of `annotations`."""
    check_name(name, "an annotation")
    if set(name) & set(CONDITION_MARKS):
        raise RegistryError(f"{name!r} cannot name an annotation. Leave out =, < and >.")
    if not (build := canonical_build(build)):
        raise RegistryError(f"Give the file's genome build, as with {option('build', 'GRCh38')}.")
    require_writable(location)
    source = Source.of(file)
    read = read_annotation(source, name, value, as_genes)
    if read.build not in (None, build):
        problem = f"it says that it is on {read.build}, not {build}. Give a file on {build}, or "
        raise bad_input(source.path, None, f"{problem}{option('build', read.build)}.")
    with Spool() as spool:
        staged = StagedAnnotation(source, read, build, spool)
        staged.read()
        if complete and (read.kind != "variants" or staged.value_type == "number"):
            raise RegistryError(
                f"{option('complete')} is for a table of the variants that have some property, "
                f"but {source} holds {'scores' if read.kind == 'variants' else read.kind}."
            )
        given = {"build": build, "value": value, "as_genes": as_genes, "complete": complete}
        options = json.dumps([{key: setting for key, setting in given.items() if setting}])
        upload = Upload(read.format, options, [SourceFile(source.path.name, *source.checksum())])
        with open_registry(location, "create") as database:
            action = _store(database, name, staged, upload, complete, replace)
            rows = annotation_rows(database, list(lock_latest(database, [name]).values()))
    return rows.add_column(1, "action", [[action]])


def _store(
    database: Database,
    name: str,
    staged: StagedAnnotation,
    upload: Upload,
    complete: bool,
    replace: bool,
) -> str:
    digest = hashlib.sha256(f"{upload.files[0].sha256} {upload.options}".encode()).hexdigest()
    previous = lock_latest(database, [name]).get(name)
    if previous and _holds_already(database, previous, digest, replace):
        note("unchanged", f"{name} already holds this file with these options. Nothing changed.")
        return "unchanged"
    (upload_id,) = add_upload_heads(database, [upload])
    first_id, stored = upload_id * RESULTS_PER_UPLOAD, 0
    for load in in_loads(staged.parts(first_id), len):
        progress.report("Storing", min(stored, staged.entries), staged.entries)
        database.insert(schema.annotation_entry, load)
        stored += sum(map(len, load))
    head = {
        "id": first_id,
        "upload_id": upload_id,
        "kind": staged.file.kind,
        "value_type": staged.value_type,
        "complete": complete,
        "entries": staged.entries,
        "stored_rows": stored,
        "by_position": staged.by_position,
        "by_rsid": staged.by_rsid,
        "source_digest": digest,
    }
    database.insert_rows(schema.annotation, [head])
    action, labels = "replace" if previous else "annotate", {"build": staged.build}
    new = NewVersion(name, previous, action, labels, [upload_id], is_annotation=True)
    add_versions(database, [new])
    return action


def _holds_already(database: Database, previous: Version, digest: str, replace: bool) -> bool:
    """Refuses a name that this file may not take."""
    if not previous.is_annotation:
        raise ConflictError(f"{previous.name} is an analysis. Give the annotation another name.")
    if any(head["source_digest"] == digest for head in heads_of(database, [previous])):
        return True
    if not replace:
        state = "was withdrawn" if previous.withdrawn else "holds another file, or other options"
        raise ConflictError(
            f"{previous.name} {state}. {option('replace', True)} stores this as its next version."
        )
    return False
