"""The examples of docs/priors.md, run from the page."""

import re
import shlex

from tests.helpers import cli
from tests.shared_data import ROOT


def examples():
    """Each command, and the lines shown beneath it."""
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/priors.md").read_text(), re.S)
    return re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks), re.M)


def test_the_page_shows_what_the_commands_print(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(examples()) > 10
    for command, shown in examples():
        program, *words = shlex.split(command)
        if program == "cat":
            (tmp_path / words[0]).write_text(shown)
            continue
        done = cli(*words, db=db)
        assert done.exit_code == shown.startswith("Error:"), done.stderr
        # An import's summary is left off the page.
        if shown or words[0] != "import":
            printed = re.sub(r"(?s)Not shown: .*?every\s+column\.", "", done.stderr) + done.stdout
            assert printed.split() == shown.split(), command
