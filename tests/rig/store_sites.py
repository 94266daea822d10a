"""Simulated sub-clusters with each kind of store, behind one set of methods."""

import json
import secrets
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rig.daemon import PATIENT, Daemon
from rig.driver import Driver
from rig.java import Settings, write_site
from rig.json_am import JsonAm
from rig.mariadb import MariaDb
from rig.paths import replace_file
from rig.sim import Sim
from rig.zookeeper import HadoopPolicy, HadoopStore, StoreServer, ZooKeeper


def weighted(**weights: float) -> dict[str, Any]:
    return {"*": {"policy": "locality-multicast", "weights": weights, "alpha": 0}}


def private_file(path: Path, text: str) -> Path:
    path.touch(0o600)
    path.write_text(text)
    return path


class SimJob:
    """A registered AM. It never calls the admin API, which would make the daemon read the store."""

    def __init__(self, sim: Sim, daemon: Daemon) -> None:
        self.am = JsonAm(daemon.http, sim.submit().tokens)
        self.am.register()
        self._owners = {machine.host: machine.subcluster for machine in sim.machines}
        self._requests = 0

    def hosts(self, count: int, **request: object) -> list[str]:
        """Obtains so many containers."""
        before = len(self.am.seen("granted"))
        self._requests += 1
        own = {"id": self._requests, "priority": self._requests, "count": count, "memory_mb": 1024}
        self.am.allocate(add=[own | request])
        return [c["host"] for c in self.am.wait_for("granted", before + count)[before:]]

    def spread(self, count: int) -> dict[str, int]:
        return dict(Counter(self._owners[host] for host in self.hosts(count)))


class Site:
    """A new store. Its daemons stop when `stack` closes."""

    kind: str

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self.stack = stack
        self.sim = stack.enter_context(Sim(folder / "sim"))

    def configure(self, **settings: object) -> Daemon:
        """The daemon of one more node."""
        daemon = Daemon(self.folder / f"node-{secrets.token_hex(4)}")
        self._configure(daemon)
        daemon.write_settings(**PATIENT | settings)
        return daemon

    def start(self, **settings: object) -> Daemon:
        return self.stack.enter_context(self.configure(**settings))

    def private_login(self) -> dict[str, Any]:
        """The settings with which a daemon uses the store in a way that tenants cannot."""
        return {}

    def write_weights(self, **weights: float) -> None:
        """Changes the policy of "*" without any daemon."""
        raise NotImplementedError

    def fail(self) -> None:
        raise NotImplementedError

    def recover(self) -> None:
        raise NotImplementedError

    def _configure(self, daemon: Daemon) -> None:
        raise NotImplementedError


class FileSite(Site):
    kind = "file"

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        super().__init__(folder, stack)
        self._file = folder / "policies.json"
        self._saved = ""

    def write_weights(self, **weights: float) -> None:
        document = json.loads(self._file.read_text()) if self._file.exists() else {"queues": {}}
        queues = document["queues"]
        queues["*"] = queues.get("*", {}) | weighted(**weights)["*"]
        replace_file(self._file, json.dumps(document))

    def fail(self) -> None:
        self._saved = self._file.read_text()
        replace_file(self._file, "{")

    def recover(self) -> None:
        replace_file(self._file, self._saved)

    def _configure(self, daemon: Daemon) -> None:
        sim = self.sim
        daemon.configure(sim.members, sim.local_dirs, None, sim.machines, policy_file=self._file)


class HadoopSite(Site):
    """Its daemons learn of the store from yarn-site.xml. Hadoop's class registers the members."""

    def __init__(
        self, folder: Path, stack: ExitStack, driver: Driver, server: StoreServer, more: Settings
    ) -> None:
        super().__init__(folder, stack)
        self._driver, self._server, self._more = driver, server, more
        self.hadoop = HadoopStore(driver, server, more)
        stack.callback(self._close)
        for member in self.sim.members:
            addresses = (member.scheduler_address, member.client_address)
            self.hadoop.add_member(member.id, *map(str, addresses))
        self.write_yarn_site({})

    def write_yarn_site(self, changes: Settings) -> None:
        """None removes a key."""
        machine_list = self.folder / "machines.csv"
        lines = (f"{m.host},{m.subcluster},{m.rack}\n" for m in self.sim.machines)
        machine_list.write_text("".join(lines))
        site = {
            "yarn.resourcemanager.cluster-id": self.sim.members[0].id,
            "yarn.nodemanager.local-dirs": self.sim.local_dirs[0],
            "yarn.federation.machine-list": machine_list,
            **self._server.hadoop_settings(),
            **self._more,
            **changes,
        }
        kept = {key: value for key, value in site.items() if value is not None}
        write_site(self.folder / "conf/yarn-site.xml", kept)

    def write_weights(self, **weights: float) -> None:
        even = {member.id: 1 for member in self.sim.members}
        self.hadoop.set_policy("*", HadoopPolicy(weights, even))

    def fail(self) -> None:
        self._server.stop()

    def recover(self) -> None:
        """Hadoop's SQL store never replaces a connection that it has lost."""
        self._server.start()
        self.hadoop.close()
        self.hadoop = HadoopStore(self._driver, self._server, self._more)

    def connections(self) -> int:
        """How many clients the server has, Hadoop's among them."""
        raise NotImplementedError

    def _configure(self, daemon: Daemon) -> None:
        daemon.configure_from_hadoop(self.folder / "conf")

    def _close(self) -> None:
        self._server.start()
        self.hadoop.close()


class ZooKeeperSite(HadoopSite):
    kind = "zookeeper"

    def __init__(self, folder: Path, stack: ExitStack, driver: Driver, server: ZooKeeper) -> None:
        self.server = server
        root = {"yarn.federation.zk-state-store.parent-path": f"/{secrets.token_hex(8)}"}
        super().__init__(folder, stack, driver, server, root)

    def connections(self) -> int:
        return self.server.figure("global_sessions")


class SqlSite(HadoopSite):
    kind = "sql"
    # With the default, each test of a running job would wait up to 15 s for an edit.
    PROMPT: Mapping[str, object] = {"poll_interval": "200ms"}

    def __init__(self, folder: Path, stack: ExitStack, driver: Driver, server: MariaDb) -> None:
        self.server = server
        server.create_store(f"store_{secrets.token_hex(8)}")
        super().__init__(folder, stack, driver, server, server.hadoop_settings())

    def private_login(self) -> dict[str, Any]:
        self.server.add_user("amrmproxy", "only the daemons know")
        password_file = private_file(self.folder / "password", "only the daemons know\n")
        return {"sql": {**self.PROMPT, "user": "amrmproxy", "password_file": password_file}}

    def connections(self) -> int:
        return int(self.server.run(_CLIENTS)[0])

    def is_in(self, pattern: str) -> bool:
        """Whether a client is in a statement that is LIKE this."""
        return self.server.run(f"{_CLIENTS} AND info LIKE '{pattern}'") != ["0"]

    def _configure(self, daemon: Daemon) -> None:
        super()._configure(daemon)
        daemon.write_settings(sql=self.PROMPT)


_CLIENTS = (
    "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND user != 'root'"
)
