import pytest


@pytest.fixture
def annotate(registry, tmp_path):
    """Store this text as the annotation's file. Spaces in it stand for tabs, and ~ for spaces."""

    def stored(name, text, file="file.txt", **options):
        lines = (line.strip().replace(" ", "\t").replace("~", " ") for line in text.splitlines())
        (path := tmp_path / file).write_text("".join(f"{line}\n" for line in lines if line))
        return registry.annotate(path, name=name, **{"build": "GRCh38", **options})

    return stored
