"""A command's `brief`: which columns its terminal table shows.

    "locus trait? size coverage | lead members"

Columns appear in this order. Those before the bar are the answer, and are never dropped. For lack
of room, those after it are dropped from the end, and then those marked with `?`. A name with `*`
is a pattern for the columns that are not named otherwise.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from registry.output.terminal import Layout

_SIDES = {"a": "analysis_a", "b": "analysis_b"}
# The usual case is left blank, so that the others stand out.
_UNREMARKABLE = {"status_a": "analysed", "status_b": "analysed", "derived": False}


def layout_of(brief: Sequence[str], present: Sequence[str]) -> Layout:
    named = {word.removesuffix("?") for word in brief}
    columns: list[str] = []
    optional: list[str] = []
    past_bar = False
    for word in brief:
        past_bar = past_bar or word == "|"
        wanted = word.removesuffix("?")
        for name in present:
            in_pattern = "*" in wanted and name not in named and fnmatchcase(name, wanted)
            if (name == wanted or in_pattern) and name not in columns:
                columns.append(name)
                if past_bar or word.endswith("?"):
                    optional.append(name)
    if "gene" in columns:
        # A name without its distance would pass for the variant's own gene.
        columns = [name for name in columns if name != "gene_distance"]
        columns.insert(columns.index("gene") + 1, "gene_distance")
        optional = [name for name in optional if name not in ("gene", "gene_distance")]
    in_sections = all(name in present and name not in columns for name in _SIDES.values())
    return Layout(
        columns,
        optional,
        sides=_SIDES if in_sections else {},
        unremarkable=_UNREMARKABLE,
        settings=["level"],
        # An analysis without its column would seem to be missing.
        in_place=[name for name in columns if name.startswith("status_")],
        unwrapped=["digest", "content_digest"],
    )
