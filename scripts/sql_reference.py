"""Write the tables of views, columns and flags in the docs: python -m scripts.sql_reference"""

import re
from collections.abc import Iterator
from pathlib import Path

from registry.model.catalogue import meanings
from registry.model.flags import FLAG_MEANINGS
from registry.store.views import VIEWS

DOCS = Path(__file__).parent.parent / "docs"
_PLACE = ["ancestry", "trait", "locus"]
# What a row of each view is, and the tables that say what its columns mean.
_ROWS = {
    "analyses": ("analysis", []),
    "source_files": ("imported file", []),
    "loci": ("result", ["result"]),
    "priors": ("result with a known prior", []),
    "pips": ("variant of a result", ["candidate"]),
    "aliases": ("rsID with coordinates", []),
    "signals": ("signal, discarded ones too", ["signal"]),
    "signal_probabilities": ("variant of a signal", ["signal_probability"]),
    "credible_sets": ("usable default set at 0.95", ["stored_set"]),
    "credible_set_members": ("member of those", ["set_member"]),
    "ranked_members": ("member of a signal's 0.99 set", ["set_member"]),
    "reported_sets": ("set that a tool wrote", ["stored_set"]),
    "configurations": ("configuration", ["configuration"]),
    "ancestry_variants": ("variant in one ancestry of a joint fit", ["ancestry_variant"]),
    "ancestry_signals": ("signal in one ancestry of a joint fit", ["ancestry_signal"]),
    "annotations": ("annotation", ["annotation"]),
    "variant_annotations": (
        "variant of a result, for each annotation",
        ["annotation_entry"],
    ),
    "releases": ("version in a release", []),
}


def _further_columns() -> Iterator[tuple[str, bool, list[str]]]:
    """Each view, whether its rows have a locus, and the columns after those that views share."""
    for view, define in VIEWS.items():
        if not view.startswith("all_"):
            names = [name for name in define().selected_columns.keys() if name != "analysis"]  # noqa: SIM118
            placed = names[: len(_PLACE)] == _PLACE
            yield view, placed, names[len(_PLACE) * placed :]


def _views() -> Iterator[str]:
    for view, placed, names in _further_columns():
        yield f"| `{view}`{' *' * placed} | {_ROWS[view][0]} | `{' '.join(names)}` |"


def _columns() -> Iterator[str]:
    senses = {name: {meanings()[name]: [""]} for name in ("analysis", *_PLACE)}
    for view, _, names in _further_columns():
        known = meanings(*_ROWS[view][1])
        for name in names:
            senses.setdefault(name, {}).setdefault(known[name], []).append(f"`{view}`")
    for name, own in sorted(senses.items()):
        for meaning, views in own.items():
            where = f"In {', '.join(views)}: " if len(own) > 1 else ""
            yield f"| `{name}` | {where}{meaning} |"


def _flags() -> Iterator[str]:
    return (f"| `{flag}` | {meaning} |" for flag, meaning in FLAG_MEANINGS.items())


def renewed(page: str) -> str:
    """The page with new rows under each table heading that is known here."""
    for heading, rows in (("View", _views), ("Column", _columns), ("Flag", _flags)):
        if table := re.search(rf"(?m)^\| {heading} \|.*\n\|-.*\n((\|.*\n)*)", page):
            page = page[: table.start(1)] + "\n".join(rows()) + "\n" + page[table.end(1) :]
    return page


PAGES = (DOCS / "sql.md", DOCS / "concepts.md")

if __name__ == "__main__":
    for path in PAGES:
        path.write_text(renewed(path.read_text(encoding="utf-8")), encoding="utf-8")
