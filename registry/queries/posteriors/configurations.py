"""`configurations`."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import as_lists, booleans, floats, integers, nullable, sorted_by, with_columns
from registry.model.identity import names
from registry.queries.posteriors.joint_results import able_results, placed
from registry.store.database import Database
from registry.store.loading import load_table
from registry.store.schema import configuration, configuration_member

NULL = "NULL"
NEEDS_LIST = "FINEMAP's .config, DAP's output or a table with a configuration column"


def top_configurations(
    database: Database, results: pa.Table, top: int | None, floor: float
) -> pa.Table:
    """Each result's configurations, the most probable first, down to rank `top` and to `floor`."""
    with_list = booleans(results["configuration_mass"].is_valid())
    results = able_results(results, with_list, "configurations", f"they come from {NEEDS_LIST}")
    ids = integers(results["id"])
    rows = load_table(
        database,
        "configuration",
        ids,
        configuration.c.probability >= floor,
        *([configuration.c.number <= top] if top else []),
    )
    last = int(integers(rows["number"]).max(initial=0))
    members = load_table(
        database, "configuration_member", ids, configuration_member.c.number <= last
    )
    candidates = load_table(database, "candidate", ids)

    variants = with_columns(candidates.select(["result_id", "ordinal"]), variant=names(candidates))
    keys, sizes = ["result_id", "number"], integers(rows["size"])
    if len(members) > sizes.sum():
        members = members.join(rows.select(keys), keys, join_type="left semi", use_threads=False)
    members = members.join(variants, ["result_id", "ordinal"], join_type="inner", use_threads=False)
    members = sorted_by(members, *keys, "ordinal")
    lists = as_lists(members["variant"], np.append(0, np.cumsum(sizes)))
    log_prior = floats(rows["log_prior"])
    return with_columns(
        placed(results, rows.select(["result_id"])),
        rank=rows["number"],
        configuration=pc.if_else(sizes == 0, NULL, pc.binary_join(lists, ",")),
        size=rows["size"],
        probability=rows["probability"],
        log10_bf=rows["log10_bf"],
        prior=nullable(np.exp(log_prior)),
        log10_prior=nullable(log_prior / math.log(10)),
    )
