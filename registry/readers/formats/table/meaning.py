"""What the columns of one table were taken to mean, and what stands in the way of reading it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from registry.readers.ancestry_names import ANCESTRIES
from registry.readers.columns.roles import build_in, plain
from registry.readers.contract import ReadOptions
from registry.readers.files.tabular import Table
from registry.readers.formats.table.layouts import Layout
from registry.readers.formats.table.sample import Sample
from registry.readers.remedies import Remedy

# Roles that say which result a row belongs to.
RESULT_ROLES = ("ancestry", "analysis", "locus", "trait")
LEAD = r"lead|index_?(snp|var|rs)|sentinel|(^|_)(top|peak|best)(_|snp|$)|max_?pip"
BARE_SIZE = "^(set_)?size$"


@dataclass(frozen=True)
class Problem:
    text: str
    remedies: Sequence[Remedy] = ()  # any one would do; several only if nothing tells which


@dataclass
class Meaning:
    table: Table
    layout: Layout
    options: ReadOptions
    sample: Sample
    headers: dict[str, list[str]] = field(default_factory=dict)  # by role
    chosen: set[str] = field(default_factory=set)  # roles that the user or the layout settled
    value: str | None = None  # the role that every row fills; None for sets without PIPs
    levels: list[float | None] = field(default_factory=list)  # one for each column of sets
    has_lists: bool = False  # each row is a set, with its members in one cell
    set_is_locus: bool = False  # the rows of each locus are one set
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def header(self, *roles: str) -> str | None:
        """The first header of the first of these roles that has one."""
        return next((self.headers[role][0] for role in roles if role in self.headers), None)

    def headers_of(self, *roles: str) -> list[str]:
        return [header for role in roles for header in self.headers.get(role, ())]

    def spare(self, pattern: str = "", unless: str | None = None) -> list[str]:
        """Headers with no role whose words hold `pattern`, and not `unless`."""
        taken = self.headers_of(*self.headers)
        return [
            header
            for header in self.table.headers
            if header
            and header not in taken
            and named(header, pattern)
            and not (unless and named(header, unless))
        ]

    def refuse(self, text: str, *columns: dict[str, str]) -> None:
        """Add a problem that any one of these choices of columns would remove."""
        self.problems.append(Problem(text, [{"columns": choice} for choice in columns]))

    @property
    def is_numbered(self) -> bool:
        """The file has no header."""
        return all(map(str.isdigit, self.table.headers))

    @property
    def has_wide_effects(self) -> bool:
        """Each of its columns of probabilities is one effect."""
        by_row = self.has_lists or self.headers.keys() & {"signal", "configuration"}
        return self.value == "probability" and not by_row

    @property
    def width(self) -> int:
        """How many analyses stand side by side."""
        return 1 if not self.value or self.has_wide_effects else len(self.headers[self.value])

    @property
    def has_sets(self) -> bool:
        return self.has_lists or self.set_is_locus or "set" in self.headers

    @property
    def may_be_genome_wide(self) -> bool:
        """Marginal PIPs with no loci and no sets mean the same wherever they are cut."""
        options = self.options
        has_loci = "locus" in self.headers or options.locus or options.regions
        model = options.labels.model or self.layout.labels.model
        return self.value == "pip" and not (self.has_sets or has_loci or model == "single")

    def is_in_percent(self, header: str) -> bool:
        """A spreadsheet that shows 96% under the header `PIP (%)` still holds 0.96."""
        return "%" in header and any((value or 0) > 1 for value in self.sample.numbers(header))

    @property
    def gives_ancestry(self) -> bool:
        header = self.header("analysis")
        analyses = {str(one).upper() for one in self.sample.cells(header)} if header else set()
        return "ancestry" in self.headers or (bool(analyses) and analyses <= ANCESTRIES)

    @property
    def has_coordinates(self) -> bool:
        spelt = self.sample.positions_in(self.header("variant") or "")
        return self.headers.keys() >= {"chrom", "pos"} or any(spelt)

    @cached_property
    def build(self) -> str | None:
        """The one that a header, the IDs or the layout state."""
        variant = self.header("variant") or ""
        first_id = next(iter(self.sample.cells(variant)), None) or ""
        stated = (self.header("pos") or "", variant, "".join(re.findall("_b3[78]$", first_id)))
        by_layout = self.options.columns.keys().isdisjoint(("variant", "pos"))
        builds = (build_in(text) for text in stated if not text.isdigit())
        return next(filter(None, builds), self.layout.labels.build if by_layout else None)

    def described(self) -> str:
        read = [f"{role} = {', '.join(headers)}" for role, headers in self.headers.items()]
        spare = self.spare()
        others = ", ".join(spare[:20]) + (f" and {len(spare) - 20} more" if spare[20:] else "")
        return f"{'; '.join(read) or 'none has a role'}." + f" Not read: {others}." * bool(spare)


def named(header: str, pattern: str) -> bool:
    """Whether the pattern is found in the header, written as `signal_count` for signalCount."""
    return bool(re.search(pattern, plain(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", header))))
