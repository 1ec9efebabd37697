"""SHA-256 digests that are equal wherever the same things are stored: they hold no id or stamp.

People cite these, so a recipe never changes. A column that is added later is hashed on its own
and only where it has values, which leaves the digests of earlier results as they were.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.arrays import floats, integers, joined, runs_of, with_columns
from registry.model.catalogue import ANCESTRY_VALUES, VARIANT_STATISTICS, names_of
from registry.model.result_tables import OWNERS, RESULTS_PER_UPLOAD, owners
from registry.store.snapshot import Snapshot
from registry.store.views import LABEL_COLUMNS

# What users' files supplied, by table. Keys, sums, ranks and computed sets follow from these.
_SUPPLIED = {
    "result": [
        "locus trait chrom start_pos end_pos status candidates members_only",
        "pip_definition prior within_count id_prefix",
    ],
    "candidate": [
        "chrom pos ref alt rs label pip",
        "unordered_alleles",
        "weight",
        *sorted(names_of(VARIANT_STATISTICS)),
    ],
    "alias": ["ordinal rs"],
    "signal": [
        "number causal_count count_probability discarded purity log10_bf null_mass",
        "active_probability",
    ],
    "signal_probability": ["signal_id ordinal probability log_bf"],
    "configuration": ["number probability log10_bf log_prior"],
    "configuration_member": ["number ordinal"],
    "stored_set": ["id signal level stated_size purity"],
    "set_member": ["set_id ordinal probability"],
    "ancestry_variant": ["ordinal population ancestry", *sorted(names_of(ANCESTRY_VALUES))],
    "ancestry_signal": ["signal population ancestry measure probability"],
    "annotation": ["kind value_type complete"],
    "annotation_entry": [
        "chrom tile start_pos end_pos ref alt unordered_alleles rs annotated value score gene"
    ],
}
_FINGERPRINTED = ("locus", "trait", "source_digest")


@dataclass(frozen=True)
class Digests:
    """Of one registry. Each upload is read once, and those asked for together in one pass."""

    snapshot: Snapshot
    _outlines: dict[int, str] = field(default_factory=dict)
    _values: dict[int, list[str]] = field(default_factory=dict)

    def outlines(self, version_ids: Iterable[int]) -> dict[int, str]:
        """By upload: over each result's locus, source checksum, candidates and PIP sum."""
        uploads = self.snapshot.uploads_of(version_ids)
        unread = uploads.difference(self._outlines)
        hashes = {upload: (hashlib.sha256(), hashlib.sha256()) for upload in unread}
        for upload, rows in self.snapshot.parts("result", hashes) if hashes else ():
            names = (*_FINGERPRINTED, "listed", "candidate_digest")
            cells = (rows[name].cast(pa.string()).fill_null("") for name in names)
            texts, numbers = hashes[upload]
            texts.update("".join(joined(*cells, "\n", separator="\t").to_pylist()).encode())
            numbers.update(floats(rows["pip_sum"].fill_null(-1)).astype("<f8").tobytes())
        for upload, rows in self.snapshot.parts("annotation", hashes) if hashes else ():
            hashes[upload][0].update(f"{rows['source_digest'][0]}\t{rows['entries'][0]}".encode())
        for upload, both in hashes.items():
            self._outlines[upload] = _digest([part.hexdigest() for part in both])
        return {upload: self._outlines[upload] for upload in uploads}

    def values(self, version_ids: Iterable[int]) -> list[str]:
        """One for each result of these versions, over all its supplied values. Sorted, so that
        neither the order of results nor their division into uploads counts."""
        uploads = self.snapshot.uploads_of(version_ids)
        if unread := uploads.difference(self._values):
            self._values.update({upload: [] for upload in unread})
            for result_id, digest in _value_digests(self.snapshot, unread).items():
                self._values[result_id // RESULTS_PER_UPLOAD].append(digest)
        return sorted(digest for upload in uploads for digest in self._values[upload])

    def version(self, version_id: int) -> str:
        return _digest([self._stated(version_id), sorted(self.outlines([version_id]).values())])

    def release(self, version_ids: Collection[int]) -> str:
        self.outlines(version_ids)
        return _digest(sorted(map(self.version, version_ids)))

    def release_content(self, version_ids: Collection[int]) -> str:
        self.values(version_ids)
        files = defaultdict(set)
        for row in self.snapshot.heads["source_file"].to_pylist():
            files[row["upload_id"]].add((row["name"], row["sha256"]))

        def of_version(version_id: int) -> str:
            own = {file for u in self.snapshot.uploads_of([version_id]) for file in files[u]}
            return _digest([self._stated(version_id), sorted(own), self.values([version_id])])

        return _digest(sorted(map(of_version, version_ids)))

    def changed_releases(self) -> dict[str, str]:
        """By release, the name of a digest that its versions no longer have."""
        return {
            name: key
            for name, release in self.snapshot.releases.items()
            for key, recipe in (("content_digest", self.release_content), ("digest", self.release))
            if recipe(self.snapshot.frozen(name)) != release[key]
        }

    def _stated(self, version_id: int) -> dict[str, Any]:
        version = self.snapshot.versions[version_id]
        names = ("analysis", "number", "action", "reason", *LABEL_COLUMNS)
        return {name: version[name] for name in names if version[name] is not None}


def fingerprints(snapshot: Snapshot, uploads: Collection[int]) -> dict[int, set[int]]:
    """By upload, a number for each result. It stays the same when an update carries the result
    over to another upload, and tells nothing of its values."""
    found: dict[int, set[int]] = {upload: set() for upload in uploads}
    for table, names in (("result", _FINGERPRINTED), ("annotation", ("kind", "source_digest"))):
        for upload, rows in snapshot.parts(table, uploads) if uploads else ():
            cells = (rows[name].fill_null("") for name in names)
            for text in joined(*cells, separator="\t").to_pylist():
                found[upload].add(
                    int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)
                )
    return found


def _value_digests(snapshot: Snapshot, uploads: Collection[int]) -> dict[int, str]:
    hashes: dict[int, Any] = defaultdict(hashlib.sha256)
    # The ids of the signals and sets that the registry computed itself.
    computed: dict[str, list[pa.Array]] = {"signal_id": [], "set_id": []}
    for table, groups in _SUPPLIED.items():
        key, scale = OWNERS[table]
        for _, rows in snapshot.parts(table, uploads):
            if table in ("signal", "stored_set"):
                supplied = _is_supplied(table, rows)
                own = rows["id"].filter(pc.invert(supplied)).chunks
                computed["signal_id" if table == "signal" else "set_id"] += own
                rows = rows.filter(supplied)
            elif key in computed:
                left_out = pa.chunked_array(computed[key], pa.int64())
                rows = rows.filter(pc.invert(pc.is_in(rows[key], left_out)))
            results = owners(table, rows)
            rows = with_columns(rows, **{key: integers(rows[key]) % scale})
            for group in groups:
                _add(hashes, results, f"{table} {group}", rows.select(group.split()))
    return {result_id: digest.hexdigest() for result_id, digest in hashes.items()}


def _is_supplied(table: str, rows: pa.Table) -> pa.ChunkedArray:
    if table == "stored_set":
        return pc.equal(rows["target"], "reported")
    return pc.invert(rows["derived"].fill_null(False))


def _add(hashes: dict[int, Any], results: np.ndarray, title: str, rows: pa.Table) -> None:
    """Feed each result's hash with its rows of these columns, unless they are all null."""
    known = np.column_stack([np.asarray(values.is_valid()) for values in rows.columns])
    if not known.any():
        return
    numbers = np.column_stack([_eight_bytes(values) for values in rows.columns])
    texts = [_utf8(values) for values in rows.columns if pa.types.is_string(values.type)]
    for start, end in runs_of(results):
        if known[start:end].any():
            digest = hashes[int(results[start])]
            digest.update(f"{title} {end - start}".encode())
            digest.update(known[start:end])
            digest.update(numbers[start:end])
            for text, offsets in texts:
                digest.update(text[offsets[start] : offsets[end]])


def _utf8(values: pa.ChunkedArray) -> tuple[memoryview, np.ndarray]:
    """The texts end to end, and where each starts."""
    lengths = _eight_bytes(values)
    everything = pa.ListArray.from_arrays([0, len(values)], values.fill_null("").combine_chunks())
    return memoryview(pc.binary_join(everything, "")[0].as_buffer()), np.append(0, lengths.cumsum())


def _eight_bytes(values: pa.ChunkedArray) -> np.ndarray:
    """A double's bits, a whole number, or a text's length. 0 for null."""
    if pa.types.is_floating(values.type):
        doubles = np.asarray(values.fill_null(0.0), "<f8")
        return np.where(np.isnan(doubles), -1, doubles.view("<i8"))
    whole = pc.binary_length(values) if pa.types.is_string(values.type) else values
    return np.asarray(whole.cast(pa.int64()).fill_null(0), "<i8")


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
