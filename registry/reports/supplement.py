"""The workbook of supplementary tables, with the rows that the page leaves out."""

import tomllib
from importlib.resources import files
from typing import IO

import pyarrow as pa

from registry.model.catalogue import meanings
from registry.model.member_columns import member_meanings
from registry.output.workbook import write_workbook
from registry.reports import methods, narrative
from registry.reports.data import ReportData


def write_supplement(data: ReportData, stream: IO[bytes]) -> None:
    layout = tomllib.loads((files(__package__) / "templates/sheets.toml").read_text("utf-8"))
    tables = {
        "Analyses": data.analyses,
        "Loci": data.results,
        "Signals": data.signals,
        "Sets": data.sets,
        "Members": data.members.rename_columns({"pip_tool": "pip"}),
        "Compare": data.compare,
        "Shifts": data.shifts,
        "PIP classes": data.pip_bins,
        "Counts": data.counts,
        "Configurations": data.configurations,
        "Enrichment": data.annotations.enrichment if data.annotations else None,
        "Sources": data.sources,
    }
    if judged := data.calibration:
        tables |= {
            "Set calibration": judged.sets,
            "PIP calibration": judged.pips,
            "Discoveries": judged.discoveries,
        }
    sheets, about, explained = {}, _about(data), []
    for name, table in tables.items():
        if table is None:
            continue
        sheet = layout[name]
        meaning = meanings(*sheet.get("like", [])) | layout["meanings"] | sheet.get("meanings", {})
        columns = [column for column in sheet["columns"].split() if column in table.column_names]
        if name == "Members":
            values = member_meanings(table.column_names)
            columns, meaning = [*dict.fromkeys([*columns, *values])], meaning | values
        sheets[name] = table.select(columns)
        for column, values in _annotations(data, name, table).items():
            sheets[name] = sheets[name].append_column(column, values)
            columns, meaning = [*columns, column], {column: sheet["annotations"]} | meaning
        about.append({"item": f"Sheet “{name}”", "text": sheet["rows"]})
        explained += [{"sheet": name, "column": c, "meaning": meaning[c]} for c in columns]
    front = {"About": pa.Table.from_pylist(about), "Columns": pa.Table.from_pylist(explained)}
    write_workbook(front | sheets, stream, wrapped=list(front))


def _annotations(data: ReportData, sheet: str, rows: pa.Table) -> dict[str, pa.Array]:
    if not data.annotations or sheet not in ("Sets", "Members", "Shifts"):
        return {}
    if sheet == "Sets":
        return data.annotations.of_sets
    return data.annotations.columns_for(rows["variant"])


def _about(data: ReportData) -> list[dict[str, str]]:
    items = [
        ("Title", narrative.title(data)),
        ("Scope", "; ".join(narrative.context(data))),
        *(("Finding", sentence) for sentence in narrative.findings(data)),
        *(("Caution", sentence) for sentence in narrative.cautions(data)),
        ("Methods", methods.methods(data)),
        ("Software", methods.software()),
        ("Command", methods.repeating_command(data, ".xlsx")),
    ]
    return [{"item": item, "text": text} for item, text in items]
