"""A real ZooKeeper on loopback, and Hadoop's own client of the federation store in it."""

import base64
import hashlib
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Protocol

from rig.driver import Driver
from rig.java import Settings
from rig.kdc import REALM, Kdc
from rig.ports import free_address, split_address
from rig.process import Process
from rig.wait import wait_until

# The first jar names all others but the second, which TLS needs.
_JARS = "/usr/share/java/zookeeper.jar:/usr/share/java/netty-codec.jar"
_JAVA_OPTIONS = (
    "-Xmx128m",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Djava.net.preferIPv4Stack=true",
)
_USER = "yarn"
_CREDENTIALS = f"{_USER}:opensesame"
_CLIENT = f"{_USER}/localhost"
_SERVER = "zookeeper/localhost"
_ANSWER_TIMEOUT = 2


class ZooKeeper:
    """One server, which keeps its port and its data across restarts.

    With a `kdc` it takes SASL, and knows yarn/HOST@REALM as "yarn" unless it has `full_names`.
    Its clients need that realm's krb5.conf: a daemon in KRB5_CONFIG, and a JVM in the property
    java.security.krb5.conf. `more_settings` are further lines of zoo.cfg.
    """

    def __init__(
        self,
        folder: Path,
        more_acl: Sequence[str] = (),
        kdc: Kdc | None = None,
        full_names: bool = False,
        more_settings: Settings | None = None,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._more_acl = more_acl
        self._kdc = kdc
        self._identity = f"{_CLIENT}@{REALM}" if full_names else _USER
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
            **(more_settings or {}),
        }
        if kdc:
            for principal in (_SERVER, _CLIENT):
                if not kdc.keytab(principal).exists():
                    kdc.add(principal)
            settings["authProvider.1"] = (
                "org.apache.zookeeper.server.auth.SASLAuthenticationProvider"
            )
            for part in ("Host", "Realm"):
                settings[f"kerberos.remove{part}FromPrincipal"] = str(not full_names).lower()
        self._config = folder / "zoo.cfg"
        self._config.write_text("".join(f"{k}={v}\n" for k, v in settings.items()))

    def hadoop_settings(self) -> Settings:
        """Makes it Hadoop's federation store, closed to all who lack the password or keytab."""
        if self._kdc:
            owner = f"sasl:{self._identity}:cdrwa"
            login = {
                "hadoop.zk.kerberos.principal": f"{_CLIENT}@{REALM}",
                "hadoop.zk.kerberos.keytab": str(self._kdc.keytab(_CLIENT)),
            }
        else:
            digest = base64.b64encode(hashlib.sha1(_CREDENTIALS.encode()).digest()).decode()
            owner = f"digest:{_USER}:{digest}:rwcda"
            login = {"hadoop.zk.auth": f"digest:{_CREDENTIALS}"}
        return {
            "yarn.federation.enabled": True,
            "yarn.federation.state-store.class": "org.apache.hadoop.yarn.server.federation"
            ".store.impl.ZookeeperFederationStateStore",
            "hadoop.zk.address": self.address,
            "hadoop.zk.acl": ",".join([owner, *self._more_acl]),
            **login,
        }

    def _java(self, section: str, principal: str | None) -> list[str]:
        """A JVM whose JAAS `section` logs in as the principal, where there is a KDC."""
        options = []
        if self._kdc and principal:
            jaas = self._folder / f"{principal.replace('/', '-')}.jaas"
            jaas.write_text(f"""{section} {{
    com.sun.security.auth.module.Krb5LoginModule required
    useKeyTab=true storeKey=true isInitiator={str(section == "Client").lower()}
    keyTab="{self._kdc.keytab(principal)}" principal="{principal}@{REALM}";
}};
""")
            options = [
                f"-Djava.security.auth.login.config={jaas}",
                f"-Djava.security.krb5.conf={self._kdc.config}",
            ]
        return ["java", *_JAVA_OPTIONS, *options, "-cp", _JARS]

    def start(self) -> None:
        """Returns once it serves. Does nothing if it runs."""
        if self.process.pid is None:
            main = "org.apache.zookeeper.server.ZooKeeperServerMain"
            self.process.start([*self._java("Server", _SERVER), main, self._config])
            try:
                self.process.wait_ready(self._figures)
            except BaseException:
                self.stop()
                raise

    def stop(self) -> None:
        self.process.stop(signal.SIGKILL)

    def run(self, *commands: str, password: bool = True, principal: str = _CLIENT) -> str:
        """Runs commands in ZooKeeper's own shell, and returns what they print.

        With a KDC, the principal's keytab takes the place of the password.
        """
        login = [f"addauth digest {_CREDENTIALS}"] * (password and not self._kdc)
        lines = [*login, *commands, "quit"]
        main = "org.apache.zookeeper.ZooKeeperMain"
        return subprocess.run(
            [*self._java("Client", principal if password else None), main, "-server", self.address],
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


class StoreServer(Protocol):
    """A ZooKeeper or a database."""

    process: Process

    def hadoop_settings(self) -> Settings: ...
    def start(self) -> None: ...
    def stop(self) -> None: ...


class HadoopStore:
    """Reads and writes the store as Hadoop's Router and its tools do."""

    def __init__(self, driver: Driver, server: StoreServer, more: Settings | None = None) -> None:
        self._driver = driver
        self._name = driver.open("openStore", {**server.hadoop_settings(), **(more or {})})

    def close(self) -> None:
        self._driver.call(self._name, "disconnect")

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
