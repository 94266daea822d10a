"""One real sub-cluster: a JVM for each ResourceManager, and one for all its NodeManagers."""

import shlex
import shutil
import signal
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from rig.daemon import Machine, Member
from rig.driver import Driver
from rig.hadoop_versions import SCHEDULER, version_of
from rig.java import Java, Settings, read_site, rm_address_settings, write_site
from rig.ports import free_address, free_port, is_listening
from rig.process import Process
from rig.schedulers import SCHEDULERS

_RESOURCE_MANAGER = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
_START_TIMEOUT = 300
_HOUR_MS = 3600 * 1000
_STRIPED_RACK = "/striped"

_RM_ADDRESSES = (
    "address",
    "scheduler.address",
    "resource-tracker.address",
    "admin.address",
    "webapp.address",
)

_YARN_SITE: Settings = {
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
    "yarn.resourcemanager.connect.retry-interval.ms": 500,
    "yarn.cluster.max-application-priority": 10,
    # Spare tokens stay good for this long. The key must roll more than three times as slowly.
    "yarn.am.liveness-monitor.expiry-interval-ms": 24 * _HOUR_MS,
    "yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs": 96 * 3600,
    # Without federation an RM ignores its epoch. Its store is in memory.
    "yarn.federation.enabled": True,
    "yarn.federation.failover.enabled": False,
    "yarn.resourcemanager.client.thread-count": 4,
    "yarn.resourcemanager.scheduler.client.thread-count": 4,
    "yarn.resourcemanager.resource-tracker.client.thread-count": 2,
    "yarn.nodemanager.resource.cpu-vcores": 32,
    "yarn.nodemanager.container-monitor.enabled": False,
    "yarn.nodemanager.resource-monitor.interval-ms": 0,
    "yarn.nodemanager.vmem-check-enabled": False,
    "yarn.nodemanager.pmem-check-enabled": False,
    "yarn.nodemanager.disk-health-checker.enable": False,
    "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
    "yarn.nodemanager.container-manager.thread-count": 2,
    "yarn.nodemanager.localizer.client.thread-count": 1,
}


@dataclass(frozen=True)
class Host:
    """It promises far more than the machine has; tests run next to nothing in a container.

    `settings` are for its NodeManager alone.
    """

    name: str
    rack: str
    memory_mb: int = 32 * 1024
    settings: Settings = field(default_factory=dict)


def node_address(index: int, position: int) -> str:
    """Where a host of sub-cluster number `index` listens. Other federations use the same."""
    return f"127.1.{index}.{position + 1}"


def three_hosts(index: int) -> Sequence[Host]:
    """Hosts a and b each have a rack to themselves. Host c is in one that all sub-clusters share.

    No two hosts of a sub-cluster share a rack, so its RM grants a relaxed ask on the very host.
    """
    racks = {"a": f"/sc{index}-rack-a", "b": f"/sc{index}-rack-b", "c": _STRIPED_RACK}
    return [Host(f"sc{index}-{letter}", rack) for letter, rack in racks.items()]


def recovering(hosts: Sequence[Host], index: int, folder: Path) -> Sequence[Host]:
    """Gives the hosts of sub-cluster number `index` NodeManager recovery, with its state there."""

    def settings(position: int, name: str) -> Settings:
        return {
            "yarn.nodemanager.recovery.enabled": True,
            "yarn.nodemanager.recovery.dir": folder / name,
            # A node that recovers must keep its port.
            "yarn.nodemanager.address": f"{name}:{free_port(node_address(index, position))}",
        }

    return [replace(host, settings=settings(n, host.name)) for n, host in enumerate(hosts)]


class Subcluster:
    """Sub-cluster number `index`. All its state is in its folder, so any run can stop or start it.

    With several `rms` it is highly available. Only the one that `active` numbers is run.
    """

    def __init__(
        self, java: Java, parent: Path, index: int, rms: int, hosts: Sequence[Host]
    ) -> None:
        self.id = f"sc{index}"
        self.folder = parent / self.id
        self.conf_dir = self.folder / "conf"
        self.machines = [Machine(host.name, self.id, host.rack) for host in hosts]
        self.addresses = {m.host: node_address(index, n) for n, m in enumerate(self.machines)}
        self.local_dirs = [self.folder / machine.host / "local" for machine in self.machines]
        self.stand_in = self.folder / "stand-in.sh"
        self.active = 0
        self.rm_command: Sequence[object] = [_RESOURCE_MANAGER]
        self._rms = [Process(self.folder, f"resourcemanager{n or ''}") for n in range(rms)]
        self._store = self.folder / "store"
        self.node_managers = Process(self.folder, "nodemanagers")
        self._java = java
        self._index = index
        self._hosts = hosts
        self._epoch = 1000 * (index + 1)

    @property
    def resource_manager(self) -> Process:
        return self._rms[self.active]

    def configure(self, queues: Sequence[str], overrides: Settings, default_delays: bool) -> None:
        """Chooses ports and writes the settings. `overrides` goes into yarn-site.xml."""
        own = {
            "yarn.resourcemanager.cluster-id": self.id,
            "yarn.resourcemanager.epoch": self._epoch,
            # The default is one folder for all RMs, which then trip over each other as they start.
            "yarn.node-attribute.fs-store.root-dir": (self.folder / "attributes")
            .resolve()
            .as_uri(),
            "yarn.resourcemanager.fs.state-store.uri": self._store.resolve().as_uri(),
            **rm_address_settings({k: [free_address() for _ in self._rms] for k in _RM_ADDRESSES}),
        }
        core = {**self._java.rack_settings(), "hadoop.tmp.dir": self.folder / "tmp"}
        write_site(self.conf_dir / "core-site.xml", core)
        scheduler = SCHEDULERS[SCHEDULER](self.conf_dir, queues, default_delays)
        write_site(self.conf_dir / "yarn-site.xml", {**_YARN_SITE, **own, **scheduler, **overrides})
        for host, local_dir in zip(self._hosts, self.local_dirs, strict=True):
            self._configure_node(host, local_dir)
        self._write_stand_in()

    def member(self) -> Member:
        schedulers, clients = self._rm_addresses("scheduler.address"), self._rm_addresses("address")
        if len(self._rms) == 1:
            return Member(self.id, schedulers[0], clients[0])
        return Member(self.id, schedulers, clients)

    def start(self) -> None:
        """Starts whichever JVM is not running, without waiting for it."""
        if self.resource_manager.pid is None:
            name = f"-Dyarn.resourcemanager.ha.id=rm{self.active}"
            arguments = [name] if len(self._rms) > 1 else []
            self.resource_manager.start(self._command(*self.rm_command, *arguments))
        if self.node_managers.pid is None:
            files = (self._node_site(machine.host) for machine in self.machines)
            self.node_managers.start(self._command("rig.NodeManagers", *files))

    def activate(self, driver: Driver) -> None:
        driver.call("driver", "activate", self._wait_for_port("admin.address"))

    def wait_ready(self, driver: Driver, running_nodes: Callable[[], Sized]) -> None:
        """Waits until the RM listens and `running_nodes`, which asks it, lists every node."""
        if len(self._rms) > 1:
            self.activate(driver)
        self._wait_for_port("address")
        self.node_managers.wait_ready(
            lambda: len(running_nodes()) == len(self.machines), _START_TIMEOUT
        )

    def stop(self) -> None:
        """An outage: the RM says nothing more, and the containers die with their nodes."""
        self.resource_manager.stop(signal.SIGKILL)
        self.node_managers.stop()

    def crash_rm(self, forget: bool = False) -> None:
        """Kills the RM alone. start() then brings it back, or brings up the next one of a pair."""
        self.resource_manager.stop(signal.SIGKILL)
        self.active = (self.active + 1) % len(self._rms)
        if forget:
            shutil.rmtree(self._store)

    def restart_nodes(self) -> None:
        """Kills the NodeManagers but not their containers, and waits until they have rejoined."""

        def registrations() -> int:
            return self.node_managers.log().count("Registered with ResourceManager")

        self.node_managers.stop(signal.SIGKILL)
        expected = registrations() + len(self.machines)
        self.start()
        self.node_managers.wait_ready(lambda: registrations() >= expected, _START_TIMEOUT)

    def pass_over_rm(self) -> Process:
        """Has start() bring up the next RM of a pair, while this one has yet to step down."""
        old = self.resource_manager
        self.active = (self.active + 1) % len(self._rms)
        return old

    @contextmanager
    def granting_nothing(self) -> Iterator[None]:
        """Holds the nodes' heartbeats. Otherwise an RM can grant an ask in the very same call."""
        self.node_managers.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.node_managers.send_signal(signal.SIGCONT)

    def switch_off(self, host: str) -> None:
        """Has one node sign off at its RM, without waiting for it."""
        Path(f"{self._node_site(host)}.off").touch()

    def switch_on(self, host: str) -> None:
        Path(f"{self._node_site(host)}.off").unlink(missing_ok=True)

    def label(self, driver: Driver, host: str, label: str) -> None:
        driver.call("driver", "label", self._wait_for_port("admin.address"), host, label)

    def refresh_queues(self, driver: Driver) -> None:
        driver.call("driver", "refreshQueues", self._wait_for_port("admin.address"))

    def _rm_addresses(self, kind: str) -> list[str]:
        site = read_site(self.conf_dir / "yarn-site.xml")
        return [v for name, v in site.items() if name.startswith(f"yarn.resourcemanager.{kind}")]

    def _wait_for_port(self, kind: str) -> str:
        address = self._rm_addresses(kind)[self.active]
        self.resource_manager.wait_ready(lambda: is_listening(address), _START_TIMEOUT)
        return address

    def _command(self, main_class: object, *arguments: object) -> list[str]:
        return self._java.command(self.conf_dir, str(main_class), *arguments, index=self._index)

    def _node_site(self, host: str) -> Path:
        return self.conf_dir / f"{host}.xml"

    def _configure_node(self, host: Host, local_dir: Path) -> None:
        settings = {
            "hostname": host.name,
            "address": f"{host.name}:0",
            "localizer.address": f"{host.name}:0",
            "resource.memory-mb": host.memory_mb,
            "local-dirs": local_dir,
            "log-dirs": local_dir.with_name("logs"),
        }
        site = {f"yarn.nodemanager.{name}": value for name, value in settings.items()}
        if version_of(self._index).startswith("3.3."):
            # Such a node ignores federation.failover.enabled, and would look for a list of RMs.
            site["yarn.federation.enabled"] = False
        write_site(self._node_site(host.name), {**site, **host.settings})

    def _write_stand_in(self) -> None:
        """An RM frees a finished application's containers only once the AM's process has gone."""
        logs = shlex.join(str(rm.log_file) for rm in self._rms)
        pid_file = shlex.quote(str(self.node_managers.pid_file))
        self.stand_in.write_text(
            "# Runs in place of an AM, until the application unregisters or its node is gone.\n"
            f"read -r node _ <{pid_file}\n"
            'application=$(basename "$(dirname "$PWD")")\n'
            'grep -q "$application State change from FINAL_SAVING to FINISHING" \\\n'
            f'  <(exec tail --pid="$node" -n +1 -F {logs})\n'
            "kill $!\n"
            "# Whoever plays the AM holds this lock until its finish has returned.\n"
            'flock "$0" true\n'
        )
