"""Why the variants of two analyses fail to match: other kinds of ID, another build or strand."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from registry.arrays import booleans, floats, integers, with_columns
from registry.errors import RegistryError
from registry.joins import looked_up, ordered
from registry.model.identity import Kind, strand_flipped
from registry.notes import note
from registry.phrases import command, option
from registry.queries.comparing.pairing import Pair, Side
from registry.store.expressions import of_results
from registry.store.schema import candidate

_KIND_NAMES = {Kind.RSID: "rsIDs", Kind.POSITION: "bare positions", Kind.TEXT: "IDs of its own"}
# Two lists of one region share most of the shorter list. On different builds, about one position
# in a hundred coincides.
_ALMOST_NONE = 0.05
# Fewer variants than this can all be missing by chance.
_ENOUGH_VARIANTS = 20


def nothing_in_common(pair: Pair) -> RegistryError:
    return RegistryError(
        f"{pair.a.name} and {pair.b.name} have no variant in common. {_likely_cause(pair)}"
    )


def note_unlike_builds(pair: Pair, meetings: pa.Table) -> None:
    """Point out regions that overlap while almost none of their variants do.

    `meetings` is as `Pair.meetings`, with a null count for results that are known to match well.
    """
    windows = _overlapping_windows(pair)
    met = with_columns(meetings, met=pa.repeat(True, len(meetings)))
    windows = looked_up(windows, met, "result_a", "result_b")
    shared = np.where(booleans(windows["met"]), floats(windows["candidates_shared"]), 0)
    expected = floats(windows["expected"])
    apart = shared < _ALMOST_NONE * expected
    # Lists of set members are too short to judge one by one, but tell when taken together.
    everywhere = expected.sum() >= _ENOUGH_VARIANTS and shared.sum() < _ALMOST_NONE * expected.sum()
    apart &= everywhere | (expected >= _ENOUGH_VARIANTS)
    if (apart := apart & pair.is_wanted(windows)).any():
        note(
            "unlike_builds",
            f"At {apart.sum():,} loci, first {pair.places(windows.filter(apart))['locus'][0]}, "
            f"the regions of {pair.a.name} and {pair.b.name} overlap but almost none of their "
            f"variants do ({shared[apart].sum():,.0f} of about {expected[apart].sum():,.0f}), so "
            "the comparison says nothing there. " + _wrong_build(pair),
            pair.a.name,
            pair.b.name,
        )


def note_strand_flips(pair: Pair, only_a: pa.Table, only_b: pa.Table) -> None:
    """Given the `key` and `variant` of the variants that only one side has."""
    complements = pa.array(strand_flipped(integers(only_a["key"])))
    flipped = only_a.filter(pc.is_in(complements, only_b["key"]))
    if len(flipped):
        note(
            "strand_flip",
            f"{len(flipped['key'].unique()):,} SNV(s) of {pair.a.name}, such as "
            f"{flipped['variant'][0]}, are in {pair.b.name} with complementary alleles. "
            "That may be a strand flip; they are not matched.",
            pair.a.name,
            pair.b.name,
        )


def _overlapping_windows(pair: Pair) -> pa.Table:
    """`result_a result_b expected`: results that follow one another along the genome and overlap,
    and how many variants the sparser has in the overlap if they are spread evenly."""
    place = [*pair.match_on, "chrom"]
    columns = ["id", *place, "start_pos", "end_pos", "listed", "members_only"]
    both = pa.concat_tables([pair.a.results, pair.b.results]).select(columns)
    both = with_columns(both, is_a=np.arange(len(both)) < len(pair.a.ids)).drop_null()
    both = ordered(both, *place, "start_pos")
    first, second = both.slice(0, max(len(both) - 1, 0)), both.slice(1)
    end = np.minimum(floats(first["end_pos"]), floats(second["end_pos"]))
    overlap = end - floats(second["start_pos"]) + 1
    densities = (
        floats(rows["listed"]) / (floats(rows["end_pos"]) - floats(rows["start_pos"]) + 1)
        for rows in (first, second)
    )
    keep = (overlap > 0) & booleans(pc.not_equal(first["is_a"], second["is_a"]))
    keep &= ~booleans(pc.and_(first["members_only"], second["members_only"]))
    for name in place:
        keep &= booleans(pc.equal(first[name], second[name]))
    windows = {
        "result_a": pc.if_else(first["is_a"], first["id"], second["id"]),
        "result_b": pc.if_else(first["is_a"], second["id"], first["id"]),
        "expected": overlap * np.minimum(*densities),
    }
    return pa.table(windows).filter(keep)


def _wrong_build(pair: Pair) -> str:
    build = pair.a.version.labels["build"] or pair.b.version.labels["build"] or "the other's"
    return (
        f"The likely cause is the genome build: one of them may not be on {build}."
        f" If it has the wrong {option('build')}, import it again with the right one, and with "
        f"{option('chain')} to lift it."
    )


def _likely_cause(pair: Pair) -> str:
    a, b = pair.a, pair.b
    kind_a, kind_b = _usual_kind(pair, a), _usual_kind(pair, b)
    if kind_a != kind_b:
        return (
            f"{a.name} uses {_KIND_NAMES.get(kind_a, 'coordinates')} and {b.name} uses "
            f"{_KIND_NAMES.get(kind_b, 'coordinates')}, and nothing stored links them. "
            f"Import again with {option('variants')} to give the IDs coordinates."
        )

    def disjoint(name: str) -> bool:
        return not pc.any(pc.is_in(a.results[name], b.results[name])).as_py()

    if kind_a == Kind.TEXT and disjoint("locus"):
        return (
            "IDs that are neither rsIDs nor coordinates match only within one locus name, and "
            f"theirs differ ({a.results['locus'][0]}, {b.results['locus'][0]}). "
            f"Import them with the same {option('locus')}."
        )
    if pair.keying.by_trait and disjoint("trait"):
        return "Both hold several traits, and they share none."
    if kind_a in (Kind.TEXT, Kind.RSID) or disjoint("chrom"):
        return f"They seem to cover different regions; {command('loci')} shows them."
    if len(_overlapping_windows(pair)):
        return f"Yet their regions overlap. {_wrong_build(pair)}"
    return (
        f"They may cover different regions or strands, or one may carry the wrong "
        f"{option('build')}; {option('chain')} lifts between builds."
    )


def _usual_kind(pair: Pair, side: Side) -> Kind:
    query = sa.select(candidate.c.kind).where(of_results(candidate, side.ids[:20]))
    kinds = integers(pair.database.table(query)["kind"])
    usual = Kind(int(np.bincount(kinds, minlength=1).argmax()))
    return Kind.FULL if usual == Kind.UNORDERED_INDEL else usual
