"""What every format must do. A new one needs only an entry in EXAMPLES."""

import gzip
import math
import re
import shutil

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from registry.errors import InputError
from registry.model.records import REFERENCES, Labels
from registry.readers.contract import ReadOptions
from registry.readers.discovery import find_runs, known_formats
from registry.readers.files.source import Source
from tests.readers.tool_files import write
from tests.shared_data import ROOT, data_path

# The main file of one run, under tests/data; or the text of a table.
EXAMPLES = {
    "beatrice": "tools/beatrice/pip.csv",
    "carma": "tools/r/carma.rds",
    "caviar": "tools/caviar/locus_post",
    "credtools": "tools/credtools/pips.txt.gz",
    "dap": "tools/dap/locus.dap",
    "eqtl-catalogue": "tools/eqtl-catalogue/QTD1.credible_sets.tsv",
    "finemap": "tools/finemap/locus.snp",
    "finemap-inf": "tools/finemap-inf/locus.finemapinf.gz",
    "finngen": "tools/finngen/T1.SUSIE.snp.gz",
    "mesusie": "tools/r/mesusie.rds",
    "mscaviar": "tools/mscaviar/locus_post.txt",
    "multisusie": "variant multisusie_pip converged alpha1 variance1\n"
    + "rs1 0.96 1 0.96 0.1\nrs2 0.03 1 0.03 0.1\nrs3 0.01 1 0.01 0.1",
    "open-targets": "tools/open-targets/part-0.parquet",
    "paintor": "tools/paintor/locus.results",
    "pecotmr": "tools/r/pecotmr_current.rds",
    "pipsort": "tools/pipsort/locus_study0_post.txt",
    "polyfun": "tools/polyfun/locus.txt",
    "sushie": "study/sushie/locus01.sushie.alphas.tsv",
    "susie-inf": "tools/susie-inf/locus.susieinf.gz",
    "susier": "tools/r/susier.rds",
    "susiex": "tools/susiex/locus.snp",
    "table": "locus variant pip\na rs1 0.9\na rs2 0.1\nb rs3 0.5\nb rs4 0.5",
    "xmap": "tools/r/xmap.rds",
}
OPTIONS = ReadOptions(labels=Labels(build="GRCh38", model="multi"))


@pytest.fixture(params=sorted(EXAMPLES))
def name(request):
    return request.param


@pytest.fixture
def main(name, tmp_path):
    """A copy of the example, with the files beside it."""
    if "\n" in EXAMPLES[name]:
        return write(tmp_path / "run/example.tsv", EXAMPLES[name])
    original = data_path(EXAMPLES[name])
    (tmp_path / "run").mkdir()
    beside = original.parent.glob("locus01.*" if name == "sushie" else "*")
    for file in [original] if original.suffix == ".rds" else beside:
        shutil.copyfile(file, tmp_path / "run" / file.name)
    return tmp_path / "run" / original.name


def runs_of(*paths, format_name=None):
    found = find_runs(map(Source, paths), format_name)
    return [(chosen.name, [file.path for file in run]) for chosen, run in found]


def batches_of(path, format_name=None):
    found = find_runs([Source(path)], format_name)
    return [batch for chosen, run in found for batch in chosen.read(run, OPTIONS)]


def content(path):
    with Source(path).open() as stream:
        return stream.read()


def test_its_content_alone_fits_exactly_one_format(name, main, tmp_path):
    nameless = Source(shutil.copyfile(main, tmp_path / "data"))
    fitting = [one for one in known_formats().values() if one.recognises(nameless)]
    own = [one for one in fitting if not one.generic] or fitting
    assert [one.name for one in own] == [name]


def test_any_file_of_a_run_gives_the_same_run(name, main):
    expected = runs_of(main)
    ((found, files),) = expected
    assert (found, files[0]) == (name, main)
    for file in files:
        assert runs_of(file) == runs_of(file, format_name=name) == expected, file.name
    assert runs_of(*reversed(files)) == expected
    assert expected[0] in runs_of(main.parent)


def test_references_stay_in_range_and_in_their_result(main):
    batches = batches_of(main)
    assert batches
    for batch in batches:
        tables = batch.tables()
        assert len(batch.results) and len(batch.variants)
        assert not batch.results["locus"].null_count and not batch.results["file"].null_count
        for table in tables.values():
            owners = []
            for reference in REFERENCES.keys() & set(table.column_names):
                rows, target = table[reference], tables[REFERENCES[reference]]
                if pa.types.is_list(rows.type):
                    owners.clear()
                    rows = pc.list_flatten(rows)
                assert not rows.null_count
                assert all(0 <= row < len(target) for row in pc.unique(rows).to_pylist())
                if reference in ("variant", "signal", "set"):
                    owners.append(target["result"].take(rows).to_pylist())
            assert all(own == owners[0] for own in owners)


@pytest.mark.parametrize("forced", [False, True])
def test_an_empty_file_is_refused_by_name(name, main, forced):
    main.write_bytes(b"")
    with pytest.raises(InputError, match=re.escape(main.name)):
        batches_of(main, name if forced else None)


def test_a_cut_off_download_is_refused_by_name(main):
    whole = main.read_bytes()
    if not whole.startswith((b"\x1f\x8b", b"PAR1")):
        whole = gzip.compress(whole)
    main.write_bytes(whole[: len(whole) * 3 // 4])
    with pytest.raises(InputError, match=re.escape(main.name)):
        batches_of(main)


def test_content_cut_within_a_row_is_refused_by_name(main):
    whole = content(main)
    cut = whole[: max(whole.find(b"\n", len(whole) // 2), len(whole) // 2) + 2]
    main.write_bytes(gzip.compress(cut) if main.suffix in (".gz", ".bgz", ".rds") else cut)
    with pytest.raises(InputError, match=re.escape(main.name)):
        batches_of(main)


def test_a_file_of_another_kind_is_refused_by_name(name, tmp_path):
    with pytest.raises(InputError, match=r"other\.txt"):
        batches_of(write(tmp_path / "other.txt", "gene tissue\nAPOE liver"), name)


def test_it_is_stored_soundly(name, main, file_registry):
    registry = file_registry
    ancestry = "EUR,AFR,EAS" if name == "sushie" else "EUR,AFR"
    stored = registry.import_results(
        main, analysis="a", ancestry=ancestry, build="GRCh38", model="multi"
    )
    assert set(stored.format) == {name}
    assert registry.check().empty
    if EXAMPLES[name].startswith(f"tools/{name}/") and name != "mscaviar":
        # All hold one locus: a certain variant, and a pair with z of 6 and 5.9.
        share = 1 / (1 + math.exp((5.9**2 - 6**2) / 2))
        pips = registry.pips(stored.analysis[0]).pip.nlargest(3)
        assert list(pips) == pytest.approx([1, share, 1 - share], abs=1e-3)


def test_it_is_documented(name):
    assert f"`{name}`" in (ROOT / "docs/formats.md").read_text()
