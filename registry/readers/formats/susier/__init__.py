"""susieR fits saved with saveRDS() or save(), alone or in lists. Checked on 0.12.35 and 0.14.2."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from registry.arrays import factorise
from registry.errors import bad_input
from registry.model.records import Batch, concatenate
from registry.readers.contract import Format, ReadOptions, Run
from registry.readers.files.r_objects import Found, find_objects, is_r_file, listed, select_objects
from registry.readers.files.source import Source
from registry.readers.formats.susier.fit import SusieFit, is_fit
from registry.readers.naming import locus_name
from registry.readers.side_files.variant_list import read_variant_list

_SUFFIXES = r"(\.susier?)?(\.(rds|rdata|rda))?"
_ANCESTRIES = (
    "eur|afr|eas|sas|amr|csa|mid|his|lat|nfe|fin|asn|oce|european|african|asian|hispanic|latino"
)


def _read(run: Run, options: ReadOptions) -> Iterator[Batch]:
    source = run[0]
    everything = find_objects(source, is_fit)
    if not everything:
        raise bad_input(
            source.path,
            None,
            "this R file holds no susieR fit (a list with alpha and V). Save the value of susie() "
            "or susie_rss() with saveRDS(), or write a table of results as text.",
        )
    name = options.object_name
    chosen = select_objects(everything, name, source) if name else everything
    try:
        fits = [SusieFit(one.value, source.path) for one in chosen]
        if len(chosen) > 1 and not (name or "").endswith("*"):
            _refuse_unless_loci(chosen, fits, source, options)
        # Among refits of one locus, the element's name is not a locus name.
        refit = (
            len(chosen) == 1 and len(everything) > 1 and _is_refit(chosen[0], everything, source)
        )
        batches = []
        for one, fit in zip(chosen, fits, strict=True):
            locus = _locus(() if refit else one.own_names, len(chosen) > 1, source, options)
            batches.append(fit.batch(locus, *_identities(fit, one, source, options)))
    except (ValueError, IndexError, KeyError, TypeError, AttributeError) as error:
        raise bad_input(
            source.path,
            None,
            f"the parts of the fit do not agree with each other ({error}). "
            "Save it as susieR returned it.",
        ) from None
    yield concatenate(batches)


def _ancestry_in(name: str, options: ReadOptions) -> str | None:
    own = [re.escape(label.strip()) for label in (options.labels.ancestry or "").split(",")]
    labels = "|".join(filter(None, [_ANCESTRIES, *own]))
    found = re.search(rf"(?<![a-z0-9])({labels})(?![a-z0-9])", name.lower(), re.IGNORECASE)
    return found[1] if found else None


def _refuse_unless_loci(
    chosen: list[Found], fits: list[SusieFit], source: Source, options: ReadOptions
) -> None:
    ancestries = {_ancestry_in(".".join(one.own_names), options) for one in chosen}
    if len(ancestries) > 1:
        cause = "are named like ancestries"
    elif _repeated(fits).any():
        cause = "cover the same variants"
    else:
        return
    raise bad_input(
        source.path,
        None,
        f"its fits ({listed(chosen)}) {cause}, so they may not be loci of one analysis. "
        f"Import each alone, as with --object '{chosen[0]}', or give --object '*' if they are.",
    )


def _repeated(fits: list[SusieFit]) -> Any:
    """For each fit, whether most of its variants are in other fits too."""
    # Without names, an equal number of columns is the only sign.
    names = [fit.names or [f"{len(fit)} {n}" for n in range(len(fit))] for fit in fits]
    codes, _ = factorise(pa.chunked_array(names, pa.string()))
    sizes = np.array([len(fit) for fit in fits])
    shared = np.bincount(np.repeat(np.arange(len(fits)), sizes), np.bincount(codes)[codes] > 1)
    return shared > sizes / 2


def _is_refit(chosen: Found, everything: list[Found], source: Source) -> bool:
    siblings = [
        one for one in everything if one is not chosen and one.path[:-1] == chosen.path[:-1]
    ]
    fits = [SusieFit(one.value, source.path) for one in (chosen, *siblings)]
    return len(chosen.own_names) == 1 and bool(_repeated(fits)[0])


def _locus(names: tuple[str, ...], several: bool, source: Source, options: ReadOptions) -> str:
    of_file = locus_name(source.path, _SUFFIXES, options)
    own = [name for name in names if name.lower() != _ancestry_in(name, options)]
    if several and (options.object_name or "").endswith("*"):
        own = list(names)
    if not own or (options.locus and not several):
        return of_file
    # Positions in an unnamed list recur from file to file.
    return ".".join([of_file, *own] if own[0].isdigit() else own)


def _identities(
    fit: SusieFit, found: Found, source: Source, options: ReadOptions
) -> tuple[dict[str, Any], list[str]]:
    if names := fit.names:
        return {"id": names}, []
    if options.variants is None:
        # Column 73 of another fit is another variant, so these IDs belong to this fit alone.
        mark = ".".join([source.checksum()[0][:8], *found.own_names])
        width = len(str(len(fit)))
        return {"id": [f"column{n:0{width}}@{mark}" for n in range(1, len(fit) + 1)]}, [
            f"{source}: the fit has no variant names, so its variants are numbered and match no "
            "other analysis. Give their IDs, in column order, with --variants."
        ]
    variants = read_variant_list(options.variants)
    if len(variants) != len(fit):
        raise bad_input(
            options.variants,
            None,
            f"it lists {len(variants):,} variants, but the fit in {source} has {len(fit):,}. "
            "List exactly the variants that susieR was given, in their order.",
        )
    return {name: variants[name] for name in variants.column_names}, []


FORMAT = Format("susier", is_r_file, _read)
