"""Commands in processes of their own, forked from one that has loaded the code."""

import itertools
import multiprocessing
import os
import resource
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

from registry import Registry
from registry.cli import main
from registry.services import sql as services_sql
from registry.services.curation import importing
from registry.store.engines import duckdb_file
from tests.helpers import cli

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["registry.api", "registry.store.migration", "psycopg", "pytest"])
PATIENCE = 120


class Child:
    """`work` is called with a function that sends the parent a message, then `arguments`."""

    def __init__(self, work, *arguments):
        self._pipe, other_end = CONTEXT.Pipe(duplex=False)
        self.process = CONTEXT.Process(target=_run, args=(work, other_end, arguments), daemon=True)
        self.process.start()
        other_end.close()

    def message(self):
        assert self._pipe.poll(PATIENCE), "the process hangs"
        return self._pipe.recv()


def _run(work, pipe, arguments):
    pipe.send(work(pipe.send, *arguments))


def import_words(path, name, db):
    labels = ["--ancestry", "EUR", "--build", "GRCh38", "--model", "single"]
    return ["import", path, "--analysis", name, *labels, "--db", db]


def command(_, words, barrier=None):
    if barrier:
        barrier.wait(PATIENCE)
    done = cli(*words)
    return done.exit_code, done.stderr


def command_that_waits(send, words, seconds):
    os.environ["REGISTRY_WAIT"] = seconds
    return command(send, words)


def announced_import(send, words):
    """Says when the files are read and the registry is about to be opened."""
    submit = importing.submit

    def announcing(*arguments):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        send("storing")
        try:
            return submit(*arguments)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)

    importing.submit = announcing
    return command(send, words)


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def command_on_a_full_disk(send, words, size):
    with files_limited_to(size):
        return command(send, words)


def command_with_a_failing_checkpoint(send, words, size):
    duckdb_file._WRITING["checkpoint_threshold"] = "1KB"
    return command_on_a_full_disk(send, words, size)


def watch(_, db, barrier, finished):
    """Every size at which an analysis was seen, in PIPs and in sets."""
    query = (
        "select count(*) as n from pips group by analysis "
        "union all select count(*) from credible_sets group by analysis"
    )
    registry, sizes = Registry(db), set()
    barrier.wait(PATIENCE)
    while True:
        last = finished.wait(0.3)
        sizes |= {*registry.sql(query).n, *registry.analyses().variants}
        if last:
            return sizes


def export_that_is_killed(_, db, folder, step):
    """At the third time that it writes, or moves, a path."""
    original, calls = getattr(Path, step), itertools.count(1)

    def dying(*arguments):
        if next(calls) == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*arguments)

    setattr(Path, step, dying)
    Registry(db).export(folder)


def query_from_the_command_line(send, words):
    sys.argv = ["registry", *map(str, words)]
    signal.signal(signal.SIGINT, signal.default_int_handler)
    run = services_sql.run_stoppable

    def announcing(*arguments):
        send("running")
        return run(*arguments)

    services_sql.run_stoppable = announcing
    try:
        main()
    except SystemExit as ending:
        return ending.code
