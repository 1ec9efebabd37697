"""PIPSORT: `_studyN_post.txt` and `_studyN_set.txt` for each study of one joint fit."""

import itertools
from collections.abc import Iterable, Sequence

from registry.errors import bad_input
from registry.model.records import Batch, Labels
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.companions import companion
from registry.readers.files.source import Source
from registry.readers.formats import _caviar_family as family
from registry.readers.naming import locus_name, run_stem
from registry.thresholds import SUM_TOLERANCE

_SUFFIXES = r"((_study\d+)?_(post|set)|_nocausal|_shared_pips)(\.txt)?"


def _recognises(source: Source) -> bool:
    table = family.two_column_table(_runs(source)[0][0])
    if table is None:
        return False
    # MsCAVIAR has the same header, but its values always sum to 1.
    return family.named_as_pipsort(table.source) or (
        abs(family.share_total(table) - 1) > SUM_TOLERANCE
    )


def _runs(source: Source) -> Sequence[Run]:
    stem = run_stem(source.path, _SUFFIXES)

    def beside(*endings: str) -> list[Source]:
        found = (companion(source.path.parent, f"{stem}_{e}.txt", f"{stem}_{e}") for e in endings)
        return [file for file in found if file]

    if source.frame is not None or stem == run_stem(source.path, ""):
        return [(source,)]
    studies = (beside(f"study{n}_post", f"study{n}_set") for n in itertools.count())
    files = [file for study in itertools.takewhile(bool, studies) for file in study]
    files += beside("nocausal", "shared_pips")
    if any(file.path == source.path for file in files):
        return [tuple(files)]
    return family.runs(source)


def _read(run: Run, options: ReadOptions) -> Iterable[Batch]:
    by_study: dict[int | None, list[Source]] = {}
    for file in run:
        study = family.PIPSORT_STUDY.fullmatch(run_stem(file.path, family.SUFFIXES))
        if study or not family.named_as_pipsort(run[0]):
            by_study.setdefault(int(study[2]) if study else None, []).append(file)
    for index, files in by_study.items():
        post, listing = files[0], family.file_of(files, "set")
        table = family.two_column_table(post)
        if table is None:
            raise bad_input(
                post.path, 1, f"expected a _post file, with the columns SNP_ID and {family.SHARE}."
            )
        rows = family.read_shares(table)
        yield Batch.of(
            labels=Labels(method="PIPSORT", model="multi"),
            part=None if index is None else f"study{index}",
            ancestry_index=index,
            results={
                "locus": locus_name(post.path, _SUFFIXES, options),
                "file": str(post),
                "signal_file": str(listing) if listing else None,
                "status": "ok",
                "pip_definition": "causal in this study, from a joint fit",
            },
            variants=rows.rename_columns({"share": "pip"}),
            # Its set is a cut-off on the PIP, which no variant need reach.
            **family.listed_set(listing, rows, rows["share"], may_be_empty=True),
        )


FORMAT = Format("pipsort", _recognises, _read, _runs)
