"""The helpers for Arrow tables against pandas, and the allele rule in memory against SQL."""

import itertools

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from registry.joins import aggregated, first_per, lists_per, looked_up, numbered, suffixed, swapped
from registry.queries.variant_matching import Keying, matching_variants
from registry.store.opening import open_registry
from tests.helpers import records

value = st.sampled_from([None, 1, 2, 3])
tables = st.lists(st.fixed_dictionaries(dict.fromkeys("xyz", value)), max_size=12).map(
    lambda rows: pa.Table.from_pylist(rows, pa.schema(dict.fromkeys("xyz", pa.int64())))
)


def rows_of(table):
    return [tuple(row.values()) for row in table.to_pylist()]


@settings(max_examples=30)
@given(tables, tables, st.sampled_from([["x"], ["x", "y"]]))
def test_looking_up_is_a_left_merge_in_which_null_matches_nothing(rows, source, on):
    source = numbered(first_per(source, on).select(on), "found")
    wanted = rows.to_pandas().merge(source.drop_null().to_pandas(), on=on, how="left")
    assert rows_of(looked_up(rows, source, *on)) == records(wanted, *wanted.columns)


@settings(max_examples=30)
@given(tables)
def test_groupings_are_those_of_pandas(rows):
    frame = rows.to_pandas()
    firsts = frame.sort_values(["y", "z"], ascending=[False, True]).drop_duplicates("x")
    assert rows_of(first_per(rows, ["x"], "-y", "z")) == records(firsts, *"xyz")
    totals = frame.groupby("x", dropna=False).agg(top=("y", "max"), n=("z", "count")).reset_index()
    found = aggregated(rows, ["x"], top=("y", "max"), n=("z", "count"))
    assert set(rows_of(found)) == set(records(totals, "x", "top", "n"))


def test_sides_and_lists():
    rows = pa.table({"row": [0, 0, 2], "pip": [0.1, 0.2, 0.3]})
    assert swapped(suffixed(rows, "a", keep=["row"])).column_names == ["row", "pip_b"]
    assert lists_per(rows, "row", 4, "pip").to_pylist() == [[0.1, 0.2], [], [0.3], []]


def test_alleles_match_alike_in_memory_and_in_sql(db):
    """0 and 1 are the two orders of an SNV, and 2 and 3 the same in a result that holds both."""
    wanted = {*itertools.product((0, 1), repeat=2), (0, 2), (2, 0), (2, 2), (1, 3), (3, 1), (3, 3)}
    variants = pd.DataFrame({"key": 7, "orientation": range(4)})
    found = matching_variants(pa.table(variants), pa.table(variants))
    assert set(rows_of(found.select(["orientation_a", "orientation_b"]))) == wanted

    columns = [(sa.column(name, sa.BigInteger) for name in variants) for _ in "ab"]
    a, b = (
        sa.values(*own, name=side).data(records(variants, *variants))
        for own, side in zip(columns, "ab", strict=True)
    )
    with open_registry(db) as database:
        same = Keying(database, None, both_orders=True).same_variant(a, b)
        query = sa.select(a.c.orientation, b.c.orientation.label("other")).join_from(a, b, same)
        assert set(rows_of(database.table(query))) == wanted
