"""Start or stop a Trino coordinator and two workers on loopback, for trying a cluster.

micromamba create -y -p PREFIX -c conda-forge trino-server
python scripts/local_trino.py start FOLDER --prefix PREFIX
python scripts/local_trino.py stop FOLDER --prefix PREFIX
"""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import trino

HOST = "127.0.0.1"
COORDINATOR = "coordinator"
WORKERS = ("worker1", "worker2")
NODES = (COORDINATOR, *WORKERS)
_START_SECONDS = 600
_JVM_OPTIONS = (
    "-XX:+UseG1GC",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:ReservedCodeCacheSize=256M",
    "-Djdk.attach.allowAttachSelf=true",
    # Three machines' worth of optimising compilers would take this one's cores from the queries.
    "-XX:TieredStopAtLevel=1",
)


@dataclass(frozen=True)
class Cluster:
    """It trusts every local connection, so it is for trying and testing only."""

    prefix: Path  # the environment that holds conda-forge's trino-server
    folder: Path
    ports: tuple[int, ...]  # by NODES
    heap_gb: int = 3

    def url(self, schema: str = "registry") -> str:
        return f"trino://{HOST}:{self.ports[0]}/hive/{schema}"

    def query(self, sql: str) -> list[list[Any]]:
        with trino.dbapi.connect(HOST, self.ports[0], user="local_trino") as connection:
            return list(connection.cursor().execute(sql).fetchall())

    def start(self) -> None:
        if any(map(self._is_running, NODES)):
            raise SystemExit(f"The cluster in {self.folder} is running already. Stop it first.")
        plugin = self.folder / "plugin" / "hive"
        plugin.parent.mkdir(parents=True, exist_ok=True)
        plugin.unlink(missing_ok=True)
        plugin.symlink_to(self._home / "plugin" / "hive")
        try:
            for node, port in zip(NODES, self.ports, strict=True):
                self._configure(node, port)
                if (launched := self._launcher(node, "start")).returncode:
                    raise SystemExit(f"The {node} did not start: {launched.stdout.strip()}")
            self._wait()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Each node holds a lock on the file with its process id, so a stale id is never used."""
        for node in filter(self._is_running, NODES):
            self._launcher(node, "kill")

    @property
    def _home(self) -> Path:
        home = self.prefix / "opt" / "trino-server"
        if not home.is_dir():
            raise SystemExit(
                f"Trino is not in {self.prefix}. Install it with: "
                f"micromamba create -y -p {self.prefix} -c conda-forge trino-server"
            )
        return home

    def _configure(self, node: str, port: int) -> None:
        files = {
            "jvm.config": [f"-Xmx{self.heap_gb}G", *_JVM_OPTIONS],
            "node.properties": [
                "node.environment=local",
                f"node.id={node}",
                f"node.bind-ip={HOST}",
                f"node.internal-address={HOST}",
                f"plugin.dir={self.folder / 'plugin'}",
            ],
            "config.properties": [
                f"coordinator={str(node == COORDINATOR).lower()}",
                "node-scheduler.include-coordinator=false",
                f"http-server.http.port={port}",
                "http-server.log.enabled=false",
                f"discovery.uri=http://{HOST}:{self.ports[0]}",
                f"query.max-memory-per-node={self.heap_gb * 650}MB",
                "query.max-stage-count=1000",
                "query.max-length=100000000",
            ],
            "catalog/hive.properties": [
                "connector.name=hive",
                "hive.metastore=file",
                f"hive.metastore.catalog.dir=file://{self.folder / 'metastore'}",
                "hive.security=allow-all",
                "hive.parquet.time-zone=UTC",
            ],
        }
        for name, lines in files.items():
            path = self.folder / node / "etc" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("\n".join(lines) + "\n")

    def _launcher(self, node: str, action: str) -> subprocess.CompletedProcess[str]:
        own = self.folder / node
        command = [sys.executable, str(self._home / "bin" / "launcher.py"), action]
        command += ["--etc-dir", str(own / "etc"), "--data-dir", str(own / "data")]
        environment = os.environ | {
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
            # Or the hive plugin may ask a cloud's metadata host where it is.
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        return subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def _is_running(self, node: str) -> bool:
        return (self.folder / node).exists() and not self._launcher(node, "status").returncode

    def _wait(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            logs = {node: self.folder / node / "data/var/log/server.log" for node in NODES}
            for node, log in logs.items():
                if not self._is_running(node):
                    raise SystemExit(f"The {node} stopped. See {log}")
            try:
                active = "SELECT node_id FROM system.runtime.nodes WHERE state = 'active'"
                if {row[0] for row in self.query(active)} == set(NODES):
                    return
            except (trino.exceptions.Error, trino.exceptions.HttpError):
                pass
            time.sleep(3)
        raise SystemExit(f"The cluster was not ready in {_START_SECONDS} s. See {self.folder}")


def main() -> None:
    parser = argparse.ArgumentParser(description="A Trino cluster on loopback.")
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("folder", type=Path, help="where it keeps its settings, logs and catalog")
    parser.add_argument("--prefix", type=Path, required=True, help="where trino-server is")
    parser.add_argument("--port", type=int, default=18080, help="the workers take the next two")
    parser.add_argument("--heap-gb", type=int, default=Cluster.heap_gb, help="for each node")
    given = parser.parse_args()
    ports = tuple(range(given.port, given.port + len(NODES)))
    cluster = Cluster(given.prefix.absolute(), given.folder.absolute(), ports, given.heap_gb)
    if given.action == "stop":
        cluster.stop()
        return
    cluster.start()
    print(f"export REGISTRY_DB={cluster.url()}")


if __name__ == "__main__":
    main()
