"""CAVIAR: `_post`, with `_set` and `_hist`."""

import re
from collections.abc import Iterable

import pyarrow.compute as pc

from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import table_with
from registry.readers.files.source import Source
from registry.readers.files.tabular import Table, find_table, number, text
from registry.readers.formats import _caviar_family as family
from registry.readers.naming import locus_name, run_stem
from registry.thresholds import SUM_TOLERANCE

_HEADERLESS_ROW = re.compile(r"\S+\t[\d.]+(e[-+]?\d+)?\s*")


def _recognises(source: Source) -> bool:
    post = family.post_of(source)
    if post is None:
        return False
    if find_table(post, "SNP_ID", family.PIP):
        return True
    # The 2015 layout has no header, and an ID with a number could be anything: the name must agree.
    return run_stem(post.path, "").endswith("_post") and _is_headerless(post)


def _is_headerless(post: Source) -> bool:
    return bool(post.head and _HEADERLESS_ROW.fullmatch(post.head[0]))


def _read(run: Run, options: ReadOptions) -> Iterable[Batch]:
    post, listing = run[0], family.file_of(run, "set")
    if _is_headerless(post):
        yield family.set_alone(run, Table(post, ["SNP_ID", family.SHARE]), "CAVIAR", options)
        return
    rows = table_with(post, "SNP_ID", family.PIP).read(
        id=text("SNP_ID"), share=number(family.SHARE), pip=number(family.PIP)
    )
    family.check_whole(post, rows)
    # Early MsCAVIAR wrote these columns too, and only it adds .txt.
    is_caviar = not run_stem(post.path, "").endswith("_post.txt")
    counts = _counts(family.file_of(run, "hist")) if is_caviar else []
    mean, total = sum(k * p for k, p in enumerate(counts)), pc.sum(rows["pip"]).as_py()
    notes = []
    if counts and abs(mean - total) > SUM_TOLERANCE:
        notes.append(
            f"{post}: the PIPs sum to {total:.4g}, but the _hist file expects {mean:.4g} causal "
            "variants. Are they from one run?"
        )
    yield Batch.of(
        labels=Labels(
            method="CAVIAR" if is_caviar else None, model="single" if len(counts) == 2 else "multi"
        ),
        notes=notes,
        results={
            "locus": locus_name(post.path, family.SUFFIXES, options),
            "file": str(post),
            "signal_file": str(listing) if listing else None,
            "status": "ok",
            "pip_definition": "sum over configurations",
            "flags": "files_disagree" if notes else None,
        },
        variants=rows.select(["id", "pip", "line"]),
        **family.listed_set(listing, rows, rows["pip"]),
    )


def _counts(hist: Source | None) -> list[float]:
    """P(k causal variants), from k = 0."""
    if hist is None:
        return []
    try:
        return [float(cell) for line in hist.lines() for cell in line.split()]
    except ValueError:
        raise bad_input(hist.path, 1, "expected only probabilities. Remove the file.") from None


FORMAT = Format("caviar", _recognises, _read, family.runs, stackable=True)
