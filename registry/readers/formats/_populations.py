"""Names for the populations of a joint fit, which its files only number."""

from registry.errors import bad_input
from registry.phrases import option
from registry.readers.contract import ReadOptions
from registry.readers.files.source import Source


def given_ancestries(options: ReadOptions) -> list[str]:
    return [label.strip() for label in (options.labels.ancestry or "").split(",") if label.strip()]


def ancestry_labels(count: int, source: Source, options: ReadOptions, tool: str) -> list[str]:
    """The user's ancestries, which must be as many as the populations."""
    labels = given_ancestries(options)
    if labels and len(labels) != count:
        raise bad_input(
            source.path,
            None,
            f"this run has {count} population{'s' * (count > 1)}, but {option('ancestry')} names "
            f"{len(labels)}. Give one ancestry for each, in the order of {tool}'s input, with "
            "commas between them.",
        )
    return labels or [f"population {number}" for number in range(1, count + 1)]
