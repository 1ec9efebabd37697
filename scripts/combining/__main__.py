"""Print the tables of docs/combining.md.

    python -m scripts.combining [--loci 1000] [--seed 2] [--fits FOLDER] [--timing]

A FOLDER holds other fits to judge: eur, afr, eas and joint, each a .tsv.gz, and causal.tsv.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from registry import Registry
from registry.arrays import with_columns
from registry.ingest.options import ImportOptions
from registry.ingest.reading import Read
from registry.ingest.staging import Staging
from registry.model.records import Batch
from registry.notes import collecting
from registry.services.curation.importing import submit
from scripts.combining.simulation import COHORTS, Fit, simulate
from scripts.combining.verdicts import verdicts

STUDY = Path(__file__).parents[2] / "tests/data/study"
BUILD = "GRCh38"
PARENTS = [ancestry.lower() for ancestry in COHORTS]
ANCESTRIES = {name: name.upper() for name in PARENTS} | {"joint": ",".join(COHORTS)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loci", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2, help="The rule was tuned on seed 1.")
    parser.add_argument("--fits", type=Path)
    parser.add_argument("--timing", action="store_true", help="Also time signals and combine.")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        registry = Registry(location := Path(folder, "fits.duckdb"))
        if given.fits:
            fits = {name: given.fits / f"{name}.tsv.gz" for name in ANCESTRIES}
            for name, path in fits.items():
                registry.import_results(path, analysis=name, ancestry=ANCESTRIES[name], build=BUILD)
            causal = pd.read_csv(given.fits / "causal.tsv", sep="\t")
        else:
            causal = store_simulation(location, given.seed, given.loci)
        print_table(str(given.fits or f"{given.loci} loci of seed {given.seed}"), registry, causal)
        if given.timing:
            print_times(registry)

        registry = Registry(Path(folder, "study.duckdb"))
        for name in PARENTS:
            paths = sorted(STUDY.glob(f"susie/*.{name.upper()}.rds"))
            registry.import_results(paths, analysis=name, ancestry=name.upper(), build=BUILD)
        registry.import_results(
            STUDY / "sushie", analysis="joint", ancestry=ANCESTRIES["joint"], build=BUILD
        )
        causal = pd.read_csv(STUDY / "expected/truth.tsv", sep="\t")
        print_table("susieR and SuShiE on the simulated study", registry, causal)


def print_table(title: str, registry: Registry, causal: pd.DataFrame) -> None:
    registry.combine(PARENTS, as_="combined")
    print(f"\n{title}\n{verdicts(registry, PARENTS, causal).round(3).to_string(index=False)}")


def print_times(registry: Registry) -> None:
    commands: dict[str, Callable[[int], object]] = {
        "signals": lambda _: registry.signals(PARENTS),
        "combine": lambda turn: registry.combine(PARENTS, as_=f"timed{turn}"),
    }
    for name, run in commands.items():
        times = []
        for turn in range(3):
            start = time.process_time()
            run(turn)
            times.append(time.process_time() - start)
        print(f"{name}: {min(times):.2f} CPU seconds")


def store_simulation(location: Path, seed: int, count: int) -> pd.DataFrame:
    """Returns the causal variants. No table holds discarded effects, so these are staged."""
    loci = [simulate(seed, number) for number in range(count)]
    with Staging() as staging, collecting():
        for name, ancestry in ANCESTRIES.items():
            reads = (_read(number, locus.fits[name]) for number, locus in enumerate(loci))
            staging.add(reads, ImportOptions(name, ancestry, BUILD), {})
        submit(location, staging.analyses())
    rows = [
        (_variant(number, place), ancestry)
        for number, locus in enumerate(loci)
        for ancestry, places in locus.causal.items()
        for place in places
    ]
    return pd.DataFrame(rows, columns=["variant", "ancestry"])


def _variant(locus: int, place: int) -> str:
    return f"1:{(locus + 1) * 100_000 + 100 * place}:A:G"


def _read(number: int, fit: Fit) -> Read:
    alpha, locus = fit.alpha[:, fit.candidates], f"L{number}"
    signal, variant = np.indices(alpha.shape).reshape(2, -1)
    batch = Batch.of(
        results={"locus": locus, "file": locus, "pip_from": "signals"},
        variants={"id": [_variant(number, int(own)) for own in np.flatnonzero(fit.candidates)]},
        signals={"number": np.arange(len(alpha)) + 1, "discarded": fit.discarded},
        signal_probabilities={"signal": signal, "variant": variant, "probability": alpha.ravel()},
    )
    results = with_columns(batch.results, source_digest=[locus])
    return Read(replace(batch, results=results), "simulation", ())


if __name__ == "__main__":
    main()
