"""A batch of one result, by variant ID."""

import numpy as np

from registry.maths.configurations import Configurations, posterior
from registry.maths.count_priors import parse_prior
from registry.maths.joint import ListedConfigurations
from registry.maths.priors import log_configuration_priors
from registry.readers.contract import ReadOptions
from registry.readers.discovery import find_runs
from registry.readers.files.source import Source


def read_all(path, **options):
    runs = find_runs([Source(path)])
    return [batch for found, run in runs for batch in found.read(run, ReadOptions(**options))]


def read_one(path, **options):
    (batch,) = read_all(path, **options)
    return batch


def result(batch):
    return batch.results.to_pylist()[0]


def pips(batch):
    return dict(zip(*(batch.variants[name].to_pylist() for name in ("id", "pip")), strict=True))


def configuration(batch, row):
    members = batch.configurations["members"][row].as_py()
    return {batch.variants["id"][member].as_py() for member in members}


def joint(batch):
    lists = batch.configurations["members"].combine_chunks()
    rows = Configurations(np.array(lists.offsets, np.int64), np.array(lists.values, np.int64))
    probability = batch.configurations["probability"].to_numpy()
    return ListedConfigurations(rows, probability, len(batch.variants))


def rebuilt(batch):
    """The posterior from the Bayes factors and the prior that the reader gave."""
    m = len(batch.variants)
    counts = parse_prior(result(batch)["prior"]).log_counts(m)
    log_prior = log_configuration_priors(counts, m, joint(batch).configurations)
    return posterior(batch.configurations["log10_bf"].to_numpy(), log_prior)


def signal_members(batch, signal):
    rows = batch.signal_probabilities
    mine = rows["signal"].to_numpy() == signal
    return rows["variant"].to_numpy()[mine], rows["probability"].to_numpy()[mine]


def signal_sizes(batch):
    return [len(signal_members(batch, signal)[0]) for signal in range(len(batch.signals))]
