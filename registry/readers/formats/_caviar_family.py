"""The `_post` and `_set` files that CAVIAR, MsCAVIAR and PIPSORT share."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import factorise, integers
from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.columns.effects import Tables, locus_wide, reported_sets
from registry.readers.contract import ReadOptions, Run
from registry.readers.files.companions import companion, companions
from registry.readers.files.source import Source
from registry.readers.files.tabular import Table, find_table, number, text
from registry.readers.naming import locus_name, run_stem
from registry.thresholds import SUM_TOLERANCE

SUFFIXES = r"_(post|set|hist|log)(\.txt)?"
SHARE, PIP = "Prob_in_pCausalSet", "Causal_Post._Prob."
PIPSORT_STUDY = re.compile(r"(.*)_study(\d+)")


def role(source: Source) -> str:
    """post, set, hist or log, by the file's name; a file of another name is taken as post."""
    found = re.search(f"{SUFFIXES}$", run_stem(source.path, ""))
    return found[1] if found else "post"


def post_of(source: Source) -> Source | None:
    """Lists of IDs and of numbers say nothing of their writer, so their `_post` file speaks."""
    if role(source) == "post":
        return source
    stem = run_stem(source.path, SUFFIXES)
    return companion(source.path.parent, f"{stem}_post", f"{stem}_post.txt")


def two_column_table(post: Source | None) -> Table | None:
    table = find_table(post, "SNP_ID", SHARE) if post else None
    return table if table and not table.has(PIP) else None


def named_as_pipsort(source: Source) -> bool:
    return bool(PIPSORT_STUDY.fullmatch(run_stem(source.path, SUFFIXES)))


def read_shares(table: Table) -> pa.Table:
    return table.read(id=text("SNP_ID"), share=number(SHARE))


def share_total(table: Table) -> float:
    return float(pc.sum(read_shares(table)["share"]).as_py())


def check_whole(post: Source, rows: pa.Table) -> None:
    total = pc.sum(rows["share"]).as_py()
    if abs(total - 1) > SUM_TOLERANCE:
        raise bad_input(
            post.path,
            None,
            f"{SHARE} sums to {total:.4g}; expected 1. Is the file cut off, or from PIPSORT?",
        )


def runs(source: Source) -> Sequence[Run]:
    endings = ["_post", "_set", "_hist", "_log"]
    suffixes = [ending + extension for ending in endings for extension in ("", ".txt")]
    return [tuple(companions(source, run_stem(source.path, SUFFIXES), suffixes))]


def file_of(run: Sequence[Source], wanted: str) -> Source | None:
    return next((file for file in run if role(file) == wanted), None)


def set_alone(run: Run, table: Table, method: str, options: ReadOptions) -> Batch:
    """For files with only each PIP's share of their sum, from which no PIP can be recovered."""
    post, listing = run[0], file_of(run, "set")
    rows = read_shares(table)
    # A run that is repeated appends to its files.
    rows = rows.take(factorise(rows["id"], rows["share"])[1])
    check_whole(post, rows)
    if listing is None:
        raise bad_input(
            post.path,
            None,
            "its values are not PIPs, so the set is all there is to store. "
            "Put the run's _set file beside this one.",
        )
    return Batch.of(
        labels=Labels(method=method, model="multi"),
        notes=[
            f"{post}: its values are scaled to sum to 1 and are not PIPs. Only the set is stored."
        ],
        results={
            "locus": locus_name(post.path, SUFFIXES, options),
            "file": str(post),
            "signal_file": str(listing),
            "status": "ok",
            "members_only": False,
        },
        variants=rows.select(["id", "line"]),
        **listed_set(listing, rows, rows["share"]),
    )


def listed_set(
    listing: Source | None, rows: pa.Table, probability: pa.Array, may_be_empty: bool = False
) -> Tables:
    """The one set of the locus. Its level is an option of the tool that no file records."""
    if listing is None:
        return {}
    listed = {line: id_ for line, cell in enumerate(listing.lines(), 1) if (id_ := cell.strip())}
    if not listed:
        if may_be_empty:
            return {}
        raise bad_input(listing.path, None, "the file is empty. Did the run fail? Run it again.")
    members = pa.table({"id": list(listed.values()), "line": list(listed)})
    variant = integers(pc.index_in(members["id"], rows["id"].combine_chunks()))
    if (variant < 0).any():
        line = list(listed)[int(np.argmin(variant))]
        raise bad_input(
            listing.path,
            line,
            f"{listed[line]} is not in the run's _post file. "
            "Is one of them cut off, or from another run?",
        )
    numbers = np.ones(len(members), np.int64)
    return locus_wide(
        reported_sets(
            members, numbers, None, variant=variant, probability=probability.take(variant)
        )
    )
