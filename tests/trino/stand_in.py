"""A server on loopback that speaks Trino's protocol, and has DuckDB run the SQL on an export."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import duckdb

from registry.store.engines.trino_sql import trino_sql
from registry.store.schema import REVISION, metadata
from registry.store.views import VIEWS

# Functions that mean on Trino what they mean on DuckDB. The cluster's tests look them up there.
FUNCTIONS = {
    *("abs", "array_agg", "array_join", "avg", "count", "exp", "floor", "greatest", "least"),
    *("length", "ln", "lower", "max", "min", "replace", "row_number", "split", "sqrt", "substr"),
    *("power", "split_part", "strpos", "sum", "array_sort", "bool_or"),
}
_TYPES = {"HUGEINT": "bigint"}


@contextmanager
def serving(respond):
    """`respond` turns a statement into an HTTP status and a body. Gives a URL for --db."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = respond(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield f"trino://127.0.0.1:{server.server_port}/hive/registry"
        finally:
            server.shutdown()
            thread.join()


def reply(**fields):
    return 200, json.dumps({"id": "1", "infoUri": "", "stats": {}, **fields}, default=str)


def failure(name, message):
    return reply(error={"errorName": name, "errorType": "USER_ERROR", "message": message})


class StandIn:
    def __init__(self, folder, revision=REVISION):
        self.statements, self._duckdb = [], duckdb.connect()
        run = self._duckdb.execute
        run("SET integer_division = true")
        run("CREATE MACRO array_join(parts, glue) AS array_to_string(parts, glue)")
        for name in metadata.tables:
            files = f"read_parquet('{folder}/{name}/*', filename = '$path')"
            run(f'CREATE TABLE "{name}" AS SELECT * FROM {files}')
        for name, define in VIEWS.items():
            run(f'CREATE VIEW "{name}" AS {trino_sql(define())}')
        run(f"CREATE VIEW alembic_version AS SELECT '{revision}' version_num, '{folder}' folder")

    def __call__(self, sql):
        self.statements.append(sql)
        try:
            found = self._duckdb.execute(sql)
        except duckdb.Error as error:
            return failure("SYNTAX_ERROR", str(error))
        columns = []
        for name, own_type, *_ in found.description:
            kind = _TYPES.get(str(own_type), str(own_type).lower())
            signature = {"rawType": kind, "arguments": [{"value": 3}]}
            columns.append({"name": name, "type": kind, "typeSignature": signature})
        return reply(columns=columns, data=found.fetchall())
