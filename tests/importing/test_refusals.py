"""Bad input is refused with its file, line and cause, and the registry stays as it was."""

import gzip

import pytest

from registry import InputError, Registry, thresholds
from registry.ingest import candidates
from tests.helpers import cli, store

HEADER = "locus\tvariant\tpip\n"
SIGNALS = "locus\tsignal\tvariant\tprobability\n"
LONG = (HEADER + "".join(f"x\tV{n}\t0.0001\n" for n in range(5000))).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "x\tA\t0.5\nx\tB\t1.3\n", "line 3: pip is 1.3; expected 0 to 1"),
        (HEADER + "x\tA\t-0.1\n", "line 2: pip is -0.1"),
        (HEADER + "x\tA\tinf\n", "line 2: pip is inf"),
        (HEADER + "y\tA\t0.5\nx\tA\t0.5\n\ny\tB\thigh\n", "line 5: pip is 'high'"),
        (HEADER + "y\tA\t0.5\nx\tA\t0.5\n\ny\tB\t2\n", "line 5: pip is 2"),
        (HEADER + "x\tA\tNaN\n", "line 2: pip is 'NaN'"),
        (HEADER + "x\tA\t\n", "line 2: pip is empty"),
        (HEADER + "x\t\t0.5\n", "line 2"),
        (
            HEADER + "x\t1:5:A:G\t0.5\nx\tchr1_5_A_G\t0.4\n",
            "line 3: 1:5:A:G has pip 0.4 here, but is also on line 2",
        ),
        (
            HEADER + "x\tA\t0.6\nx\tB\t0.6\nx\tC\t0.1\n",
            "line 3: under --model single, the PIPs at x sum to 1.3",
        ),
        (
            SIGNALS + "x\t1\tA\t0.6\nx\t1\tB\t0.42\n",
            "line 3: one signal's probabilities at x sum to 1.02",
        ),
        (SIGNALS + "x\t1\tA\t0.6\nx\t1\tA\t0.3\n", "line 3: A has probability 0.3 here"),
        (HEADER + "x\t1:9999999999:A:G\t1\n", "line 2: the position 9999999999"),
        (HEADER + "APOE\tA\t0.6\napoe\tB\t0.4\n", "'APOE' and 'apoe' differ only"),
        ("", "empty"),
        (HEADER, "no rows"),
        (HEADER + "x\tA\t0.5\nx\tB", "line 3"),
        (gzip.compress(LONG)[:-500], "cut off"),
    ],
    ids=lambda value: value if len(value) < 25 and isinstance(value, str) else "",
)
def test_a_bad_file_stores_nothing(db, tmp_path, content, message):
    good, bad = tmp_path / "good.tsv", tmp_path / "bad.tsv"
    good.write_text(HEADER + "fine\tA\t1\n")
    bad.write_bytes(content if isinstance(content, bytes) else content.encode())
    done = cli(
        "import",
        good,
        bad,
        "--analysis",
        "a",
        "--ancestry",
        "EUR",
        "--model",
        "single",
        "--build",
        "38",
        db=db,
    )
    assert done.exit_code == 1
    assert done.stderr.startswith(f"Error: {bad}")
    assert message in done.stderr
    assert done.stderr.endswith("Nothing was imported.\n")
    counts = "select (select count(*) from analysis) + (select count(*) from candidate) as n"
    assert Registry(db).sql(counts).n[0] == 0


def test_a_refused_import_creates_no_registry(tmp_path):
    with pytest.raises(InputError):
        store(Registry(tmp_path / "new.duckdb"), "a", [2.0])
    assert not list(tmp_path.iterdir())


def test_a_table_that_sums_to_1_is_not_thereby_single(registry):
    store(registry, "a", [0.5, 0.5], model=None)
    assert registry.analyses().model[0] == "multi"


def test_a_locus_past_the_limit_is_refused(registry, monkeypatch):
    assert thresholds.MAX_VARIANTS_PER_LOCUS >= 1_000_000
    monkeypatch.setattr(candidates, "MAX_VARIANTS_PER_LOCUS", 3)
    store(registry, "a", [0.1] * 3)
    with pytest.raises(InputError, match="limit of 3 variants"):
        store(registry, "b", [0.1] * 4)


def test_one_locus_from_two_files_is_refused(registry, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.tsv").write_text(HEADER + f"x\t{name}\t1\n")
    with pytest.raises(InputError, match=r"b\.tsv: the locus x is also given by .*a\.tsv"):
        store(registry, "a", tmp_path, model="single")
