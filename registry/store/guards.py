"""The routines and triggers with which a PostgreSQL server protects a registry from any client.

Like the views, they are dropped before every upgrade and made again after it.
"""

from collections.abc import Iterator

from registry.model.result_tables import OWNERS, RESULTS_PER_UPLOAD
from registry.store.database import Database
from registry.store.schema import ids, metadata
from registry.store.views import VIEWS

KEEP_STAMPS = "registry.keep_stamps"
_ADDED_BY_ADMINS = ("release", "release_version", "purged_version", "purged_result")
_OF_UPLOADS = ("source_file", "prior", *OWNERS)
_NOW = "date_trunc('second', now() AT TIME ZONE 'UTC')"
IS_ADMIN = "has_table_privilege(session_user, 'analysis', 'DELETE')"
_KEEPS_STAMPS = f"(coalesce(current_setting('{KEEP_STAMPS}', true), '') = 'on' AND {IS_ADMIN})"


def drop_guards(database: Database) -> None:
    routines = database.raw.execute(
        "SELECT oid::regprocedure::text FROM pg_proc WHERE starts_with(proname, 'registry_') "
        "AND pronamespace = quote_ident(current_schema())::regnamespace"
    )
    for (routine,) in routines.fetchall():
        database.raw.execute(f"DROP ROUTINE {routine} CASCADE")


def create_guards(database: Database) -> None:
    (schema,) = database.raw.execute("SELECT quote_ident(current_schema())").fetchone()
    # Temporary tables come last, or a client could stand one in for a table that a guard reads.
    settings = f"LANGUAGE plpgsql SET search_path = {schema}, pg_temp SET jit = off"
    statements = []
    for number, (table, event, body) in enumerate(_triggers()):
        name = f"registry_{table}_{number:02}"
        kind = "CONSTRAINT TRIGGER" if "DEFERRED" in event else "TRIGGER"
        statements += [
            f"CREATE FUNCTION {name}() RETURNS trigger {settings} SET enable_seqscan = off "
            f"AS $$ BEGIN {body} RETURN NEW; END $$",
            f"CREATE {kind} {name} {event.format(table)} EXECUTE FUNCTION {name}()",
        ]
    # These run with the owner's rights. No SELECT, and so no `registry sql`, can call a procedure.
    for signature, body in (
        ("registry_analyze()", _ANALYZE),
        ("registry_grant(person text, wanted text)", _grant()),
    ):
        statements += [
            f"CREATE PROCEDURE {signature} SECURITY DEFINER {settings} AS $$ {body} $$",
            f"REVOKE ALL ON PROCEDURE {signature} FROM PUBLIC",
        ]
    database.raw.execute(";\n".join(statements))


def _refuse(condition: str, message: str, *values: str) -> str:
    return f"IF {condition} THEN RAISE EXCEPTION {', '.join([repr(message), *values])}; END IF;"


def _is_new(table: str, row_id: str) -> str:
    """This transaction added the row. Transaction ids repeat in the end, so its time counts too."""
    return (
        f'EXISTS (SELECT FROM "{table}" own WHERE own.id = {row_id} '
        f"AND own.xmin = pg_current_xact_id()::xid AND (own.stored_at = {_NOW} OR {_KEEPS_STAMPS}))"
    )


def _triggers() -> Iterator[tuple[str, str, str]]:
    """Table, event and body. A table's triggers fire in this order."""
    each_row = 'BEFORE INSERT ON "{}" FOR EACH ROW'
    added = 'AFTER INSERT ON "{}" REFERENCING NEW TABLE AS changed FOR EACH STATEMENT'
    deleted = 'AFTER DELETE ON "{}" REFERENCING OLD TABLE AS changed FOR EACH STATEMENT'
    at_commit = 'AFTER INSERT ON "{}" INITIALLY DEFERRED FOR EACH ROW'
    for name, table in metadata.tables.items():
        if "stored_by" in table.c:
            yield name, each_row, _STAMP
    for name, link in (("analysis", "version"), ("upload", "version_upload")):
        unused = f"NOT EXISTS (SELECT FROM {link} WHERE {name}_id = NEW.id)"
        yield name, at_commit, _refuse(unused, f"An {name} is stored together with its version.")
    yield "version", each_row, _NEXT_VERSION
    for name in ("version_upload", "version_parent"):
        yield name, each_row, _NEW_VERSION
        yield name, deleted, _NOT_RELEASED
    yield "version_upload", each_row, _OWN_UPLOAD
    yield "release_version", each_row, _OPEN_RELEASE
    for name in _OF_UPLOADS:
        uploads = f"SELECT FROM ({_uploads_of(name)}) AS touched (id)"
        stored = f"EXISTS ({uploads} WHERE NOT {_is_new('upload', 'touched.id')})"
        yield name, added, _refuse(stored, "Results never change once stored. Add a new version.")
        used = f"EXISTS ({uploads} JOIN version_upload ON upload_id = touched.id)"
        yield name, deleted, _refuse(used, "A version holds these results. Purge that version.")


def _uploads_of(name: str) -> str:
    """By every column through which a query could reach the changed rows."""
    scales = {"upload_id": 1, "result_id": RESULTS_PER_UPLOAD}
    if name in OWNERS:
        key, scale = OWNERS[name]
        scales[key] = scale * RESULTS_PER_UPLOAD
    return " UNION ".join(
        f"SELECT DISTINCT {key} / {scale} FROM changed"
        for key, scale in scales.items()
        if key in metadata.tables[name].c
    )


_STAMP = (
    _refuse(
        f"NEW.id NOT BETWEEN 1 AND (SELECT last_value FROM {ids.name})",
        f"Ids are drawn from {ids.name}.",
    )
    + f"IF NOT {_KEEPS_STAMPS} THEN NEW.stored_by = session_user; NEW.stored_at = {_NOW}; END IF;"
)
_NEXT_VERSION = _refuse(
    f"NOT {IS_ADMIN} AND NOT EXISTS "
    "(SELECT FROM analysis WHERE id = NEW.analysis_id AND stored_by = session_user)",
    "% Only its submitter or an admin may change it.",
    "(SELECT name || ' was submitted by ' || stored_by || '.' FROM analysis "
    "WHERE id = NEW.analysis_id)",
) + _refuse(
    "EXISTS (SELECT FROM version WHERE analysis_id = NEW.analysis_id "
    "AND (id >= NEW.id OR number >= NEW.number))",
    "A new version must come after the stored ones.",
)
_NEW_VERSION = _refuse(
    f"NOT {_is_new('version', 'NEW.version_id')}", "A version never changes once stored."
)
_OWN_UPLOAD = _refuse(
    f"NOT {_is_new('upload', 'NEW.upload_id')} AND NOT EXISTS (SELECT FROM version own "
    "JOIN version earlier USING (analysis_id) JOIN version_upload ON version_id = earlier.id "
    "WHERE own.id = NEW.version_id AND upload_id = NEW.upload_id)",
    "A version can hold only new results and those of its own analysis.",
)
_NOT_RELEASED = _refuse(
    "EXISTS (SELECT FROM changed JOIN release_version USING (version_id))",
    "Nothing is ever deleted from a release.",
)
_OPEN_RELEASE = _refuse(f"NOT {_is_new('release', 'NEW.release_id')}", "A release never changes.")

# Only a table's owner may ANALYZE it. Doing so as it grows by a fifth keeps small imports quick.
_ANALYZE = f"""
DECLARE grown regclass;
BEGIN
    SET LOCAL default_statistics_target = 30;
    FOR grown IN SELECT oid FROM pg_class
        WHERE oid = ANY ('{{{",".join(metadata.tables)}}}'::regclass[])
        AND pg_stat_get_xact_tuples_inserted(oid) > 0
        AND (relpages < 5
            OR pg_relation_size(oid) > 1.2 * relpages * current_setting('block_size')::int)
    LOOP
        EXECUTE format('ANALYZE (SKIP_LOCKED) %s', grown);
    END LOOP;
END"""


def _grant() -> str:
    def listed(*names: str) -> str:
        return ", ".join(f'"{name}"' for name in names)

    def run(*statements: str) -> str:
        return " ".join(f"EXECUTE format('{statement} %I', person);" for statement in statements)

    everything = listed(*metadata.tables, *VIEWS, "alembic_version", ids.name)
    submitted = listed(*(name for name in metadata.tables if name not in _ADDED_BY_ADMINS))
    owner = "(SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = 'analysis'::regclass)"
    steps = [
        _refuse(
            "NOT EXISTS (SELECT FROM pg_roles WHERE rolname::text = person)",
            "The server has no user %. Make one with `createuser --pwprompt`.",
            "person",
        ),
        _refuse(f"person = {owner}", "% owns the registry, and is always an admin.", "person"),
        run(f"REVOKE ALL ON {everything} FROM"),
        run("REVOKE ALL ON PROCEDURE registry_analyze, registry_grant FROM"),
        "IF wanted IN ('reader', 'submitter', 'admin') THEN",
        "EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), person);",
        "EXECUTE format('GRANT USAGE ON SCHEMA %I TO %I', current_schema(), person);",
        run(f"GRANT SELECT ON {everything} TO"),
        "END IF; IF wanted IN ('submitter', 'admin') THEN",
        run(f"GRANT INSERT ON {submitted} TO", f"GRANT USAGE ON SEQUENCE {ids.name} TO"),
        run("GRANT EXECUTE ON PROCEDURE registry_analyze TO"),
        "END IF; IF wanted = 'admin' THEN",
        run(f"GRANT INSERT ON {listed(*_ADDED_BY_ADMINS)} TO", f"GRANT DELETE ON {submitted} TO"),
        run("GRANT EXECUTE ON PROCEDURE registry_grant TO"),
        "END IF;",
    ]
    return "\n".join(["BEGIN", *steps, "END"])
