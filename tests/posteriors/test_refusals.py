import pytest

from registry.errors import RegistryError
from tests.helpers import pip_table, signal_table
from tests.posteriors.asking import DENSE, PAIRS, SPARSE, listing

FACTORS = listing({"A": 1, "B": 0.5, "A,B": 2}, "log10_bf")


def test_bad_imports_store_nothing(user):
    user.store("good", listing(PAIRS))
    pips = pip_table(dict.fromkeys("ABCD", 0.5))
    for tables, prior, message in [
        ([FACTORS], "counts:1=0.5,2=0.4", "sum to 0.9, but must sum to 1"),
        ([FACTORS], "counts:1=1.2,2=-0.2", "negative probability"),
        ([FACTORS], "sparse", "does not define a prior"),
        ([FACTORS], None, "no posterior without a prior"),
        ([listing({"A,B": 0.5, "B,A": 0.5})], None, r"line 3: .*listed twice \(also on line 2"),
        ([listing({"A,A": 1})], None, "names A twice"),
        ([pips, listing({"A,B": 0.5, "C,E": 0.5})], None, "line 3: E is an unknown variant"),
        ([listing({"A": 0.6, "B": 0.42})], None, "line 3: .*sum to 1.02"),
        ([listing({"A": 0.6, "A,B": 0.4})], "fixed:k=1", "line 3: .*its prior is 0"),
        ([pips, listing({"A,B": 0.6, "C,D": 0.4})], None, "A has PIP 0.5, but .* sum to 0.6"),
        ([pips, listing({"A,B": 0.45, "C,D": 0.45, "NULL": 0.08})], None, "only 0.02 is unlisted"),
        ([FACTORS.assign(probability=[0.2, 0.1, 0.7])], "fixed:k=2", "its prior is 0"),
        ([FACTORS.assign(probability=[0.2, 0.1, 0.7])], "uniform:min=1,max=2", "the prior give"),
    ]:
        with pytest.raises(RegistryError, match=message):
            user.store("bad", *tables, prior=prior, model="multi")
    assert [row["analysis"] for row in user.analyses()] == ["good"]
    user.store("cut", pips, listing({"A,B": 0.45, "C,D": 0.45}), model="multi")
    assert user.pip("cut") == user.pip("good")


def test_bad_priors_within_a_count(local):
    def table(rows):
        return {"configuration_prior": local.file(listing(rows))}

    for options, message in [
        (table({"A": 0.5, "B": 0.4, "A,B": 1}), "sums to 0.9 over the configurations of size 1"),
        (table({"A": 0.5, "B": 0.5}), "no configuration of that size"),
        (table({"A": 0.5, "Z": 0.5, "A,B": 1}), "line 3: Z is not a candidate"),
        (table({"A": 1, "A,B": 0.5, "B,A": 0.5}), "line 4: .*listed twice"),
        (table({"A": 1, "A,B": 0.5, "B,B": 0.5}), "line 4: .*names a variant twice"),
        ({"weights": local.weights({"A": 1})}, "no weight for B"),
        ({"weights": local.weights({"A": 1, "B": -1})}, "line 3: weight is -1"),
        ({"weights": local.weights({"A": 1, "B": 0})}, "more causal variants than the 1"),
        ({"weights": local.weights({"A": 1, "B": 1}), **table({"A": 1})}, "not both"),
    ]:
        with pytest.raises(RegistryError, match=message):
            local.store("bad", FACTORS, prior=SPARSE, **options)


def test_what_cannot_be_reweighted(caller):
    caller.store("unknown", listing(PAIRS))
    caller.store("no_null", listing({"A": 0.6, "B": 0.1, "A,B": 0.3}), prior="counts:1=0.5,2=0.5")
    caller.store("marginal", pip_table(dict.fromkeys("AB", 0.8)), model="multi")
    caller.store("effects", signal_table({"A": 0.6, "B": 0.4}))
    caller.store("cut", pip_table({"A": 0.6, "B": 0.36}), model="single", candidates=9)
    caller.store("zero", pip_table({"A": 1, "B": 0}, weight=[1, 0]), model="single")
    weights = {"weights": caller.weights({"A": 1, "B": 2})}
    for parent, options, message in [
        ("unknown", {"prior": "fixed:k=2"}, "neither Bayes factors nor a known prior"),
        ("no_null", {"prior": DENSE}, "not known against the null, so count 0 cannot gain"),
        ("no_null", {"prior": "susie:L=3"}, "need a prior on the causal count"),
        ("no_null", {}, "Give the new prior"),
        ("no_null", {"keep_weights": True, **weights}, "Give one of"),
        ("no_null", {"prior": "fixed:k=1", "as_": "no_null", "replace": True}, "another name"),
        ("no_null", {"prior": "fixed:k=1", "as_": "cut"}, "already holds other results"),
        ("marginal", weights, "Marginal PIPs"),
        ("effects", {"prior": DENSE}, "only their variant weights can change"),
        ("effects", {"weights": caller.weights({"A": 0, "B": 0})}, "every weight is 0"),
        ("cut", weights, "lists only some"),
        ("cut", {"prior": "fixed:k=1"}, "lists only some"),
        ("zero", weights, "cannot gain weight"),
    ]:
        with pytest.raises(RegistryError, match=message):
            caller.reweight(parent, **{"as_": "child", **options})
    assert len(caller.analyses()) == 6
