"""Set up the locked environment in .venv, then run something in it. Needs only Python 3.11+.

python3 scripts/run.py demo     any command of `registry`
python3 scripts/run.py test     the tests; further arguments go to pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    definition = b"".join(
        (ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")
    )
    lock = f"installed-{hashlib.sha256(definition).hexdigest()[:16]}"
    done = ENVIRONMENT / f"{lock}{extras}"
    if done.exists():
        return
    print(f"Installing into {ENVIRONMENT}. This takes a minute or two, once.", file=sys.stderr)
    # Afresh for a new lock, or packages that it no longer has would stay and conflict.
    outdated = not any(ENVIRONMENT.glob(f"{lock}*")) and Path(sys.prefix) != ENVIRONMENT
    venv.create(ENVIRONMENT, clear=outdated, with_pip=True, symlinks=os.name != "nt")
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "-c", "constraints.txt", "-e", f".{extras}"], cwd=ROOT):
        sys.exit("The installation failed: see pip's message above.")
    done.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("registry needs Python 3.11 or newer.")
    if arguments[:1] == ["test"]:
        # Trino's client needs lz4, which has no wheel for Python 3.15. Its tests then skip.
        install(f"[postgresql,{'trino,' * (sys.version_info < (3, 15))}dev]")
        return subprocess.call(
            [str(PYTHON), "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT
        )
    install("")
    return subprocess.call([str(PYTHON), "-m", "registry", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
