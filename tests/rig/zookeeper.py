"""A real ZooKeeper on loopback, and Hadoop's own client of the federation store in it."""

import base64
import hashlib
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from rig.driver import Driver
from rig.java import Settings
from rig.ports import free_address, split_address
from rig.process import Process
from rig.wait import wait_until

_JAR = "/usr/share/java/zookeeper.jar"
_JAVA_OPTIONS = (
    "-Xmx128m",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Djava.net.preferIPv4Stack=true",
)
_USER = "yarn"
_CREDENTIALS = f"{_USER}:opensesame"
_ANSWER_TIMEOUT = 2


class ZooKeeper:
    """One server, which keeps its port and its data across restarts."""

    def __init__(self, folder: Path, more_acl: Sequence[str] = ()) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._more_acl = more_acl
        self.address = free_address()
        self.process = Process(folder, "zookeeper")
        host, port = split_address(self.address)
        settings = {
            "dataDir": folder / "data",
            "clientPortAddress": host,
            "clientPort": port,
            "maxClientCnxns": 0,
            # Or else a disk that other tests keep busy would hold up every answer.
            "forceSync": "no",
            "admin.enableServer": "false",
            "4lw.commands.whitelist": "mntr",
        }
        self._config = folder / "zoo.cfg"
        self._config.write_text("".join(f"{k}={v}\n" for k, v in settings.items()))

    def hadoop_settings(self) -> Settings:
        """Makes it Hadoop's federation store, closed to all who lack the password."""
        digest = base64.b64encode(hashlib.sha1(_CREDENTIALS.encode()).digest()).decode()
        return {
            "yarn.federation.enabled": True,
            "yarn.federation.state-store.class": "org.apache.hadoop.yarn.server.federation"
            ".store.impl.ZookeeperFederationStateStore",
            "hadoop.zk.address": self.address,
            "hadoop.zk.auth": f"digest:{_CREDENTIALS}",
            "hadoop.zk.acl": ",".join([f"digest:{_USER}:{digest}:rwcda", *self._more_acl]),
        }

    def start(self) -> None:
        """Returns once it serves. Does nothing if it runs."""
        if self.process.pid is None:
            main = "org.apache.zookeeper.server.ZooKeeperServerMain"
            self.process.start(["java", *_JAVA_OPTIONS, "-cp", _JAR, main, self._config])
            self.process.wait_ready(self._figures)

    def stop(self) -> None:
        self.process.stop(signal.SIGKILL)

    def run(self, *commands: str, password: bool = True) -> str:
        """Runs commands in ZooKeeper's own shell, and returns what they print."""
        lines = [f"addauth digest {_CREDENTIALS}"] * password + [*commands, "quit"]
        main = "org.apache.zookeeper.ZooKeeperMain"
        return subprocess.run(
            ["java", *_JAVA_OPTIONS, "-cp", _JAR, main, "-server", self.address],
            input="\n".join(lines),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        ).stdout

    def figure(self, name: str) -> int:
        """One of the server's own counts, such as "watch_count"."""
        return int(wait_until(self._figures, "ZooKeeper's figures")[f"zk_{name}"])

    def _figures(self) -> dict[str, str]:
        try:
            with socket.create_connection(split_address(self.address), _ANSWER_TIMEOUT) as server:
                server.sendall(b"mntr")
                lines = server.makefile().read().splitlines()
        except (ConnectionError, TimeoutError):
            return {}
        return dict(line.split("\t", 1) for line in lines if "\t" in line)

    def __enter__(self) -> "ZooKeeper":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


@dataclass(frozen=True)
class HadoopPolicy:
    """A policy as Hadoop's classes see it. `manager` is a class name without its package."""

    amrm_weights: Mapping[str, float] = field(default_factory=dict)
    router_weights: Mapping[str, float] = field(default_factory=dict)
    alpha: float = 0
    manager: str = "WeightedLocalityPolicyManager"


class HadoopStore:
    """Reads and writes the store as Hadoop's Router and its tools do."""

    def __init__(self, driver: Driver, zookeeper: ZooKeeper) -> None:
        self._driver = driver
        self._name = driver.open("openStore", zookeeper.hadoop_settings())

    def active_members(self) -> list[str]:
        return sorted(self._driver.call(self._name, "activeMembers"))

    def add_member(self, name: str, scheduler_address: str, client_address: str) -> None:
        """For a simulated RM. A real one registers itself."""
        self._driver.call(self._name, "addMember", name, scheduler_address, client_address)

    def deregister(self, name: str, state: str) -> None:
        self._driver.call(self._name, "deregister", name, state)

    def set_policy(self, queue: str, policy: HadoopPolicy) -> None:
        self._driver.call(self._name, "setPolicy", queue, asdict(policy))

    def policy(self, queue: str) -> HadoopPolicy:
        return HadoopPolicy(**self._driver.call(self._name, "policy", queue))

    def add_application(self, application_id: str, home: str, log_pattern: str) -> None:
        """Records a submission with log aggregation, and a reservation that no RM has."""
        self._driver.call(self._name, "addApplication", application_id, home, log_pattern)

    def create(self, path: str, data: bytes) -> None:
        self._driver.call(self._name, "create", path, base64.b64encode(data).decode())

    def paths(self) -> list[str]:
        """Every znode, Hadoop's or not."""
        return list(self._driver.call(self._name, "paths"))
