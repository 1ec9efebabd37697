"""Reading a table whose columns are understood, a few whole results at a time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import column, factorise, joined, split_by, with_columns
from registry.errors import bad_input
from registry.model.identity import canonical_chromosomes, parse_ids
from registry.model.records import Batch, Labels
from registry.phrases import option
from registry.readers.ancestry_names import ANCESTRIES
from registry.readers.columns.roles import VALUE_ROLES, plain
from registry.readers.columns.variant_columns import identity_columns, statistic_columns
from registry.readers.files.pieces import whole_results
from registry.readers.files.tabular import NO_ROWS, Column, number, text
from registry.readers.formats.table.lists import MEMBER_ROLES, one_row_per_member
from registry.readers.formats.table.meaning import RESULT_ROLES, Meaning
from registry.readers.formats.table.records import result_keys, table_batch
from registry.readers.formats.table.sets import WHOLE_LOCUS, SetColumn, SetLabels
from registry.readers.side_files.regions import read_regions, rows_within

# Among all the variants of a locus, some have a PIP far below this.
_SMALL_PIP = 0.001
# Fewer rows than this may well be a whole, if small, locus: they get a note but no flag.
_TELLING_ROWS = 20

_Part = tuple[str | None, str | None]  # its values in the columns of ancestry and analysis


@dataclass
class _Seen:
    """What only all the rows of one analysis show."""

    set_cells: dict[str, set[str | None]] = field(default_factory=lambda: defaultdict(set))
    lowest_pip: float = 1
    rows: int = 0

    @cached_property
    def set_labels(self) -> dict[str, SetLabels]:
        return {name: SetLabels(cells) for name, cells in self.set_cells.items()}


def read_rows(meaning: Meaning) -> Iterator[Batch]:
    ancestries = (meaning.options.labels.ancestry or "").split(",")
    if meaning.width == 1:
        yield from _Reader(meaning, 0).batches()
        return
    values = meaning.headers_of(meaning.value or "")
    in_order = len(ancestries) == len(values)
    if in_order:
        pairs = ", ".join(
            f"{own} as {label}" for own, label in zip(values, ancestries, strict=True)
        )
        meaning.notes.append(
            f"the ancestries are taken in order: {pairs}. If each column "
            "is a joint fit of them all, import the columns one at a time."
        )
    for index, header in enumerate(values):
        for batch in _Reader(meaning, index).batches():
            part = ".".join(filter(None, (batch.part, header)))
            yield replace(batch, part=part, ancestry_index=index if in_order else None)


class _Reader:
    """Of one of the analyses that stand side by side."""

    def __init__(self, meaning: Meaning, index: int) -> None:
        self._meaning, self._notes, self._source = meaning, meaning.notes, meaning.table.source
        self._headers = {role: names[index % len(names)] for role, names in meaning.headers.items()}
        self._value = None if meaning.has_wide_effects or meaning.has_lists else meaning.value
        # In a wide table, and among Bayes factors, a gap is a variant that was not analysed.
        by_factor = (self._value or "").endswith("_bf") and "configuration" not in self._headers
        self._has_gaps = bool(self._value) and (
            meaning.width > 1 or by_factor or meaning.options.skip_missing
        )
        sets = list(zip(meaning.headers_of("set"), meaning.levels, strict=True))
        sets = [sets[index % len(sets)]] if sets and meaning.width > 1 else sets
        self._set_headers = {f"set{n}": header for n, (header, _) in enumerate(sets)}
        self._levels = [level for _, level in sets] or [meaning.layout.level]
        self._seen: dict[_Part, _Seen] = defaultdict(_Seen)
        # The `result_keys` of the rows that were left out.
        self._incomplete: dict[_Part, set[str]] = defaultdict(set)
        self._chromosomes: set[str] = set()  # if it may be genome-wide

    def batches(self) -> Iterator[Batch]:
        meaning = self._meaning
        keys = [role for role in RESULT_ROLES if role in self._headers]
        keys += ["locus"] * bool(meaning.options.regions and "locus" not in keys)
        pieces: Iterable[pa.Table] = (
            (piece.rows for piece in whole_results(self._source, self._blocks(), keys))
            if keys
            else [pa.concat_tables(self._blocks())]
        )
        for piece in pieces:
            if len(self._chromosomes) > 1:
                piece = self._by_chromosome(piece)
            for part, rows in _parts(piece):
                batch = self._batch(rows, part)
                name, labels = self._described(part, batch.labels)
                notes = [f"{self._source}: {text}" for text in self._notes]
                self._notes.clear()
                if self._may_be_filtered(part):
                    notes.append(_filter_advice(has_sets=bool(self._seen[part].set_cells)))
                yield replace(batch, part=name, labels=labels, notes=tuple(notes))

    def _by_chromosome(self, rows: pa.Table) -> pa.Table:
        self._notes.append(
            "it has no loci, so each chromosome is stored as one. To cut it into loci, name their "
            f"column with {option('columns', {'locus': 'HEADER'})}, or give a BED file in "
            f"{option('regions')}."
        )
        loci = joined("chr", _places(rows, "chrom")["chrom"], separator="").fill_null("unplaced")
        return with_columns(rows, locus=loci)

    def _batch(self, rows: pa.Table, part: _Part) -> Batch:
        seen = self._seen[part]
        sets = [
            SetColumn(rows[name], labels, level)
            for (name, labels), level in zip(seen.set_labels.items(), self._levels, strict=False)
        ]
        flagged = self._may_be_filtered(part) and seen.rows >= _TELLING_ROWS
        described = {
            "members_only": self._members_only(part),
            "flags": "maybe_filtered" if flagged else None,
        }
        return table_batch(rows, self._meaning, sets, described, self._incomplete[part])

    def _members_only(self, part: _Part) -> bool | None:
        meaning = self._meaning
        # A count of candidates says better whether any are left out. Bayes factors need them all.
        if meaning.options.candidates or meaning.value in ("log_bf", "log10_bf"):
            return None
        if meaning.layout.members_only is not None:
            return meaning.layout.members_only
        return any(own.all_are_members for own in self._seen[part].set_labels.values()) or None

    def _may_be_filtered(self, part: _Part) -> bool:
        """Under a single-causal model, the sum of the PIPs shows whether it is."""
        options = self._meaning.options
        model = options.labels.model or self._meaning.layout.labels.model
        return (
            self._value == "pip"
            and self._seen[part].lowest_pip >= _SMALL_PIP
            and self._members_only(part) is None
            and not (options.members_only or options.candidates or model == "single")
        )

    def _described(self, part: _Part, derived: Labels) -> tuple[str | None, Labels]:
        """The end of the analysis's name, and the labels that the table proves."""
        (ancestry, analysis), meaning = part, self._meaning
        known = meaning.layout.labels
        labels = replace(
            known,
            model=known.model or derived.model,
            build=meaning.build,
            ancestry=ancestry,
        )
        if plain(self._headers.get("analysis", "")) == "method":
            labels = replace(labels, method=analysis)
        if not ancestry and {str(own).upper() for _, own in self._seen} <= ANCESTRIES:
            labels = replace(labels, ancestry=analysis)
        pairs = (pair.partition("=") for pair in (meaning.options.labels.ancestry or "").split(","))
        for cohort, _, given in pairs:
            if given and f".{cohort}." in f".{analysis}.".upper():
                labels = replace(labels, ancestry=given.replace("+", ","))
        several = len({own for own, _ in self._seen}) > 1
        words = (ancestry.replace(",", "+") if ancestry and several else None, analysis)
        return ".".join(filter(None, words)) or None, labels

    def _columns(self) -> dict[str, Column]:
        meaning, headers = self._meaning, self._headers
        columns = identity_columns(headers) | statistic_columns(headers)
        for role in headers.keys() & {*VALUE_ROLES, "weight"}:
            columns[role] = number(headers[role], role == self._value and not self._has_gaps)
        if "set_size" in headers:
            columns["set_size"] = text(headers["set_size"], False)
        if meaning.has_wide_effects:
            alphas = meaning.headers["probability"]
            ends = [found[0] for one in alphas if (found := re.search(r"\d{1,3}$", one))]
            numbers = list(map(int, ends)) if len(set(ends)) == len(alphas) else None
            for role, prefix in (("probability", "alpha"), ("log_bf", "lbf_variable")):
                if len(meaning.headers_of(role)) == len(alphas):
                    del columns[role]
                    for n, header in enumerate(meaning.headers[role]):
                        columns[f"{prefix}{numbers[n] if numbers else n + 1}"] = number(header)
        for role in headers.keys() & {"signal", "configuration"}:
            columns[role] = text(headers[role], not self._has_gaps)
        for role in RESULT_ROLES:
            for n, header in enumerate(meaning.headers_of(role)):
                columns[f"{role}{n or ''}"] = text(header, not self._has_gaps)
        return columns | {name: text(own, False) for name, own in self._set_headers.items()}

    def _blocks(self) -> Iterator[pa.Table]:
        meaning, columns = self._meaning, self._columns()
        blocks = self._members(columns) if meaning.has_lists else meaning.table.blocks(columns)
        regions = read_regions(meaning.options.regions) if meaning.options.regions else None
        count = empty = outside = 0
        for rows in filter(len, blocks):
            count += len(rows)
            for role in RESULT_ROLES:
                if len(headers := meaning.headers_of(role)) > 1:
                    parts = (rows[f"{role}{n or ''}"] for n in range(len(headers)))
                    rows = with_columns(rows, **{role: joined(*parts, separator=".")})
            if self._value == "pip" and meaning.is_in_percent(self._headers["pip"]):
                rows = with_columns(rows, pip=pc.divide(rows["pip"], 100))
            if regions is not None:
                rows, lost = self._in_regions(rows, regions)
                outside += lost
            if self._has_gaps:
                empty += rows[self._value].null_count
                rows = self._filled(rows, columns)
            if meaning.set_is_locus:
                rows = with_columns(rows, set0=pa.repeat(WHOLE_LOCUS, len(rows)))
            if meaning.may_be_genome_wide:
                self._chromosomes |= _chromosomes(rows)
            self._look_at(rows)
            yield rows
        header = self._headers.get(self._value or "")
        if empty == count:
            raise meaning.table.refusal(f"the column {header} is empty." if count else NO_ROWS)
        if outside == count:
            raise meaning.table.refusal(
                f"no variant lies in a region of {meaning.options.regions}."
            )
        for lost, cause in ((empty, f"have no {header}"), (outside, "lie in no region")):
            if lost:
                self._notes.append(f"{lost:,} rows {cause} and are left out.")

    def _members(self, columns: dict[str, Column]) -> Iterator[pa.Table]:
        meaning = self._meaning
        as_text = {
            role: text(columns[role].header, False) for role in columns.keys() & MEMBER_ROLES
        }
        rows = meaning.table.read(**columns | as_text)
        if not self._set_headers and not meaning.set_is_locus:
            # Labels that end in no number are numbered alphabetically: here, by row.
            by_row = joined(pc.utf8_lpad(rows["line"].cast(pa.string()), 10, "0"), "row")
            rows = with_columns(rows, set0=rows["signal"] if "signal" in columns else by_row)
        if meaning.value == "probability" and "signal" not in columns:
            rows = with_columns(rows, signal=pc.coalesce(column(rows, "set0", pa.string()), "1"))
        members, unread = one_row_per_member(
            rows, meaning.table, columns, meaning.layout.list_separator
        )
        if "probability" not in members.column_names and "signal" in members.column_names:
            members = members.drop_columns("signal")
        if unread:
            self._notes.append(
                f"{', '.join(unread)} has one value for a whole set, not one for "
                "each member, and is not read."
            )
        if empty := len(rows) - pc.count_distinct(members["line"]).as_py():
            self._notes.append(f"{empty:,} rows list no variant and are left out.")
        yield members

    def _in_regions(self, rows: pa.Table, regions: pa.Table) -> tuple[pa.Table, int]:
        """With a `locus`, and the number of rows that lie in none."""
        places = _places(rows, "chrom", "pos")
        inside, loci = rows_within(regions, places["chrom"], places["pos"])
        lost = len(rows) - len(pc.unique(inside))
        return with_columns(rows.take(inside), locus=loci), lost

    def _filled(self, rows: pa.Table, columns: dict[str, Column]) -> pa.Table:
        if rows[self._value].null_count:
            for part, lost in _parts(rows.filter(rows[self._value].is_null())):
                self._incomplete[part] |= set(pc.unique(result_keys(lost)).to_pylist())
            rows = rows.filter(rows[self._value].is_valid())
        for role in columns.keys() & {*RESULT_ROLES, "signal", "configuration"}:
            if rows[role].null_count:
                line = rows["line"].filter(rows[role].is_null())[0].as_py()
                problem = f"{columns[role].header} is empty. Correct or remove the row."
                raise bad_input(self._source.path, line, problem)
        return rows

    def _look_at(self, block: pa.Table) -> None:
        sets = [name for name in block.column_names if re.fullmatch(r"set\d+", name)]
        telling = [*{"ancestry", "analysis", "pip", "line"} & set(block.column_names), *sets]
        for part, rows in _parts(block.select(telling)) if len(block) else ():
            seen = self._seen[part]
            seen.rows += len(rows)
            if "pip" in telling:
                seen.lowest_pip = min(seen.lowest_pip, pc.min(rows["pip"]).as_py() or 0)
            for name in sets:
                seen.set_cells[name].update(pc.unique(rows[name]).to_pylist())


def _filter_advice(has_sets: bool) -> str:
    as_sets = option("columns", {"set": "locus"})
    return (
        f"No PIP is below {_SMALL_PIP}, so the table may be filtered. If it is, add "
        f"{option('members_only')}, or absent variants will count as not analysed."
    ) + ("" if has_sets else f" If the rows of each locus are its credible set, add {as_sets}.")


def _places(rows: pa.Table, *needed: str) -> pa.Table:
    """`chrom` and `pos`, from columns if the needed ones are there, else from the IDs."""
    if set(needed) <= set(rows.column_names):
        return with_columns(rows, chrom=canonical_chromosomes(rows["chrom"].combine_chunks()))
    return parse_ids(column(rows, "variant", pa.string()).combine_chunks())


def _chromosomes(rows: pa.Table) -> set[str]:
    if "chrom" not in rows.column_names:
        # Where the least and the greatest ID start alike, so do all, and none need be parsed.
        ends = pc.min_max(column(rows, "variant", pa.string())).as_py().values()
        starts = {re.split(r"(?<=^rs)|[:_-]", end or "")[0] for end in ends}
        rows = rows[:1] if len(starts) == 1 else rows
    return set(pc.unique(_places(rows, "chrom")["chrom"]).drop_null().to_pylist())


def _parts(rows: pa.Table) -> Iterator[tuple[_Part, pa.Table]]:
    if {"ancestry", "analysis"}.isdisjoint(rows.column_names):
        yield (None, None), rows
        return
    ancestry, analysis = (column(rows, role, pa.string()) for role in ("ancestry", "analysis"))
    for _, own in split_by(
        with_columns(rows, ancestry=ancestry, analysis=analysis), factorise(ancestry, analysis)[0]
    ):
        yield (own["ancestry"][0].as_py(), own["analysis"][0].as_py()), own
