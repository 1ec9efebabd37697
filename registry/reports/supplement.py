"""The workbook of supplementary tables, with the rows that the page leaves out."""

import tomllib
from importlib.resources import files
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import with_columns
from registry.output.workbook import write_workbook
from registry.queries.genes import with_genes
from registry.readers.side_files.genes import Genes
from registry.reports import narrative
from registry.reports.evidence import Evidence
from registry.reports.tables.overview import analysis_rows


def write_supplement(evidence: Evidence, genes: Genes | None, stream: IO[bytes]) -> None:
    glossary = tomllib.loads((files(__package__) / "templates/columns.toml").read_text("utf-8"))
    sheets, about, explained = {}, _about(evidence), []
    for name, table in _tables(evidence).items():
        if genes and name in ("Sets", "Shifts"):
            table = with_genes(evidence.scope, table, genes)
        meanings = glossary[name]["columns"]
        meanings = {c: meanings[c] for c in meanings if c in table.column_names}
        sheets[name] = table.select(list(meanings))
        about.append((f"Sheet “{name}”", glossary[name]["rows"]))
        explained += [{"sheet": name, "column": c, "meaning": text} for c, text in meanings.items()]
    front = {
        "About": pa.table(list(map(list, zip(*about, strict=True))), ["item", "text"]),
        "Columns": pa.Table.from_pylist(explained),
    }
    write_workbook(front | sheets, stream, wrapped=list(front))


def _about(evidence: Evidence) -> list[tuple[str, str]]:
    return [
        ("Title", narrative.title(evidence)),
        ("Scope", "; ".join(narrative.context(evidence))),
        *(("Finding", sentence) for sentence in narrative.findings(evidence)),
        ("Methods", narrative.methods(evidence)),
        ("Software", narrative.software()),
        ("Command", narrative.command(evidence, ".xlsx")),
    ]


def _tables(evidence: Evidence) -> dict[str, pa.Table]:
    rows, members = evidence.sets.rows, evidence.sets.members
    results = evidence.results.select(["analysis", "locus", "trait"]).take(rows["result"])
    sets = with_columns(rows, **{name: results[name] for name in results.column_names})
    heads = sets.take(members["set"])
    carried = ("analysis", "locus", "trait", "label", "signal", "target", "shared_with")
    comparisons = evidence.comparisons
    parts = {
        "Analyses": [pa.Table.from_pylist(analysis_rows(evidence))],
        "Loci": [evidence.results.filter(evidence.place >= 0)],
        "Sets": [sets],
        "Members": [with_columns(members, **{name: heads[name] for name in carried})],
        "Compare": [
            with_columns(
                one.sets.rows.drop_columns(["shared", "only_a", "only_b"]),
                label=evidence.sets.compared_labels(one.analyses, one.sets.pairs),
                n_shared=pc.list_value_length(one.sets.rows["shared"]),
            )
            for one in comparisons
            if one.sets
        ],
        "Shifts": [one.shifts.rows for one in comparisons if one.shifts],
        "PIP classes": [one.bins for one in comparisons],
        "Counts": [evidence.counts],
        "Configurations": [evidence.configurations],
        "Sources": [evidence.sources],
    }
    filled = {name: [table for table in own if table is not None] for name, own in parts.items()}
    return {
        name: pa.concat_tables(own, promote_options="permissive")
        for name, own in filled.items()
        if own
    }
