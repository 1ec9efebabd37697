"""Our own tables of PIPs, per-signal probabilities or configurations, and any other by --column."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import pyarrow as pa

from registry.arrays import factorise, split_by
from registry.errors import bad_input, suggestion
from registry.model.records import Batch
from registry.readers.columns.roles import (
    USUAL_NAMES,
    VALUE_ROLES,
    assign_roles,
    checked_columns,
    has_role,
    names_variants,
    plain,
)
from registry.readers.columns.variant_columns import identity_columns
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.pieces import whole_results
from registry.readers.files.source import Source
from registry.readers.files.tabular import NO_ROWS, Column, Table, find_table_where, number, text
from registry.readers.formats.table.records import table_batch

_GROUPS = ("analysis", "locus", "trait", "signal", "configuration")
_KIND_ROLES = ("signal", "configuration", "pip")
_NUMBERS = (*VALUE_ROLES, "z", "beta", "se", "frequency", "weight")


def _fits(names: frozenset[str]) -> bool:
    named = names_variants(names) or has_role(names, "configuration")
    return named and has_role(names, *VALUE_ROLES)


def find_general_table(source: Source, columns: Mapping[str, str]) -> Table | None:
    """The table that has the usual names or, given `--column`, one of the headers it names."""
    headers = checked_columns(columns).values()
    wanted = {plain(name) for header in headers for name in (header, *header.split(","))} - {""}
    return find_table_where(
        source, lambda names: _fits(names) or not wanted.isdisjoint(map(plain, names))
    )


def _read(run: Run, options: ReadOptions) -> Iterator[Batch]:
    source = run[0]
    table = find_general_table(source, options.columns) or find_table_where(
        source, lambda names: names_variants(names) or has_role(names, *VALUE_ROLES)
    )
    if table is None:
        raise bad_input(
            source.path,
            1,
            "found no header with the columns variant and pip. Name yours with "
            "--column variant=SNP --column pip=PP.",
        )
    chosen = checked_columns(options.columns)
    lists = {role: _headers(table, role, header) for role, header in chosen.items() if header}
    roles = assign_roles(
        table,
        [
            r
            for r in USUAL_NAMES
            if r != "probability" or has_role([*table.headers, *chosen], "signal", "configuration")
        ],
        chosen,
    )
    value = _value_role(table, roles.headers, chosen)
    headers = {role: lists.get(role, [header]) for role, header in roles.headers.items()}
    width = len(headers[value])
    if width > 1:
        # Nothing shows which analysis a lone column of sets or Bayes factors belongs to.
        for role in {"set", *VALUE_ROLES} - chosen.keys():
            headers.pop(role, None)
    for role, names in headers.items():
        if len(names) not in (1, width) or (role in _GROUPS and len(names) > 1):
            raise table.refusal(
                f"--column {role} names {len(names)} columns, but {value} names {width}. "
                "Give one column, or one for each analysis."
            )
    for index, header in enumerate(headers[value]):
        own = {role: names[index % len(names)] for role, names in headers.items()}
        # In a wide table, and among Bayes factors, a gap is a variant that was not analysed.
        gaps = width > 1 or (value.endswith("_bf") and "configuration" not in own)
        batches = _batches(table, _columns(own, None if gaps else value), value, options)
        for done, batch in enumerate(batches):
            name = ".".join(filter(None, (batch.part, header if width > 1 else None)))
            notes = [] if index or done else source.doubts()
            yield replace(batch, part=name or None, notes=(*notes, *batch.notes))


def _batches(
    table: Table, columns: dict[str, Column], value: str, options: ReadOptions
) -> Iterator[Batch]:
    """Whole results at a time. Rows with no `value` are left out."""
    header, notes = columns[value].header, []
    set_labels: dict[str | None, set[str | None]] = defaultdict(set)

    def filled_blocks() -> Iterator[pa.Table]:
        count = empty = 0
        for rows in table.blocks(columns):
            count, empty = count + len(rows), empty + rows[value].null_count
            rows = rows.filter(rows[value].is_valid()) if rows[value].null_count else rows
            if "set" in columns:
                labels = rows.select({"analysis", "set"} & columns.keys())
                for row in labels.take(factorise(*labels.columns)[1]).to_pylist():
                    set_labels[row.get("analysis")].add(row["set"])
            yield rows
        if empty == count:
            problem = f"the column {header} is empty. Leave it out." if count else NO_ROWS
            raise table.refusal(problem)
        if empty:
            notes.append(f"{table.source}: {empty:,} rows have no {header} and are left out.")

    keys = [name for name in ("analysis", "locus", "trait") if name in columns]
    pieces: Iterable[pa.Table] = (
        (piece.rows for piece in whole_results(table.source, filled_blocks(), keys))
        if keys
        else [pa.concat_tables(filled_blocks())]
    )
    for piece in pieces:
        for analysis, rows in _analyses(piece):
            batch = table_batch(rows, set_labels[analysis], table.source.path, options)
            yield replace(batch, part=analysis, notes=tuple(notes))
            notes.clear()


def _headers(table: Table, role: str, given: str) -> list[str]:
    written = {plain(header): header for header in table.headers}
    found = []
    for name in [given] if table.has(given) else [name.strip() for name in given.split(",")]:
        if plain(name) not in written:
            raise table.refusal(
                f"there is no column {name} for --column {role}.{suggestion(name, table.headers)} "
                f"The columns are {', '.join(table.headers)}."
            )
        found.append(name if name in table.headers else written[plain(name)])
    return found


def _value_role(table: Table, headers: dict[str, str], chosen: Mapping[str, str]) -> str:
    """The role that every row must fill. Roles that the user's choice overrules are removed."""
    if chosen.get("probability") and not headers.keys() & {"signal", "configuration"}:
        raise table.refusal(
            "a probability belongs to a signal or a configuration. Name that column too, "
            f"or give --column pip={headers['probability']}."
        )
    if "signal" in headers and "probability" not in headers:
        raise table.refusal(
            f"there is a column {headers['signal']} but no per-signal probability. Name it with "
            f"--column probability=HEADER or, for PIPs with set numbers, give "
            f"--column set={headers['signal']}."
        )
    if "configuration" in headers:
        allowed = ["probability", "log10_bf", "log_bf"]
    elif not (headers.keys() & {"variant", "rsid"} or headers.keys() >= {"chrom", "pos"}):
        raise table.refusal(
            "no column names the variants. Choose one with --column variant=HEADER; "
            f"the columns are {', '.join(table.headers)}."
        )
    else:
        allowed = ["probability"] if "signal" in headers else ["pip", "log_bf", "log10_bf"]
    for role in allowed:
        if role in headers:
            if role == "log_bf" and role not in chosen and chosen.get("log10_bf"):
                del headers[role]
                continue
            return role
    raise table.refusal(
        f"no column holds the {allowed[0]}. Choose one with --column {allowed[0]}=HEADER; "
        f"the columns are {', '.join(table.headers)}."
    )


def _columns(headers: Mapping[str, str], required: str | None) -> dict[str, Column]:
    columns = identity_columns(headers)
    for role, header in headers.items():
        if role in _NUMBERS:
            columns[role] = number(header, required=role == required)
        elif role in (*_GROUPS, "set"):
            columns[role] = text(header, required=role != "set")
    return columns


def _analyses(rows: pa.Table) -> Iterator[tuple[str | None, pa.Table]]:
    if "analysis" not in rows.column_names:
        yield None, rows
        return
    codes, first = factorise(rows["analysis"])
    names = rows["analysis"].take(first).to_pylist()
    for code, own in split_by(rows.drop_columns("analysis"), codes):
        yield names[code], own


def table_kind(source: Source, columns: Mapping[str, str]) -> tuple[bool, ...]:
    """Tables of one kind cannot describe one locus together."""
    table = find_general_table(source, columns)
    return tuple(has_role(table.headers if table else (), role) for role in _KIND_ROLES)


FORMAT = Format(
    "table", lambda source: find_general_table(source, {}) is not None, _read, generic=True
)
