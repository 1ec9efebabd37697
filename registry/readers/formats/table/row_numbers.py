"""Tables that give each variant's row in the fit in place of a name, as susieR's summary does."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import integers
from registry.errors import bad_input
from registry.phrases import option
from registry.readers.formats.table.meaning import Meaning
from registry.readers.side_files.variant_list import read_variant_list

# Longer numbers are positions or IDs, which mean the same in every fit.
_ROW_NUMBER = r"0|[1-9]\d{0,4}"


def counts_rows(variants: dict[str, Any], meaning: Meaning) -> bool:
    """Whether small whole numbers are all that names these variants."""
    header = meaning.header("variant")
    if not header or "rsid" in variants or variants.keys() >= {"chrom", "pos"}:
        return False
    first = variants["id"][0].as_py()
    return first.isdigit() and bool(
        pc.all(pc.match_substring_regex(variants["id"], f"^({_ROW_NUMBER})$")).as_py()
    )


def named_by_list(variants: dict[str, Any], meaning: Meaning) -> dict[str, pa.Array] | None:
    """Columns of `variants`, from the list that the user gave in the order of the fit."""
    options, path = meaning.options, meaning.table.source.path
    if options.variants is None:
        return None
    listed = read_variant_list(options.variants)
    if pc.all(pc.is_in(variants["id"], listed["id"])).as_py():
        return {"id": variants["id"]}
    if (
        "locus" in meaning.headers
        and len(meaning.sample.all_values(meaning.headers["locus"][0])) > 1
    ):
        raise bad_input(
            path,
            None,
            f"its variants are row numbers within several loci, but {option('variants')} lists "
            "those of one fit. Import each locus with its own list.",
        )
    numbers = integers(variants["id"].cast(pa.int64()))
    from_zero = numbers.min() == 0
    # susieR counts from 1. Otherwise only the first or the last row shows where counting starts.
    if not (from_zero or numbers.max() >= len(listed) or meaning.header("variant") == "variable"):
        meaning.notes.append("its row numbers are taken to count from 1, as in R.")
    rows = numbers - (not from_zero)
    if rows.max() >= len(listed):
        raise bad_input(
            path,
            variants["line"][int(rows.argmax())].as_py(),
            f"this is variant {numbers.max()}, but {options.variants} lists only {len(listed)}. "
            "Give the list of this fit.",
        )
    options.use("variants")
    return {name: listed[name].take(rows) for name in listed.column_names}
