"""A real federation whose RMs keep Hadoop's default limits and delays, and so does its store."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rig.driver import Driver
from rig.java import Settings, read_site, write_site
from rig.stored_federation import StoredFederation
from rig.subcluster import Host, three_hosts

HOST_MB = 8192

# What the other rigs change to be quick or to hold many spare tokens.
_TUNED = (
    "yarn.am.liveness-monitor.expiry-interval-ms",
    "yarn.federation.state-store.heartbeat.initial-delay",
    "yarn.nodemanager.resource.cpu-vcores",
    "yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs",
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms",
)

# There is a second queue so that an application can be moved.
_QUEUES: Settings = {
    "root.queues": "default,other",
    "root.default.capacity": 50,
    "root.other.capacity": 50,
}


def _hosts(index: int) -> Sequence[Host]:
    return [replace(host, memory_mb=HOST_MB) for host in three_hosts(index)]


class DefaultFederation(StoredFederation):
    """Each sub-cluster has three hosts of the default size."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, hosts=_hosts)
        self._queues: dict[str, Settings] = {}
        local_dirs = ",".join(map(str, self.home.local_dirs))
        self.configure(["default"], {"yarn.nodemanager.local-dirs": local_dirs})
        self.roll_keys_on_demand()
        for name in self.subclusters:
            self.change_site(name, dict.fromkeys(_TUNED))
            self.write_queues(name, {})

    def change_site(self, name: str, changes: Settings) -> None:
        """Changes yarn-site.xml, before the sub-cluster starts. None removes a setting."""
        file = self.subclusters[name].conf_dir / "yarn-site.xml"
        site = {**read_site(file), **changes}
        write_site(file, {key: value for key, value in site.items() if value is not None})

    def write_queues(self, name: str, settings: Settings) -> None:
        """Sets the Capacity Scheduler's settings, before the sub-cluster starts."""
        self._queues[name] = {**_QUEUES, **settings}
        self._write_scheduler(name, {})

    def refresh_queues(self, driver: Driver, name: str, settings: Settings) -> None:
        """Has the running RM take these settings on top of those that it started with."""
        self._write_scheduler(name, settings)
        self.subclusters[name].refresh_queues(driver)

    def _write_scheduler(self, name: str, settings: Settings) -> None:
        merged = {**self._queues[name], **settings}
        write_site(
            self.subclusters[name].conf_dir / "capacity-scheduler.xml",
            {f"yarn.scheduler.capacity.{key}": value for key, value in merged.items()},
        )
