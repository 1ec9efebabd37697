"""The values that parameters take. The CLI and Python offer the same."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Literal

File = str | PathLike[str]
# One name, or several.
Names = str | Iterable[str]
# {"enhancers": 10}, or as a command line gives it: "enhancers=10".
GivenFolds = Mapping[str, float] | Names

Target = Literal["single", "signal", "conditional", "any", "all", "reported"]
SensitivityTarget = Literal["signal", "any", "all"]
Model = Literal["single", "multi"]
PipKind = Literal["tool", "kept"]
Shown = Literal["pips", "counts", "sets"]
ImageFormat = Literal["svg", "png", "pdf"]
TableFormat = Literal["table", "tsv", "csv", "json", "md", "parquet", "xlsx"]
TrackFormat = Literal["vcf", "bed", "bedgraph"]
ToolFormat = Literal[TrackFormat, "flames", "open-targets"]
Role = Literal["reader", "submitter", "admin", "none"]
