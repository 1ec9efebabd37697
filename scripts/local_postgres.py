"""Start or stop a PostgreSQL server on loopback, for trying a shared registry.

python scripts/local_postgres.py start FOLDER
python scripts/local_postgres.py stop FOLDER
"""

import argparse
import os
import shutil
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

SUPERUSER = "postgres"


def server_programs() -> Path | None:
    """Debian keeps them off the PATH."""
    debian = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: int(p.parts[-3])
    )
    found = debian[-1] if debian else shutil.which("initdb")
    return Path(found).resolve().parent if found else None


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@dataclass(frozen=True)
class Server:
    """It trusts every local connection, so it is for trying and testing only."""

    folder: Path
    port: int

    def url(self, database: str = "postgres", user: str = SUPERUSER) -> str:
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def start(self, *settings: str) -> None:
        if not (self.folder / "PG_VERSION").exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            if owner := _owner():
                shutil.chown(self.folder, owner)
            self._run("initdb", "-U", SUPERUSER, "-A", "trust", "-E", "UTF8", "--no-sync")
        fixed = ("listen_addresses=127.0.0.1", f"port={self.port}", "unix_socket_directories=")
        options = " ".join(f"-c {setting}" for setting in (*fixed, *settings))
        self._run("pg_ctl", "start", "-w", "-l", str(self.folder / "server.log"), "-o", options)

    def stop(self, mode: str = "fast") -> None:
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    def _run(self, program: str, *arguments: str) -> None:
        programs = server_programs()
        if programs is None:
            raise SystemExit("PostgreSQL is not installed. On Debian: apt-get install postgresql")
        command = [str(programs / program), "-D", str(self.folder), *arguments]
        done = subprocess.run(command, user=_owner(), cwd="/", capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{program} failed: {done.stderr.strip()}")


def _owner() -> str | None:
    """The server refuses to run as root."""
    return SUPERUSER if hasattr(os, "geteuid") and os.geteuid() == 0 else None


def main() -> None:
    parser = argparse.ArgumentParser(description="A PostgreSQL server on loopback.")
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("folder", type=Path, help="where it keeps its data")
    parser.add_argument("--port", type=int, default=54329)
    given = parser.parse_args()
    server = Server(given.folder.absolute(), given.port)
    if given.action == "stop":
        server.stop()
        return
    server.start()
    print(f"export REGISTRY_DB={server.url()}")


if __name__ == "__main__":
    main()
