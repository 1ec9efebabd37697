"""The options of an import."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from registry.errors import RegistryError
from registry.model.choices import File
from registry.model.identity import canonical_build
from registry.model.records import Labels
from registry.phrases import option
from registry.readers.contract import ReadOptions

UNKNOWN_ANCESTRY = "UNKNOWN"
_FILES = ("variants", "chain", "weights", "configuration_prior")
_READING = ("prior", "locus", "object", "candidates", "from_format", "columns")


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
    columns: Mapping[str, str] | Sequence[str] | None = None
    variants: File | None = None
    chain: File | None = None
    weights: File | None = None
    configuration_prior: File | None = None
    append: bool = False
    update: bool = False
    replace: bool = False

    def check(self) -> None:
        if not self.analysis:
            raise RegistryError("Name the analysis with --analysis.")
        check_name(self.analysis)
        if self.append + self.update + self.replace > 1:
            raise RegistryError(
                f"Give only one of {option('append')}, {option('update')} and {option('replace')}."
            )
        if self.chain and not self.build:
            raise RegistryError("--chain needs --build: the build that the chain file leads to.")
        if self.candidates is not None and not 0 < self.candidates < 2**31:
            raise RegistryError(f"--candidates is {self.candidates}; expected a count above 0.")
        self.labels()

    def labels(self) -> Labels:
        given = {field.name: getattr(self, field.name, None) for field in fields(Labels)}
        return Labels(**tidy_labels({**given, "sample_size": self.n}))

    def column_roles(self) -> dict[str, str]:
        if self.columns is None or isinstance(self.columns, Mapping):
            return dict(self.columns or {})
        pairs = [self.columns] if isinstance(self.columns, str) else self.columns
        for pair in pairs:
            if "=" not in pair:
                raise RegistryError(f"--column takes ROLE=HEADER, such as pip=PP, not '{pair}'.")
        return dict(pair.split("=", 1) for pair in pairs)

    def reading(self) -> ReadOptions:
        return ReadOptions(
            self.labels(),
            self.locus,
            self.prior,
            self.candidates,
            self.object,
            self.side_files().get("variants"),
            self.column_roles(),
        )

    def side_files(self) -> dict[str, Path]:
        return {name: Path(getattr(self, name)) for name in _FILES if getattr(self, name)}

    def recorded(self) -> str:
        """As JSON, the options that shape the results, as opposed to labelling them."""
        given = {name: getattr(self, name) for name in _READING} | {"columns": self.column_roles()}
        given |= {name: path.name for name, path in self.side_files().items()}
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
        words = labels[name].split(",") if isinstance(labels[name], str) else labels[name]
        labels[name] = ",".join(filter(None, map(str.strip, words)))
    for name, tidy in (("ancestry", str.upper), ("model", str.lower), ("build", canonical_build)):
        if name in labels:
            labels[name] = tidy(str(labels[name]))
    if labels.get("model") not in (None, "single", "multi"):
        raise RegistryError(f"--model is single or multi, not '{labels['model']}'.")
    if not 0 < labels.get("sample_size", 1) < 2**63:
        raise RegistryError(f"--n is {labels['sample_size']}; expected a number of samples.")
    return labels
