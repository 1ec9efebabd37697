"""A purge stays a purge, whichever way registries are copied. REGISTRY_TEST_SEEDS tries harder."""

import os
import random
import warnings
from contextlib import suppress

import pytest

from registry import ConflictError, NotFoundError, Registry, RegistryWarning
from tests.helpers import pip_table, records, store
from tests.stewardship.test_check import damage

SEEDS = int(os.environ.get("REGISTRY_TEST_SEEDS", 1))


@pytest.fixture
def lab(locations):
    return Registry(locations.empty("duckdb"))


def stored_pips(registry):
    return set(registry.sql("select pip from candidate").pip)


def erase(registry, name):
    registry.withdraw(name, reason="consent withdrawn")
    registry.purge(name)


def test_what_the_destination_purged_does_not_come_back(lab, registry, db):
    store(lab, "a", pip_table([1.0], locus="x"))
    lab.copy(destination=db)
    erase(registry, "a")
    store(lab, "a", pip_table([0.5, 0.5], locus="y"), append=True)
    lab.reweight("a", "fixed:k=1", "child")
    lab.release("freeze")
    with pytest.warns(RegistryWarning) as notes:
        assert set(lab.copy(destination=db).action) == {"skipped"}
    assert "a@1 is left out" in str(notes[0].message)
    assert stored_pips(registry) == set()
    # An update carries the old locus to a new upload, where it is still recognised.
    store(lab, "a", pip_table([0.4], locus="y"), update=True)
    lab.copy(destination=db)
    assert stored_pips(registry) == set()
    store(lab, "a", [0.7], replace=True)
    lab.copy(destination=db)
    assert (stored_pips(registry), registry.check().empty) == ({0.7}, True)


@pytest.mark.parametrize("chosen", [None, "b"])
def test_a_purge_is_carried_to_a_mirror(lab, registry, db, chosen):
    store(lab, "b", [1.0])
    lab.copy(destination=db)
    erase(lab, "b")
    copied = lab.copy(destination=db, analyses=chosen)
    assert records(copied, "name", "action", "purged") == [("b", "purged", 1)]
    assert (stored_pips(registry), list(registry.history().action)) == (set(), ["purge"] * 2)
    assert registry.check().empty


def test_a_mirror_follows_a_replacement_whose_first_version_is_purged(lab, registry, db):
    store(lab, "a", [1.0])
    lab.copy(destination=db)
    store(lab, "a", [0.5], replace=True)
    lab.purge("a@1")
    assert records(lab.copy(destination=db), "action", "versions", "purged") == [("updated", 1, 1)]
    assert registry.history().equals(lab.history())
    assert stored_pips(registry) == {0.5}


def test_a_name_can_be_used_again_after_a_purge_even_for_the_same_files(lab, registry, db):
    for pip in (1.0, 0.5, 0.5):
        store(lab, "a", [pip])
        lab.copy(destination=db)
        lab.copy(db)
        assert stored_pips(registry) == stored_pips(lab) == {pip}
        erase(lab, "a")


def test_another_analysis_of_the_same_name_is_never_purged(lab, registry, db):
    store(lab, "a", [1.0])
    erase(lab, "a")
    store(registry, "a", [0.5])
    lab.copy(destination=db)
    damage(lab._db, "update purged_version set digest = null, stored_at = '2100-01-01'")
    with pytest.warns(RegistryWarning, match="may be another analysis"):
        lab.copy(destination=db)
    assert list(registry.history().action) == ["import"]


def test_a_copy_never_deletes_a_version_that_only_the_destination_had(lab, registry, db):
    store(registry, "a", [1.0])
    lab.copy(db)
    lab.relabel("a", study="X")
    registry.relabel("a", study="Y")
    erase(lab, "a")
    with pytest.warns(RegistryWarning) as notes:
        lab.copy(destination=db)
    assert [note.message.kind for note in notes] == ["purged", "not_purged", "withdrawn"]
    assert registry.analyses().empty
    registry.restore("a")
    lab.copy(destination=db)
    assert records(registry.analyses(), "study", "variants") == [("Y", 1)]


def test_a_purge_of_schema_0001_still_keeps_its_version_out(lab, registry, db):
    store(lab, "a", [1.0])
    lab.copy(destination=db)
    erase(registry, "a")
    damage(db, "delete from purged_result; update purged_version set digest = null")
    lab.relabel("a", study="renamed")
    lab.copy(destination=db)
    assert stored_pips(registry) == set()


def test_what_a_release_holds_is_withdrawn_and_not_purged(lab, registry, db):
    store(lab, "a", [1.0])
    lab.copy(destination=db)
    registry.release("cited")
    erase(lab, "a")
    for action in ("withdrawn", "skipped"):
        with pytest.warns(RegistryWarning, match="the release cited holds it"):
            assert list(lab.copy(destination=db).action) == [action]
    assert list(registry.history().action) == ["import", "withdraw"]
    assert list(registry.pips("a", release="cited").pip) == [1.0]


def test_a_submitter_withdraws_and_an_admin_finishes_the_purge(lab, url_of):
    store(lab, "a", [1.0])
    lab.copy(destination=url_of("lab1"))
    erase(lab, "a")
    with pytest.warns(RegistryWarning) as notes:
        assert list(lab.copy(destination=url_of("lab2")).action) == ["skipped"]
    assert [note.message.kind for note in notes] == ["not_purged", "not_withdrawn"]
    with pytest.warns(RegistryWarning, match="only an admin may purge"):
        assert list(lab.copy(destination=url_of("lab1")).action) == ["withdrawn"]
    assert list(lab.copy(destination=url_of("boss")).action) == ["purged"]
    central = Registry(url_of("viewer"))
    assert (stored_pips(central), central.check().empty) == (set(), True)


class Site:
    """A registry, and a plain account of it. Each result is known by its one PIP."""

    def __init__(self, db):
        self.db, self.registry, self.purged = db, Registry(db), set()
        self.look()

    def look(self):
        rows = self.registry.sql("select analysis, version, pip from all_pips")
        self.held = set(rows.pip)
        self.versions = sorted(set(records(rows, "analysis", "version")))

    def current(self):
        return sorted(
            records(self.registry.sql("select analysis, pip from pips"), "analysis", "pip")
        )


def act(choose, site, pip):
    registry, name = site.registry, choose.choice("ab")
    table = pip_table([pip], locus=choose.choice("xy"))
    steps = [
        lambda: store(registry, name, table, update=True),
        lambda: store(registry, name, table, replace=True),
        lambda: registry.relabel(name, study=str(pip)),
        lambda: registry.withdraw(name, reason=str(pip)),
        lambda: erase(registry, name),
        lambda: registry.purge("{}@{}".format(*choose.choice(site.versions or [(name, 1)]))),
        lambda: registry.restore("{}@{}".format(*choose.choice(site.versions or [(name, 1)]))),
    ]
    before = site.held
    with suppress(ConflictError, NotFoundError):
        choose.choices(steps, [4, 2, 1, 1, 1, 3, 1])[0]()
    site.look()
    site.purged |= before - site.held


def copy(source, destination):
    before = destination.held
    try:
        with warnings.catch_warnings(
            record=True, action="always", category=RegistryWarning
        ) as said:
            source.registry.copy(destination=destination.db)
    except ConflictError:
        destination.look()
        assert destination.held == before
        return False
    destination.look()
    kinds = {getattr(note.message, "kind", None) for note in said}
    assert not destination.held & destination.purged, "purged results came back"
    assert before - destination.held <= source.purged, "something was lost"
    if destination.held & source.purged:
        assert "not_purged" in kinds
    if "left_out" not in kinds:
        assert source.held <= destination.held
    destination.purged |= source.purged - destination.held
    again = source.registry.copy(destination=destination.db)
    assert not again.versions.any()
    assert not again.purged.any()
    return True


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_history_of_three_registries(locations, engine, seed):
    """The lab and the centre both edit and purge. The mirror only ever copies the lab."""
    choose = random.Random(seed + (engine == "postgresql") * 1000)
    lab, centre, mirror = (Site(locations.empty(kind)) for kind in ("duckdb", engine, engine))
    for step in range(1, 19):
        act(choose, choose.choices([lab, centre], [3, 1])[0], step / 100)
        if choose.random() < 0.5:
            copy(*choose.sample([lab, centre], 2))
        if choose.random() < 0.25:
            assert copy(lab, mirror), "a mirror that was never edited was refused"
            assert (mirror.held, mirror.current()) == (lab.held, lab.current())
    for site in (lab, centre, mirror):
        assert site.registry.check().empty
