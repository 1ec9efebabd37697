"""What a deposit says of itself: a README for people, and a Frictionless data package."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from registry.model.catalogue import meanings
from registry.model.flags import FLAG_MEANINGS
from registry.model.member_columns import member_meanings
from registry.output.text_formats import markdown_lines, markdown_text
from registry.version import software_version

_ROWS = {
    "analyses": "A row for each analysis, with its labels.",
    "loci": "A row for each analysis at each of its loci and traits.",
    "sets": "A row for each credible set: at 0.95, or as the tool reported it.",
    "members": "A row for each member of each set.",
    "pips": "A row for each variant that has a PIP, in each analysis and locus.",
}
# The stored tables whose meaning of a column decides, where tables differ on one.
_LIKE = {
    "analyses": (),
    "loci": ("result",),
    "sets": ("stored_set",),
    "members": ("set_member", "stored_set"),
    "pips": ("candidate",),
}
_SET_MEANINGS = {
    "set": "The set's number in this deposit, which joins sets and members.",
    "target": "The event that coverage is the probability of. single or signal: the causal "
    "variant, or this signal's, is a member. conditional: the same, given the causal count and "
    "the other signals. any: at least one member is causal. reported: not known.",
    "flags": "What is amiss with the set. unreached: it misses its level. overstated: it does so "
    "unconditionally. low_purity: its members are weakly correlated. members_missing: the files "
    "list only some members. Summaries leave out sets with any of the first three.",
    "basis": "What p_any was computed from.",
}
_OTHER_MEANINGS = {
    "analyses": {
        "loci": "The number of its rows in loci.",
        "variants": "The number of variants that its files list.",
    },
    "loci": {
        "sets": "The number of its usable credible sets.",
        "pip_kind": "tool: pip_sum adds up the tool's own PIPs.",
        "flags": "Doubts from the import, comma-separated. The README explains each.",
    },
    "sets": _SET_MEANINGS,
    "members": _SET_MEANINGS,
}
_READING = """\
- An empty cell is not known, and is never 0. A variant that `pips` lacks was not analysed or, where
  `members_only` is true in `loci`, may only be unlisted.
- Positions count from 1, on the `build` that `analyses` gives.
- Where `effect_allele` is empty, the sign of an effect says nothing about either allele. Where
  `ref` is empty, a variant's name may give its alleles in either order.
- Tools define `pip` differently; `pip_kept` has one definition for all of them.
- TSV files are UTF-8. A cell that holds a tab, a line end or `"` is quoted as in CSV. Each Parquet
  file holds the same rows as its TSV.
- `sha256sum -c SHA256SUMS` checks the files."""


@dataclass(frozen=True)
class Written:
    file: str
    rows: int | None
    bytes: int
    sha256: str


@dataclass(frozen=True)
class Deposited:
    name: str
    schema: pa.Schema
    files: list[Written]  # the TSV, then the Parquet

    def fields(self) -> list[dict[str, str]]:
        meaning = meanings(*_LIKE[self.name]) | _OTHER_MEANINGS.get(self.name, {})
        if self.name == "members":
            meaning |= member_meanings(self.schema.names)
        return [
            {"name": field.name, "type": _type(field.type), "description": meaning[field.name]}
            for field in self.schema
        ]


def _type(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind):
        return "integer"
    if pa.types.is_floating(kind):
        return "number"
    return "boolean" if pa.types.is_boolean(kind) else "string"


def readme(release: Mapping[str, Any], tables: Sequence[Deposited]) -> str:
    digests = [(name, release[name]) for name in ("digest", "content_digest") if release[name]]
    parts = [
        f"# Fine-mapping results: {markdown_text(release['name'])}",
        markdown_text(release["description"]),
        f"This release was frozen on {release['stored_at']:%Y-%m-%d}, and written out by registry "
        f"{software_version()}. Its digests are the same in every registry that holds it.",
        "\n".join(f"- `{name}`: `{value}`. {meanings()[name]}" for name, value in digests),
        "## Reading the tables",
        _READING,
    ]
    for table in tables:
        files = " and ".join(f"`{file.file}`" for file in table.files)
        columns = pa.Table.from_pylist(table.fields()).rename_columns(["Column", "Type", "Meaning"])
        parts += [
            f"## {table.name}",
            f"{_ROWS[table.name]} {table.files[0].rows:,} rows, in {files}.",
            _markdown(columns),
        ]
    flags = pa.table({"Flag": list(FLAG_MEANINGS), "Meaning": list(FLAG_MEANINGS.values())})
    return "\n\n".join([*filter(None, parts), "## Flags of loci", _markdown(flags)]) + "\n"


def _markdown(rows: pa.Table) -> str:
    """The first column holds names, which are easier to search for without escapes."""
    lines = list(markdown_lines(rows.drop_columns(rows.column_names[0])))
    names = [rows.column_names[0], "---", *(f"`{name}`" for name in rows[0].to_pylist())]
    return "\n".join(f"| {name} {line}" for name, line in zip(names, lines, strict=True))


def data_package(release: Mapping[str, Any], tables: Sequence[Deposited]) -> str:
    package = {
        "name": re.sub(r"[^a-z0-9._-]+", "-", release["name"].lower()),
        "title": f"Fine-mapping results: {release['name']}",
        **({"description": release["description"]} if release["description"] else {}),
        "created": f"{release['stored_at']:%Y-%m-%dT%H:%M:%SZ}",
        "release": {name: release[name] for name in ("name", "digest", "content_digest")},
        "software": f"registry {software_version()}",
        "resources": list(map(_resource, tables)),
    }
    return json.dumps(package, indent=1, ensure_ascii=False) + "\n"


def _resource(table: Deposited) -> dict[str, Any]:
    """The TSV only: Frictionless's validator takes a null of Parquet's for a bad value."""
    file = table.files[0]
    return {
        "name": table.name,
        "path": file.file,
        "description": _ROWS[table.name],
        "profile": "tabular-data-resource",
        "format": "tsv",
        "mediatype": "text/tab-separated-values",
        "encoding": "utf-8",
        "dialect": {"delimiter": "\t", "lineTerminator": "\n"},
        "bytes": file.bytes,
        "hash": f"sha256:{file.sha256}",
        "schema": {"fields": table.fields(), "missingValues": [""]},
    }
