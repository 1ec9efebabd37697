"""Tables to publish and files for other tools are the same from a cluster as from a file."""

import pandas as pd

from registry import Registry
from tests.publishing.test_own_tables import ODD
from tests.shared_data import data_path
from tests.trino.stand_in import StandIn, serving
from tests.trino.test_compiled_queries import assert_fit_for_trino


def test_a_cluster_gives_the_same_files(registry, db, exported, tmp_path):
    fit, joint = data_path("study/susie/locus02.EUR.rds"), data_path("tools/susiex")
    registry.import_results(fit, analysis="eur", ancestry="EUR", build="GRCh38")
    registry.import_results(joint, analysis="joint", ancestry="EUR,AFR", build="GRCh38")
    registry.release("paper")
    with serving(server := StandIn(exported(db))) as url:
        cluster = Registry(url)
        for name, source in (("file", registry), ("cluster", cluster)):
            source.deposit(tmp_path / name, release="paper")
            source.sets("eur", format="open-targets", output=tmp_path / name / "sets.pq")
        pd.testing.assert_frame_equal(cluster.bayes_factors("eur"), registry.bayes_factors("eur"))
        for sql in server.statements:
            assert_fit_for_trino(sql)
        found = cluster.sql("select text from mine", tables={"mine": ODD})
    assert list(found.text.dropna()) == ODD["text"].drop_null().to_pylist()
    for file in (tmp_path / "file").iterdir():
        assert file.read_bytes() == (tmp_path / "cluster" / file.name).read_bytes(), file.name
