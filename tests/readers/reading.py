"""Reading files as the importer does, without storing them."""

import csv
import gzip

from registry.model.records import Labels
from registry.readers.contract import ReadOptions
from registry.readers.discovery import find_runs
from registry.readers.files.source import Source
from tests.shared_data import data_path


def read_all(*paths, ancestry=None, model=None, variants=None, **options):
    labels = Labels(ancestry=ancestry, model=model)
    options = ReadOptions(labels, variants=variants and Source(variants), **options)
    sources = [path if isinstance(path, Source) else Source(path) for path in paths]
    runs = find_runs(sources, None, options.columns)
    return [batch for chosen, run in runs for batch in chosen.read(run, options)]


def read_one(*paths, **options):
    (batch,) = read_all(*paths, **options)
    return batch


def written(folder, content, name="table.tsv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def rows(table, *names):
    return list(zip(*(table[name].to_pylist() for name in names), strict=True))


def expected(name):
    path = data_path(f"study/expected/{name}")
    with (gzip.open if name.endswith(".gz") else open)(path, "rt") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def reported_sets(batch):
    ids, numbers = batch.variants["id"].to_pylist(), batch.reported_sets["number"].to_pylist()
    sets = {number: set() for number in numbers}
    for row, variant in rows(batch.reported_members, "set", "variant"):
        sets[numbers[row]].add(ids[variant])
    return sets
