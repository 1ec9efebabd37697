"""Finding the causal variants among each analysis's candidates."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from registry.arrays import integers, with_columns
from registry.errors import RegistryError, bad_input, some_of
from registry.joins import numbered
from registry.model.identity import BOTH_ORDERS, parse_ids
from registry.notes import note
from registry.phrases import command, option
from registry.queries.comparing.pairing import common_build
from registry.queries.sample_sources import words_of
from registry.queries.scope import Scope, all_human
from registry.queries.variant_matching import Keying, matching_variants
from registry.readers.ancestry_names import ANCESTRIES
from registry.readers.files.source import Source, TableInput
from registry.readers.side_files.truth import read_truth
from registry.store.expressions import among, as_written, of_results
from registry.store.schema import alias, candidate, result
from registry.store.versions import Version, read_versions

Row = dict[str, Any]
# A causal variant, and the trait for which it is causal.
Causal = tuple[Any, ...]


@dataclass(frozen=True)
class Truth:
    source: Source
    rows: pa.Table

    @classmethod
    def read(cls, table: TableInput) -> "Truth":
        return cls(source := Source.of(table), read_truth(source))


@dataclass(frozen=True)
class Judged:
    """One analysis, and the causal variants by which it is judged."""

    version: Version
    results: pa.Table
    # A row for each result that lists one: `causal result_id ordinal pip pip_kept`.
    listed: list[Row]
    unlisted: int  # the causal variants that no result lists

    @property
    def lists_all_candidates(self) -> bool:
        return not any(self.results["members_only"].to_pylist())

    @property
    def causal(self) -> int:
        """All of them, whether it lists them or not."""
        return len({row["causal"] for row in self.listed}) + self.unlisted


def judged_by(scope: Scope, versions: Sequence[Version], truth: Truth) -> list[Judged]:
    build, results = common_build(versions), scope.results(versions)
    parsed = parse_ids(truth.rows["id"].combine_chunks(), all_human(versions))
    rows = with_columns(truth.rows, **dict(zip(parsed.column_names, parsed.columns, strict=True)))
    causal = numbered(rows, "row").to_pylist()
    _refuse_unknown_labels(scope, versions, results, causal, truth)
    ids, keying = integers(results["id"]), Keying.of(scope, results, build, against_all=True)
    keys = keying.with_keys(_stored_keys(scope, results, build, causal, truth))
    query = keying.candidates(ids, *candidate.c["ordinal", "pip", "pip_kept"])
    stored = scope.database.table(
        query.where(among(query.selected_columns.key, integers(keys["key"])))
    )
    matches = defaultdict(list)
    for match in matching_variants(keys, stored).to_pylist():
        matches[match["row_a"]].append(match)
    if not matches and not scope.locus:
        raise RegistryError(
            f"None of the {len(causal):,} variants of {truth.source}, such as {causal[0]['id']}, "
            "is in these analyses. Check their build and how they are written."
        )
    own = (results.filter(integers(results["version_row"]) == row) for row in range(len(versions)))
    return [
        _judged(scope, version, own_results, causal, matches, truth)
        for version, own_results in zip(versions, own, strict=True)
        if len(own_results)
    ]


def _refuse_unknown_labels(
    scope: Scope, versions: Sequence[Version], results: pa.Table, causal: list[Row], truth: Truth
) -> None:
    """A misspelled ancestry or trait would pass for another's, and its row be left out."""
    stored = [*read_versions(scope.database, sa.true()), *versions]
    ancestries = {name.upper() for one in stored for name in words_of(one, "ancestry")}
    traits = {one.labels["trait"] for one in stored}
    traits |= set(scope.database.table(sa.select(result.c.trait).distinct())["trait"].to_pylist())
    traits -= {None}
    folded = {trait.casefold() for trait in traits}
    # An analysis without such a label is judged by all rows, so none is left out.
    by_ancestry = any(words_of(one, "ancestry") for one in versions)
    by_trait = results["trait"].null_count < len(results)

    def refusal(row: Row, label: str, known: set[str]) -> RegistryError:
        return bad_input(
            truth.source.path,
            row["line"],
            f"no analysis has the {label} '{row[label]}'. They have {some_of(sorted(known), 20)}. "
            "Name it as they do, or remove the row.",
        )

    for row in causal:
        if by_ancestry and _ancestries(row) - ancestries - ANCESTRIES:
            raise refusal(row, "ancestry", ancestries)
        if by_trait and row["trait"] and row["trait"].casefold() not in folded:
            raise refusal(row, "trait", traits)


def _ancestries(row: Row) -> set[str]:
    return {name.strip().upper() for name in (row["ancestry"] or "").split(",")} - {""}


def _stored_keys(
    scope: Scope, results: pa.Table, build: str | None, causal: list[Row], truth: Truth
) -> pa.Table:
    """`row variant_key orientation`: each way in which a row of the truth is stored. Any analysis
    in force may tie an rsID to its coordinates."""
    numbers = {row["rs"] for row in causal if row["rs"]}
    texts = sorted({row["id"] for row in causal if not row["rs"] and not row["pos"]})
    named = ("result_id", "variant_key", "orientation", "chrom", "pos", "ref", "alt", "rs")
    visible = sa.or_(
        of_results(candidate, integers(results["id"])),
        candidate.c.result_id.in_(scope.results_in_force(build).correlate(None)),
    )
    rows = (
        sa.select(*candidate.c[named], candidate.c.unordered_alleles, result.c.locus)
        .add_columns(as_written().label("written"))
        .join_from(candidate, result, result.c.id == candidate.c.result_id)
    )
    ways = [
        among(candidate.c.pos, (row["pos"] for row in causal if row["pos"])),
        among(candidate.c.rs, numbers),
        candidate.c.label.in_(texts) & of_results(candidate, integers(results["id"])),
    ]
    known = defaultdict(list)
    for row in scope.database.rows(sa.union(*(rows.where(way, visible) for way in ways))):
        for handle in ((row["chrom"], row["pos"]), row["rs"], row["written"]):
            known[handle].append(row)
    further = sa.select(*alias.c["result_id", "variant_key", "rs"])
    for row in scope.database.rows(further.where(among(alias.c.rs, numbers))) if numbers else ():
        known[row["rs"]].append(row | {"orientation": 0})

    found = set[tuple[int, int, int]]()
    for row in causal:
        if row["rs"]:
            fitting = known[row["rs"]]
        elif row["pos"]:
            fitting = [own for own in known[row["chrom"], row["pos"]] if _alleles_fit(row, own)]
        else:
            # A name that is only text, such as snp12, may be another variant at each locus.
            fitting = [own for own in known[row["id"]] if row["locus"] in (None, own["locus"])]
            if len({own["variant_key"] for own in fitting}) > 1:
                problem = f"several loci have a variant {row['id']}. Add the column locus."
                raise bad_input(truth.source.path, row["line"], problem)
        for own in fitting:
            # The order that the truth gives decides, where a result holds an SNV in both.
            swapped = bool(row["ref"] and own.get("ref") and row["ref"] != own["ref"])
            found.add((row["row"], own["variant_key"], own["orientation"] ^ swapped))
    names = ("row", "variant_key", "orientation")
    return pa.Table.from_pylist(
        [dict(zip(names, values, strict=True)) for values in sorted(found)],
        pa.schema(dict.fromkeys(names, pa.int64())),
    )


def _alleles_fit(asked: Row, stored: Row) -> bool:
    wanted, alleles = (asked["ref"], asked["alt"]), (stored["ref"], stored["alt"])
    if not asked["ref"] or not stored["ref"] or wanted == alleles:
        return True
    either_order = len("".join(alleles)) == 2 or stored["unordered_alleles"]
    return bool(either_order and stored["orientation"] < BOTH_ORDERS and wanted == alleles[::-1])


def _judged(
    scope: Scope,
    version: Version,
    results: pa.Table,
    causal: list[Row],
    matches: dict[int, list[Row]],
    truth: Truth,
) -> Judged:
    places = results.select(["id", "locus", "trait", "chrom", "start_pos", "end_pos"]).to_pylist()
    traits = {place["id"]: (place["trait"] or "").casefold() for place in places}
    own = _of_traits(version, set(traits.values()), _of_ancestries(version, causal, truth), truth)
    listed, unlisted = {}, set[Causal]()
    for row in own:
        trait = (row["trait"] or "").casefold()
        found = [match for match in matches.get(row["row"], ()) if match["result_id_b"] in traits]
        found = [m for m in found if not trait or traits[m["result_id_b"]] in ("", trait)]
        ordinals: dict[int, int] = {}
        for match in found:
            result_id, ordinal = match["result_id_b"], match["ordinal_b"]
            if ordinals.setdefault(result_id, ordinal) != ordinal:
                problem = f"{row['id']} fits several variants of {version.name}. Give its alleles."
                raise bad_input(truth.source.path, row["line"], problem)
            order = match["orientation_b"] if match["orientation_b"] >= BOTH_ORDERS else 0
            listed[result_id, ordinal] = {
                "causal": (match["key"], order, traits[result_id]),
                **{n: match[f"{n}_b"] for n in ("result_id", "ordinal", "pip", "pip_kept")},
            }
        if not found and (not scope.locus or any(_lies_in(row, place) for place in places)):
            unlisted.add((row["id"], None if row["rs"] or row["pos"] else row["locus"], trait))
    return Judged(version, results, list(listed.values()), len(unlisted))


def _of_ancestries(version: Version, causal: list[Row], truth: Truth) -> list[Row]:
    own = {name.upper() for name in words_of(version, "ancestry")}
    if not own:
        if any(map(_ancestries, causal)):
            text = f"{version.name} has no known ancestry, so it is judged by the causal variants"
            note("unknown_ancestry", f"{text} of all ancestries.", version.name)
        return causal
    if rows := [row for row in causal if not _ancestries(row) or _ancestries(row) & own]:
        return rows
    raise RegistryError(
        f"{truth.source} has no causal variant for {version.labels['ancestry']}, the ancestry of "
        f"{version.name}. It has {some_of(sorted(set().union(*map(_ancestries, causal))))}. Name "
        "the ancestries alike, or leave that column out."
    )


def _of_traits(version: Version, traits: set[str], causal: list[Row], truth: Truth) -> list[Row]:
    """`traits` are those of its results, and hold "" where one is not known."""
    stated = sorted({row["trait"].casefold() for row in causal if row["trait"]})
    if "" in traits and len(stated) > 1:
        raise RegistryError(
            f"{truth.source} has several traits, and that of {version.name} is not known. State "
            f"it with {command('relabel', version.analysis)} and {option('trait')}."
        )
    if "" in traits:
        return causal
    if rows := [row for row in causal if not row["trait"] or row["trait"].casefold() in traits]:
        return rows
    raise RegistryError(
        f"{truth.source} has no causal variant for {some_of(sorted(traits))} of {version.name}. "
        f"It has {some_of(stated)}. Name the traits alike, or leave that column out."
    )


def _lies_in(row: Row, place: Row) -> bool:
    if row["locus"] == place["locus"]:
        return True
    placed = row["pos"] and place["start_pos"] and row["chrom"] == place["chrom"]
    return bool(placed and place["start_pos"] <= row["pos"] <= place["end_pos"])
