"""A report's loci. Analyses name and cut regions differently, so one locus is all the results
that met through their variants."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from registry.arrays import Integers, booleans, factorise, floats, follow, integers


@dataclass(frozen=True)
class Place:
    name: str
    chrom: str | None
    region: str


def components(count: int, links: Integers) -> Integers:
    """For each of `count` items, the lowest that it is linked to, however indirectly."""
    lowest = np.arange(count)
    while (lowest[links[0]] != lowest[links[1]]).any():
        for own, other in (links, links[::-1]):
            np.minimum.at(lowest, lowest[own], lowest[other])
        lowest = lowest[lowest]
    return lowest


def find_places(results: pa.Table, links: Integers) -> tuple[Integers, list[Place]]:
    """Each result's place, in genomic order; -1 where none of its results is `wanted`."""
    links = np.hstack([links[:, (links >= 0).all(axis=0)], _namesakes(results)])
    group = components(len(results), links)
    members: dict[int, list[dict[str, Any]]] = {
        int(own): [] for own in group[booleans(results["wanted"])]
    }
    columns = ["locus", "own_trait", "chrom", "start_pos", "end_pos"]
    for own, row in zip(group.tolist(), results.select(columns).to_pylist(), strict=True):
        members.get(own, []).append(row)
    order = sorted(members, key=lambda own: _genomic_order(members[own][0]))
    place = np.full(len(results), -1)
    place[order] = np.arange(len(order))
    return follow(place, group), [_described(members[own]) for own in order]


def _namesakes(results: pa.Table) -> Integers:
    """Links within one name and region, for loci that the first analysis lacks."""
    name, first = factorise(results["locus"], results["own_trait"], results["chrom"])
    start, end = floats(results["start_pos"]), floats(results["end_pos"])
    other, analysis = first[name], integers(results["version_row"])
    apart = (start > end[other]) | (end < start[other]) | (analysis == analysis[other])
    return np.stack([np.arange(len(results)), other])[:, ~apart]


def _genomic_order(result: dict[str, Any]) -> tuple[bool, int, str, int]:
    chrom = result["chrom"] or ""
    return not chrom, int(chrom) if chrom.isdigit() else 99, chrom, result["start_pos"] or 0


def _described(results: list[dict[str, Any]]) -> Place:
    traits = list(dict.fromkeys(filter(None, (result["own_trait"] for result in results))))
    name = results[0]["locus"] + (f" ({', '.join(traits[:3])})" if traits else "")
    placed = [result for result in results if result["chrom"] and result["start_pos"] is not None]
    if not placed:
        return Place(name, None, "")
    start, end = min(one["start_pos"] for one in placed), max(one["end_pos"] for one in placed)
    return Place(name, placed[0]["chrom"], f"chr{placed[0]['chrom']}:{start:,}-{end:,}")
