"""The ancestries that files are named after, which a label must not contradict."""

from collections.abc import Sequence

from registry.errors import bad_input
from registry.ingest.options import ImportOptions
from registry.phrases import option
from registry.readers.ancestry_names import ANCESTRIES, ancestries_in, contradicts
from registry.readers.files.source import Source
from registry.readers.remedies import RemediableError


def shown_by(source: Source) -> tuple[str, ...]:
    """By the file's name, or by a folder that is called nothing else."""
    if source.frame is not None:
        return ()
    folder = source.path.absolute().parent.name
    return ancestries_in(source.path.name) or ancestries_in(folder * (folder.upper() in ANCESTRIES))


def ancestry_of(source: Source) -> str:
    if shown := shown_by(source):
        return ",".join(shown)
    raise bad_input(
        source.path,
        None,
        f"{option('split_by_ancestry')} needs one of {', '.join(sorted(ANCESTRIES))} in its name. "
        f"Import it apart, with {option('ancestry')}.",
    )


def contradiction(
    files: Sequence[Source], options: ImportOptions, stored: str | None
) -> RemediableError | None:
    """The refusal, if these files cannot all be of the given (or else the stored) ancestry."""
    if options.split_by_ancestry:
        return None
    label = options.labels().ancestry or stored
    # A fit may be named after an LD panel of another ancestry, and SAS is a trait's code too.
    others = " ".join(filter(None, (options.ld_reference, options.trait, options.locus)))
    explained = set(ancestries_in(others)) - set((label or "").split(","))
    examples: dict[frozenset[str], Source] = {}
    for file in files:
        examples.setdefault(frozenset(shown_by(file)) - explained, file)
    examples.pop(frozenset(), None)
    if len(examples) > 1:
        names = ", ".join(file.path.name for file in examples.values())
        return RemediableError(
            f"The files are named after several ancestries ({names}), but would be stored as one "
            f"analysis. {option('split_by_ancestry')} stores an analysis for each.",
            [{"ancestry": None, "split_by_ancestry": True}],
        )
    for shown, file in examples.items():
        if contradicts(tuple(shown), label):
            named = ",".join(shown_by(file))
            return RemediableError(
                f"{file}: it is named after {named}, but would be stored as {label}. Correct "
                f"{option('ancestry')} or the name. If {named} is the LD panel or the trait, say "
                f"so with {option('ld_reference')} or {option('trait')}.",
                [] if stored else [{"ancestry": named}],
            )
    return None
