"""A real MariaDB on loopback, from the programs that scripts/setup unpacks."""

import getpass
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from rig.java import Settings
from rig.paths import BUILD
from rig.ports import free_address, split_address
from rig.process import Process

_UNPACKED = BUILD / "tools/mariadb/usr"
_SCHEMA = Path(__file__).with_name("federation_store.sql")
# A small server, which a disk that other tests keep busy does not hold up.
_FRUGAL = (
    "--innodb-buffer-pool-size=32M",
    "--innodb-log-file-size=16M",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-use-native-aio=0",
    "--innodb-file-per-table=0",
    "--debug-no-sync",
)

JDBC_DRIVER = _UNPACKED / "share/java/mariadb-java-client.jar"
KEYS = "yarn.federation.state-store.sql."
USER = "yarn"
PASSWORD = "open's sesame"


class MariaDb:
    """One server, which keeps its port and its data across restarts. `options` are mariadbd's."""

    def __init__(self, folder: Path, options: Sequence[str] = ()) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.address = free_address()
        self.process = Process(folder, "mariadbd")
        self.database = "federation"
        self._options = options
        self._data = folder / "data"
        libraries = ":".join(map(str, _UNPACKED.parent.glob("**/lib/*-linux-*")))
        self.env = os.environ | {"LD_LIBRARY_PATH": libraries}
        self._common = [f"--basedir={_UNPACKED}", f"--datadir={self._data}", f"--tmpdir={folder}"]
        self._common += [f"--user={getpass.getuser()}", *_FRUGAL]
        install = [f"{_UNPACKED}/bin/mariadb-install-db", "--no-defaults", *self._common]
        install += ["--auth-root-authentication-method=normal", "--skip-test-db"]
        self._run([*install, "--skip-name-resolve"])

    def hadoop_settings(self) -> Settings:
        """Makes `database` Hadoop's federation store."""
        return {
            "yarn.federation.enabled": True,
            "yarn.federation.state-store.class": "org.apache.hadoop.yarn.server.federation"
            ".store.impl.SQLFederationStateStore",
            f"{KEYS}jdbc-class": "org.mariadb.jdbc.MariaDbDataSource",
            f"{KEYS}url": f"jdbc:mariadb://{self.address}/{self.database}",
            f"{KEYS}username": USER,
            f"{KEYS}password": PASSWORD,
            # Hadoop keeps one for itself, so the default of 1 leaves none for its delegation keys.
            f"{KEYS}max-connections": 2,
        }

    def create_store(self, database: str) -> None:
        """Makes an empty federation store, which is `database` from then on."""
        self.database = "mysql"
        self.run(f"CREATE DATABASE {database} CHARACTER SET utf8mb4")
        self.database = database
        self.add_user(USER, PASSWORD)
        self.run(_SCHEMA.read_text())

    def add_user(self, name: str, password: str, rights: str = "ALL") -> None:
        self.run(
            f'CREATE USER IF NOT EXISTS {name} IDENTIFIED BY "{password}";'
            f"GRANT {rights} ON {self.database}.* TO {name}"
        )

    def client(self) -> list[str | Path]:
        """The command line of the server's own shell, as its administrator."""
        host, port = split_address(self.address)
        login = [f"--host={host}", f"--port={port}", "--user=root", "--skip-ssl"]
        output = [
            "--batch",
            "--skip-column-names",
            "--unbuffered",
            "--default-character-set=utf8mb4",
        ]
        return [_UNPACKED / "bin/mariadb", "--no-defaults", *login, *output]

    def run(self, statements: str) -> list[str]:
        """Runs them in `database`, and returns the rows."""
        return self._run([*self.client(), self.database], statements).splitlines()

    def start(self) -> None:
        """Returns once it serves. Does nothing if it runs."""
        if self.process.pid is not None:
            return
        host, port = split_address(self.address)
        # The socket is in the data folder, whose full path may be too long for one.
        listen = [f"--bind-address={host}", f"--port={port}", "--socket=socket"]
        server = [f"{_UNPACKED}/sbin/mariadbd", "--no-defaults", *self._common, *listen]
        self.process.start([*server, "--skip-name-resolve", *self._options], self.env)
        self.process.wait_ready(self._answers)

    def stop(self) -> None:
        self.process.stop(signal.SIGTERM)

    def _answers(self) -> bool:
        try:
            return bool(self._run(self.client(), "SELECT 1"))
        except RuntimeError:
            return False

    def _run(self, command: Sequence[str | Path], text: str = "") -> str:
        run = subprocess.run(command, input=text, env=self.env, capture_output=True, text=True)
        if run.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{run.stdout}{run.stderr}")
        return run.stdout

    def __enter__(self) -> "MariaDb":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.stop(signal.SIGKILL)
