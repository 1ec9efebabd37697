"""Figures as image files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from registry import progress
from registry.errors import RegistryError
from registry.model.choices import ImageFormat
from registry.output.files import check_output, replacing
from registry.phrases import option

_PNG_PIXELS_PER_INCH = 300


def check_destination(output: Path, image_format: ImageFormat | None) -> None:
    """Refuse what is sure to fail, before the figures are worked out. Nothing is made."""
    if named := _named_format(output):
        if image_format not in (None, named):
            raise RegistryError(
                f"{output} is named as {named}, which contradicts {option('format', image_format)}."
            )
        check_output(output)
        return
    existing = next(path for path in (output, *output.parents) if path.exists())
    if not existing.is_dir():
        raise RegistryError(f"Cannot make the folder {output}: {existing} is a file.")
    if not os.access(existing, os.W_OK):
        raise RegistryError(f"Cannot write in {existing}: permission denied.")


def write_figures(
    charts: dict[str, Any], output: Path, image_format: ImageFormat | None
) -> list[Path]:
    """Into the folder `output`. Given `x.svg`: one figure as that file, several as `x.NAME.svg`."""
    if named := _named_format(output):
        several = [output.with_suffix(f".{name}{output.suffix}") for name in charts]
        paths = several if len(several) > 1 else [output]
    else:
        paths = [output / f"{name}.{image_format or 'svg'}" for name in charts]
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise RegistryError(f"Cannot make the folder {output}: {error.strerror}.") from None
    for path in paths:
        check_output(path)
    for done, (path, chart) in enumerate(zip(paths, charts.values(), strict=True)):
        progress.report("Drawing", done, len(paths))
        with replacing(path) as stream:
            stream.write(_image(chart, named or image_format or "svg"))
    return paths


def file_stems(names: Sequence[str]) -> list[str]:
    """Safe in a file name and distinct, also where letter case is ignored."""
    stems: dict[str, str] = {}
    for name in names:
        stem = base = re.sub(r"[^\w.+-]+", "_", name)[:100].strip("._-") or "locus"
        number = 1
        while stem.casefold() in stems:
            stem = f"{base}_{(number := number + 1)}"
        stems[stem.casefold()] = stem
    return list(stems.values())


def _named_format(output: Path) -> str | None:
    suffix = output.suffix.lower().lstrip(".")
    return suffix if suffix in get_args(ImageFormat) else None


def _image(chart: Any, image_format: str) -> bytes:
    import vl_convert

    # Altair would walk through every value of every row.
    bare = chart.copy(deep=False)
    bare.datasets = {}
    spec = bare.to_dict(validate=False) | {"datasets": chart.datasets}
    if image_format == "svg":
        return vl_convert.vegalite_to_svg(spec).encode()
    if image_format == "png":
        return vl_convert.vegalite_to_png(spec, ppi=_PNG_PIXELS_PER_INCH)
    return vl_convert.vegalite_to_pdf(spec)
