"""An option that has no effect is refused, since the user believes that it has one."""

from collections.abc import Collection
from typing import Any

from registry.ingest.options import ImportOptions
from registry.phrases import option
from registry.readers.remedies import RemediableError

# The options that act on some files only, and why one may not have.
_CAUSES = {
    "locus": "the files name their own loci",
    "object": "no file is an R file with several objects to choose from",
    "sheet": "no file is a workbook",
    "level": "the files report no sets, or not one column of sets for each level",
    "skip_missing": "no file is read as a table of PIPs",
    "variants": "it neither names numbered variants nor has coordinates for any of the IDs",
    "fill_down": "no file is read as a table",
    "regions": "no file is read as a table",
    "sumstats": "none of the variants is in it, so check its build and its IDs",
    "chain": "no variant has coordinates to lift",
    "configuration_prior": "the files list no configurations",
}


def given_options(options: ImportOptions) -> set[str]:
    """Those that might go unused, spelt as `ReadOptions.used` does."""
    values = {name: getattr(options, name) for name in _CAUSES}
    given = {name for name, value in values.items() if value is not None and value is not False}
    return given | {f"columns.{role}" for role in options.reading().columns}


def refusal_of(unused: Collection[str], options: ImportOptions) -> RemediableError:
    problems: list[str] = []
    remedy: dict[str, Any] = {}
    for name in sorted(unused):
        if name in _CAUSES:
            problems.append(f"{option(name)} has no effect: {_CAUSES[name]}.")
            remedy[name] = False if name == "skip_missing" else None
        else:
            role = name.removeprefix("columns.")
            problems.append(
                f"{option('columns', {role: options.reading().columns[role]})} has no effect: the "
                "files are in a tool's own format, whose reader does not take it. Leave it out, or "
                f"read them as general tables with {option('from_format', 'table')}."
            )
    # Without its list of variants, its summary statistics or its column, it is another import.
    is_harmless = set(unused) <= _CAUSES.keys() - {"sumstats", "variants"}
    return RemediableError("\n- ".join(problems), [remedy] if is_harmless else [])
