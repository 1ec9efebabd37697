"""The options of an import."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from registry.errors import RegistryError
from registry.model.choices import File
from registry.model.identity import canonical_build
from registry.model.records import Labels
from registry.phrases import option
from registry.readers.contract import ReadOptions
from registry.readers.files.source import Source, TableInput

UNKNOWN_ANCESTRY = "UNKNOWN"
ANCESTRY_NEEDED = (
    f"Say whose samples it used with {option('ancestry')}: EUR, say, or EUR,AFR,EAS for a joint "
    "fit, or unknown."
)
SIDE_FILES = ("variants", "chain", "weights", "configuration_prior", "sumstats", "regions")
_READING = (
    "prior",
    "locus",
    "object",
    "candidates",
    "from_format",
    "sheet",
    "members_only",
    "skip_missing",
)


@dataclass(frozen=True)
class ImportOptions:
    analysis: str | None = None
    ancestry: str | Sequence[str] | None = None
    build: str | None = None
    model: str | None = None
    prior: str | None = None
    study: str | None = None
    trait: str | None = None
    n: int | None = None
    method: str | None = None
    method_version: str | None = None
    ld_reference: str | None = None
    includes: str | Sequence[str] | None = None
    locus: str | None = None
    object: str | None = None
    candidates: int | None = None
    from_format: str | None = None
    columns: Mapping[str, str | int | Sequence[str] | None] | Sequence[str] | None = None
    sheet: str | None = None
    level: float | str | Sequence[float | str] | None = None
    members_only: bool = False
    skip_missing: bool = False
    fill_down: str | Sequence[str] | None = None
    split_by_ancestry: bool = False
    variants: TableInput | None = None
    regions: TableInput | None = None
    sumstats: TableInput | None = None
    chain: File | None = None
    weights: TableInput | None = None
    configuration_prior: TableInput | None = None
    append: bool = False
    update: bool = False
    replace: bool = False

    def check(self) -> None:
        if not self.analysis:
            raise RegistryError(f"Name the analysis with {option('analysis')}.")
        check_name(self.analysis)
        if self.append + self.update + self.replace > 1:
            raise RegistryError(
                f"Give only one of {option('append')}, {option('update')} and {option('replace')}."
            )
        if self.chain and not self.build:
            raise RegistryError(
                f"{option('chain')} needs {option('build')}: the build that the chain leads to."
            )
        if self.split_by_ancestry and self.ancestry:
            raise RegistryError(
                f"{option('split_by_ancestry')} takes the ancestry from each file's name, so leave "
                f"out {option('ancestry')}."
            )
        if self.candidates is not None and not 0 < self.candidates < 2**31:
            raise RegistryError(
                f"{option('candidates')} is {self.candidates}; expected a count above 0."
            )
        self.labels()
        self.levels()

    def labels(self) -> Labels:
        given = {field.name: getattr(self, field.name, None) for field in fields(Labels)}
        return Labels(**tidy_labels({**given, "sample_size": self.n}))

    def column_roles(self) -> dict[str, str]:
        if self.columns is None or isinstance(self.columns, Mapping):
            return {
                role: ",".join(map(str, given))
                if isinstance(given, list | tuple)
                else str(given or "")
                for role, given in (self.columns or {}).items()
            }
        pairs = [self.columns] if isinstance(self.columns, str) else self.columns
        for pair in pairs:
            if "=" not in pair:
                raise RegistryError(
                    f"{option('columns')} takes ROLE=HEADER, such as pip=PP, not '{pair}'."
                )
        roles: dict[str, str] = {}
        for role, header in (pair.split("=", 1) for pair in pairs):
            if roles.setdefault(role, header) != header:
                raise RegistryError(
                    f"{option('columns')} gives {role} twice. To read both columns, give "
                    f"{option('columns', {role: f'{roles[role]},{header}'})}."
                )
        return roles

    def levels(self) -> list[float]:
        """The level of the reported sets, or one for each column of sets."""
        given = self.level if isinstance(self.level, list | tuple) else [self.level]
        words = [word for one in given if one is not None for word in str(one).split(",")]
        for word in words:
            if not re.fullmatch(r"0?\.\d*[1-9]\d*|1(\.0*)?", word.strip()):
                raise RegistryError(
                    f"{option('level')} is {word}; expected a probability above 0, such as 0.95."
                )
        return list(map(float, words))

    def filled_headers(self) -> list[str]:
        given = self.fill_down if isinstance(self.fill_down, list | tuple) else [self.fill_down]
        return [name.strip() for one in given if one for name in str(one).split(",")]

    def reading(self) -> ReadOptions:
        return ReadOptions(
            self.labels(),
            self.locus,
            self.prior,
            self.candidates,
            self.object,
            self.side_sources().get("variants"),
            self.column_roles(),
            self.levels(),
            self.members_only,
            self.skip_missing,
            self.side_sources().get("regions"),
            self.filled_headers(),
        )

    def side_files(self) -> dict[str, Path]:
        return {name: source.path for name, source in self.side_sources().items()}

    def side_sources(self) -> dict[str, Source]:
        """The tables that are given beside the results, by the name of their option."""
        return self._side_sources

    @cached_property
    def _side_sources(self) -> dict[str, Source]:
        given = {name: getattr(self, name) for name in SIDE_FILES}
        return {name: Source.of(table) for name, table in given.items() if table is not None}

    def recorded(self) -> str:
        """As JSON, the options that shape the results, as opposed to labelling them."""
        given = {name: getattr(self, name) for name in _READING}
        given |= {"columns": self.column_roles(), "level": self.levels()}
        given["fill_down"] = self.filled_headers()
        given |= {name: source.path.name for name, source in self.side_sources().items()}
        return json.dumps({name: value for name, value in given.items() if value}, sort_keys=True)


def check_name(name: str, what: str = "an analysis") -> None:
    if not name.strip() or name != name.strip() or re.search(r"[@,\x00-\x1f]", name):
        raise RegistryError(
            f"{name!r} cannot name {what}. Leave out @, commas, line breaks and outer spaces."
        )


def tidy_labels(given: Mapping[str, Any]) -> dict[str, Any]:
    """Labels in their stored spelling, less those that are not given."""
    labels = {name: value for name, value in given.items() if value not in (None, "")}
    for name in labels.keys() & {"ancestry", "includes"}:
        listed = labels[name] if isinstance(labels[name], str) else ",".join(labels[name])
        labels[name] = ",".join(filter(None, map(str.strip, listed.split(","))))
    for name, tidy in (("ancestry", str.upper), ("model", str.lower), ("build", canonical_build)):
        if name in labels:
            labels[name] = tidy(str(labels[name]))
    if labels.get("model") not in (None, "single", "multi"):
        raise RegistryError(f"{option('model')} is single or multi, not '{labels['model']}'.")
    if not 0 < labels.get("sample_size", 1) < 2**63:
        raise RegistryError(
            f"{option('n')} is {labels['sample_size']}; expected a number of samples."
        )
    return labels
