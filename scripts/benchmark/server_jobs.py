"""PostgreSQL: the import against a bare COPY, and lookups as the registry grows."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from registry import Registry
from scripts.benchmark.harness import Bench, Cost, python, timed, within
from scripts.local_postgres import Server, free_port
from scripts.simulate import Shape

_BARE_COPY = """
import psycopg, sys
with psycopg.connect(sys.argv[2]) as db, open(sys.argv[1], "rb") as file:
    db.execute("CREATE TABLE bare (locus text, variant text, pip float8)")
    db.execute("CREATE INDEX ON bare (locus); CREATE INDEX ON bare (variant)")
    with db.cursor().copy("COPY bare FROM STDIN (HEADER)") as copy:
        while block := file.read(2**20):
            copy.write(block)
"""


@contextmanager
def local_server() -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), free_port())
        server.start("shared_buffers=1GB", "max_wal_size=8GB")
        try:
            yield server
        finally:
            server.stop("immediate")


def postgresql(bench: Bench) -> None:
    shape = Shape(bench.sized(1000), 2000)
    with local_server() as server:
        registry, locus = Registry(server.url()), f"locus{shape.loci // 2:06}"
        ours = bench.store_simulated(server.url(), shape, 0)
        within(
            "import 2M rows into PostgreSQL",
            ours,
            "bare COPY",
            python(_BARE_COPY, bench.table(shape), server.url()),
            3,
        )
        lead = registry.sets("a0", locus=locus).lead[0]

        def lookups() -> dict[str, Cost]:
            return {
                "a locus": timed(lambda: registry.pips("a0", locus=locus), 20)[0],
                "a variant": timed(lambda: registry.variant(lead), 20)[0],
            }

        small = lookups()
        bench.store_simulated(server.url(), Shape(shape.loci * 9, 2000), 1)
        for name, large in lookups().items():
            within(f"{name} among 20M rows on PostgreSQL", large, "among 2M", small[name], 1.5)
