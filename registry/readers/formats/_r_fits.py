"""What the readers of R objects share: which fits to read, as which loci, on which variants."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from registry.arrays import Floats, Integers, column, with_columns
from registry.errors import bad_input
from registry.model.records import Batch, concatenate
from registry.phrases import option
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.r_objects import (
    Found,
    find_objects,
    listed,
    mentions,
    nothing_to_read,
    select_objects,
)
from registry.readers.files.r_values import RList, RValue, RVector
from registry.readers.files.source import Source
from registry.readers.formats._single_effects import StoredSet
from registry.readers.naming import locus_name
from registry.readers.remedies import RemediableError
from registry.readers.side_files.variant_list import read_variant_list

R_SUFFIXES = r"(\.(susier?|mesusie|xmap|carma))?(\.(rds|rdata|rda))?"
_CHOICES = 5
_ANCESTRIES = (
    "eur|afr|eas|sas|amr|csa|mid|his|lat|nfe|fin|asn|oce|european|african|asian|hispanic|latino"
)


class Fit(Protocol):
    names: list[str] | None  # of its variants

    def __len__(self) -> int: ...

    def batch(self, results: dict[str, Any], variants: dict[str, Any]) -> Batch: ...


@dataclass(frozen=True)
class RTool:
    """A tool whose result is an R object, which users save alone or in lists."""

    name: str
    words: Sequence[str]  # that any file with such an object has in it
    is_fit: Callable[[RValue], bool]
    fit: Callable[[RList, Source, ReadOptions], Fit]
    # The tool itself returns a list of loci, so a list needs no sign that it is one.
    lists_loci: bool = False

    def format(self) -> Format:
        return Format(self.name.lower(), self.recognises, self.read)

    def recognises(self, source: Source) -> bool:
        return mentions(source, *self.words) and bool(find_objects(source, self.is_fit))

    def read(self, run: Run, options: ReadOptions) -> Iterator[Batch]:
        source = run[0]
        everything = find_objects(source, self.is_fit)
        chosen = chosen_objects(everything, source, options)
        with refusing_malformed(source, self.name):
            fits = [self.fit(one.value, source, options) for one in chosen]
            if len(chosen) > 1 and not _wants_all(options):
                self._refuse_unless_loci(chosen, fits, source, options)
            # Among refits of one locus, the element's name is not a locus name.
            refit = len(chosen) == 1 and self._is_refit(chosen[0], everything, source, options)
            variants = identities(fits, chosen, source, options)
            batches = []
            for one, fit, own in zip(chosen, fits, variants, strict=True):
                locus = _locus(() if refit else one.own_names, len(chosen) > 1, source, options)
                results = {"locus": locus, "trait": one.trait, "file": str(source)}
                batches.append(fit.batch(results, own))
        yield with_note_on_names(concatenate(batches), fits, options)

    def _refuse_unless_loci(
        self, chosen: list[Found], fits: list[Fit], source: Source, options: ReadOptions
    ) -> None:
        ancestries = {_ancestry_in(".".join(one.own_names), options) for one in chosen}
        are_loci = all(one.is_locus for one in chosen) or (
            self.lists_loci and len({one.path[:-1] for one in chosen}) == 1
        )
        if len(ancestries) > 1:
            cause = "are named like ancestries"
        elif not are_loci and any(_repeated(fits)):
            cause = "cover the same variants"
        else:
            return
        # Among lists by locus and then ancestry, one name picks that ancestry in every locus.
        choices = [name for name in ancestries if name] if len(ancestries) > 1 else []
        steps = [step for one in chosen for step in one.own_names if step.lower() in choices]
        names = list(dict.fromkeys(steps or map(str, chosen)))
        raise RemediableError(
            f"{source}: its fits ({listed(chosen)}) {cause}, so they may not be loci of one "
            f"analysis. Import each alone, as with {option('object', names[0])}, or give "
            f"{option('object', '*')} if they are.",
            [
                {"object": name, **({"ancestry": name} if steps else {})}
                for name in names[:_CHOICES]
            ],
        )

    def _is_refit(
        self, chosen: Found, everything: list[Found], source: Source, options: ReadOptions
    ) -> bool:
        siblings = [
            one for one in everything if one is not chosen and one.path[:-1] == chosen.path[:-1]
        ]
        if not siblings or len(chosen.own_names) != 1 or chosen.is_locus or self.lists_loci:
            return False
        return _repeated([self.fit(one.value, source, options) for one in (chosen, *siblings)])[0]


def chosen_objects(everything: list[Found], source: Source, options: ReadOptions) -> list[Found]:
    if not everything:
        raise nothing_to_read(source)
    if not options.object_name:
        return everything
    options.use("object")
    return select_objects(everything, options.object_name, source)


@contextmanager
def refusing_malformed(source: Source, tool: str) -> Iterator[None]:
    """Users edit these objects, so any part may be missing or of another shape."""
    try:
        yield
    except (ValueError, IndexError, KeyError, TypeError, AttributeError) as error:
        raise bad_input(
            source.path,
            None,
            f"the parts of the fit do not agree with each other ({error}). "
            f"Give it as {tool} returned it.",
        ) from None


def identities(
    fits: Sequence[Fit], found: Sequence[Found], source: Source, options: ReadOptions
) -> list[dict[str, Any]]:
    """Columns of `variants` for each fit: its own names, else the user's list, else numbers."""
    sizes = [len(fit) for fit in fits if not fit.names]
    if sizes and options.variants is not None:
        options.use("variants")
        variants = read_variant_list(options.variants)
        if _wants_all(options) and set(sizes) == {len(variants)}:
            starts = [0] * len(sizes)
        elif len(variants) == sum(sizes):
            starts = np.cumsum([0, *sizes[:-1]]).tolist()
        else:
            held = "fit in {} has" if len(sizes) == 1 else "fits in {} together have"
            raise bad_input(
                str(options.variants),
                None,
                f"it lists {len(variants):,} variants, but the {held.format(source)} "
                f"{sum(sizes):,}. List exactly the variants that were fine-mapped, in their order.",
            )
        parts = (variants.slice(start, size) for start, size in zip(starts, sizes, strict=True))
        unnamed = (dict(zip(part.column_names, part.columns, strict=True)) for part in parts)
    else:
        unnamed = (
            _numbered(len(fit), one, source)
            for fit, one in zip(fits, found, strict=True)
            if not fit.names
        )
    return [{"id": fit.names} if fit.names else next(unnamed) for fit in fits]


def with_note_on_names(batch: Batch, fits: Sequence[Fit], options: ReadOptions) -> Batch:
    """The batch has a result for each fit."""
    if options.variants is not None or all(fit.names for fit in fits):
        return batch
    note = (
        "A fit has no variant names, so its variants are numbered and match no other analysis. "
        f"Give their IDs, in the fit's order, with {option('variants')}."
    )
    flags = column(batch.results, "flags", pa.string()).to_pylist()
    marked = [
        own if fit.names else ",".join(filter(None, [own, "row_numbers"]))
        for own, fit in zip(flags, fits, strict=True)
    ]
    results = with_columns(batch.results, flags=pa.array(marked, pa.string()))
    return replace(batch, results=results, notes=(note, *batch.notes))


def in_order_of(names: list[str] | None, part: RVector) -> Floats:
    """A vector, or a matrix's columns, placed by its own names if it has any."""
    own, values = part.dimension_names[-1], part.reals()
    if not names or not own or own[: len(names)] == names:
        return values
    places = {name: place for place, name in enumerate(own)}
    if len(places) < len(own):
        raise ValueError("its variants come in two orders, and some share a name")
    if missing := [name for name in names if name not in places]:
        raise ValueError(f"{missing[0]} is named in one part and not in another")
    return values[..., [places[name] for name in names]]


def stored_sets(sets: RList, names: list[str] | None) -> list[StoredSet]:
    """From a list like that of `susie_get_cs()`: `cs`, `cs_index`, `purity` and the level."""
    members = sets.part("cs")
    if members.names and all(re.fullmatch(r"L\d+", name) for name in members.names):
        effects = [int(name[1:]) for name in members.names]
    elif not members.values:
        return []
    elif index := sets.vector("cs_index"):
        effects = [int(effect) for effect in index.values]
    else:
        raise ValueError("its sets do not say which effect each belongs to")
    level, purities = sets.scalar("requested_coverage"), _purities(sets.part("purity"), effects)
    found = (
        StoredSet(effect - 1, columns_of(listing, names), level, purities.get(effect))
        for effect, listing in zip(effects, members.values, strict=True)
    )
    return sorted(found, key=lambda one: one.row)


def columns_of(members: RValue, names: list[str] | None) -> Integers:
    """The columns, from 0, of a set's members: by their names where they have any."""
    if not isinstance(members, RVector):
        raise ValueError("a set is not a vector")
    own = members.values.tolist() if members.is_text else members.dimension_names[0]
    places = {name: place for place, name in enumerate(names or ())} if own else {}
    if own and len(places) == len(names or ()) and set(own) <= places.keys():
        return np.unique([places[name] for name in own])
    return np.unique(np.asarray(members.values, np.int64)) - 1


def _purities(purity: RList, effects: list[int]) -> dict[int, float]:
    labels = [f"L{effect}" for effect in effects]
    if purity.row_names and set(purity.row_names) >= set(labels):
        labels = purity.row_names
    for name, power in (("min.abs.corr", 1.0), ("min.sq.corr", 0.5)):
        if column := purity.vector(name):
            pairs = zip(labels, column.reals().tolist(), strict=True)
            # susieR writes -9 for a set that holds the null.
            return {int(label[1:]): value**power for label, value in pairs if value >= 0}
    return {}


def _wants_all(options: ReadOptions) -> bool:
    return (options.object_name or "").endswith("*")


def _numbered(count: int, found: Found, source: Source) -> dict[str, Any]:
    # Column 73 of another fit is another variant, so these IDs belong to this fit alone.
    mark = ".".join(filter(None, [source.checksum()[0][:8], found.trait, *found.own_names]))
    return {"id": [f"column{n:0{len(str(count))}}@{mark}" for n in range(1, count + 1)]}


def _ancestry_in(name: str, options: ReadOptions) -> str | None:
    own = [re.escape(label.strip()) for label in (options.labels.ancestry or "").split(",")]
    labels = "|".join(filter(None, [_ANCESTRIES, *own]))
    found = re.search(rf"(?<![a-z0-9])({labels})(?![a-z0-9])", name.lower(), re.IGNORECASE)
    return found[1] if found else None


def _repeated(fits: Sequence[Fit]) -> list[bool]:
    """For each fit, whether most of its variants are in other fits too."""
    # Without names, an equal number of columns is the only sign.
    names = [set(fit.names or [str(len(fit))]) for fit in fits]
    uses = Counter(name for own in names for name in own)
    return [sum(uses[name] > 1 for name in own) > len(own) / 2 for own in names]


def _locus(names: tuple[str, ...], several: bool, source: Source, options: ReadOptions) -> str:
    of_file = locus_name(source.path, R_SUFFIXES, options)
    own = [name for name in names if name.lower() != _ancestry_in(name, options)]
    if several and _wants_all(options):
        own = list(names)
    if not own or (not several and (options.locus or own == ["1"])):
        return of_file
    # Positions in an unnamed list recur from file to file.
    return ".".join([of_file, *own] if own[0].isdigit() else own)
