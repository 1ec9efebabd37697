"""Locus names for results whose files hold none."""

import re
from pathlib import Path

from registry.readers.contract import ReadOptions

_COMPRESSION = re.compile(r"\.(gz|bgz|bz2|xz|zst)$", re.IGNORECASE)


def run_stem(path: Path, suffixes: str) -> str:
    """The file name less compression and `suffixes`, a regular expression for its end."""
    return re.sub(f"(?:{suffixes})$", "", _COMPRESSION.sub("", path.name), flags=re.IGNORECASE)


def without_ancestry(name: str, options: ReadOptions) -> str:
    for label in (options.labels.ancestry or "").split(","):
        word = re.escape(label.strip())
        if word:
            name = re.sub(rf"^{word}([._-]|$)|[._-]{word}(?=[._-]|$)", "", name, flags=re.I)
    return name


def locus_name(path: Path, suffixes: str, options: ReadOptions) -> str:
    """The locus given, else the file name less its suffixes and ancestry, else the folder's."""
    return (
        options.locus
        or without_ancestry(run_stem(path, suffixes), options)
        or path.resolve().parent.name
    )
