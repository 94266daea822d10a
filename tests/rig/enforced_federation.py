"""A real federation that runs real jobs: behind a Router, with the shuffle and the listener."""

from collections.abc import Callable, Sequence
from pathlib import Path

from rig.daemon import Daemon
from rig.frameworks import install_shuffle, node_settings
from rig.java import Settings
from rig.redirect import Redirect, install_listener
from rig.router import Router
from rig.stored_federation import StoredFederation
from rig.subcluster import Host, three_hosts
from rig.zookeeper import HadoopPolicy, HadoopStore


class EnforcedFederation(StoredFederation):
    """It must run in a loopback-only namespace. Every AM runs in sc0, as the daemon is sc0's."""

    def __init__(self, folder: Path, hosts: Callable[[int], Sequence[Host]] = three_hosts) -> None:
        super().__init__(folder, hosts=hosts)
        self.router = Router(self)
        self.redirect = Redirect(folder)

    def install(self) -> Settings:
        """Gives the NodeManagers their jars, and returns the settings that go with them."""
        install_shuffle(self)
        return {**node_settings(self), **install_listener(self)}

    def configure_for_jobs(self, overrides: Settings | None = None) -> None:
        self.configure(["default"], {**self.install(), **(overrides or {})})
        self.router.configure()

    def configure_daemon(self, folder: Path, **settings: object) -> Daemon:
        """It learns its home, the members and the policies from Hadoop's files and store."""
        own = {"local_dirs": self.home.local_dirs, **settings}
        return Daemon(folder).configure_from_hadoop(self.home.conf_dir, **own)

    def start_router(self, store: HadoopStore) -> None:
        """It sends every job to sc0, whose asks are then split evenly."""
        even = dict.fromkeys(self.subclusters, 1 / len(self.subclusters))
        homes = dict.fromkeys(self.subclusters, 0) | {self.home.id: 1}
        store.set_policy("*", HadoopPolicy(even, router_weights=homes))
        self.router.start()
