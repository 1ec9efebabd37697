"""Reading the tools' files, and tiny ones of our own, into plain rows."""

from registry.model.records import concatenate
from registry.readers.contract import ReadOptions
from registry.readers.discovery import find_runs
from registry.readers.files.source import Source
from tests.shared_data import data_path


def sample(relative):
    return data_path(f"samples/{relative}")


def simulated(relative):
    return data_path(f"tools/{relative}")


def write(path, text):
    """Columns are given with spaces and written with tabs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(line.split()) + "\n" for line in text.strip().splitlines()))
    return path


def parts(path, format_name=None, **options):
    by_part = {}
    for chosen, run in find_runs([Source(path)], format_name):
        for batch in chosen.read(run, ReadOptions(**options)):
            by_part.setdefault(batch.part, []).append(batch)
    return {part: concatenate(batches) for part, batches in by_part.items()}


def read(path, format_name=None, **options):
    (batch,) = parts(path, format_name, **options).values()
    return batch


def result(batch):
    (row,) = batch.results.to_pylist()
    return row


def pips(batch):
    return {v["id"]: v["pip"] for v in batch.variants.to_pylist() if v.get("pip") is not None}


def top(values):
    return max(values.items(), key=lambda item: item[1])


def _with_members(batch, table, members, key):
    ids, results = batch.variants["id"].to_pylist(), batch.results.to_pylist()
    rows = [
        {**row, "trait": results[row["result"]].get("trait"), "members": {}}
        for row in table.to_pylist()
    ]
    # A member may come again only under another of its rsIDs.
    names = [(row["id"], row.get("rsid")) for row in batch.variants.to_pylist()]
    listed = [(member[key], names[member["variant"]]) for member in members.to_pylist()]
    assert len(set(listed)) == len(listed)
    for member in members.to_pylist():
        held = rows[member[key]]["members"]
        value = member.get("probability")
        assert held.setdefault(ids[member["variant"]], value) == value
    return rows


def sets(batch, level="any"):
    rows = _with_members(batch, batch.reported_sets, batch.reported_members, "set")
    return [row for row in rows if level in ("any", row.get("level"))]


def signals(batch):
    return _with_members(batch, batch.signals, batch.signal_probabilities, "signal")


def sizes(batch, level="any"):
    return [len(row["members"]) for row in sets(batch, level)]


def mass(row):
    return sum(row["members"].values())
