"""Run the commands of docs/tutorial.md and renew their outputs: python -m scripts.tutorial"""

import re
import shlex
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from typer.testing import CliRunner

from registry.cli.commands import app

PAGE = Path(__file__).parent.parent / "docs" / "tutorial.md"
_BLOCK = re.compile(r"(?<=```console\n).*?(?=```)", re.DOTALL)
_COMMAND = re.compile(r"^\$ (registry (?:.*\\\n)*.*)$", re.MULTILINE)
_ENVIRONMENT = {"COLUMNS": "100", "LOGNAME": "you", "REGISTRY_DB": None}
# What differs from run to run is replaced by something as wide.
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?")
_DIGEST = re.compile(r"\b[0-9a-f]{16,}\b")
_PROGRESS = re.compile(r"^[A-Z][\w ]+(\.\.\.|: [\d,]+( of [\d,]+ \(\d+%\))?)\n", re.MULTILINE)


def renewed(page: str) -> str:
    """The page, with what each command prints now. Only one shown as refused may be refused."""
    with TemporaryDirectory() as folder, chdir(folder):
        return _BLOCK.sub(lambda block: _run_block(block[0]), page)


def _run_block(block: str) -> str:
    _, *parts = _COMMAND.split(block)
    return "".join(map(_run, parts[::2], parts[1::2]))


def _run(command: str, shown_before: str) -> str:
    _, *words = shlex.split(command.replace("\\\n", ""))
    done = CliRunner().invoke(app, words, env=_ENVIRONMENT, catch_exceptions=False)
    if bool(done.exit_code) != ("Error:" in shown_before):
        raise RuntimeError(f"`{command}` exited with {done.exit_code}:\n{done.output}")
    output = _TIME.sub("YYYY-MM-DD hh:mm:ss", _PROGRESS.sub("", done.output))
    return f"$ {command}\n" + _DIGEST.sub(lambda digest: "x" * len(digest[0]), output)


if __name__ == "__main__":
    PAGE.write_text(renewed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
