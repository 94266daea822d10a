"""A real Hadoop federation on loopback."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from rig.cluster import Cluster
from rig.driver import Driver
from rig.java import Java, Settings
from rig.subcluster import Host, Subcluster, three_hosts
from rig.wait import wait_until


class Federation:
    """The sub-clusters sc0 (home), sc1 and so on, with all their files in `folder`.

    `hosts` gives the hosts of each, by its number.
    """

    def __init__(
        self,
        folder: Path,
        size: int = 3,
        home_rms: int = 1,
        hosts: Callable[[int], Sequence[Host]] = three_hosts,
        secondary_rms: int = 1,
    ) -> None:
        self.folder = folder
        self.java = Java(folder)
        subclusters = [
            Subcluster(self.java, folder, index, secondary_rms if index else home_rms, hosts(index))
            for index in range(size)
        ]
        self.subclusters = {subcluster.id: subcluster for subcluster in subclusters}
        self.home = subclusters[0]

    def configure(
        self, queues: Sequence[str], overrides: Settings | None = None, default_delays: bool = False
    ) -> None:
        """Every RM gets these queues, and `overrides` in its yarn-site.xml.

        With `default_delays` the schedulers wait for locality as they do out of the box.
        """
        subclusters = self.subclusters.values()
        for subcluster in subclusters:
            subcluster.configure(queues, overrides or {}, default_delays)
        addresses = {host: ip for s in subclusters for host, ip in s.addresses.items()}
        self.java.write_hosts(addresses)
        self.java.write_racks((machine for s in subclusters for machine in s.machines), addresses)

    def roll_keys_on_demand(self) -> None:
        """Has the RMs obey tell_rms(). Call it before they start."""
        for subcluster in self.subclusters.values():
            subcluster.rm_command = ["rig.RollingResourceManager", subcluster.folder]

    def tell_rms(self, command: str) -> None:
        """Has every RM do "roll-key" or "activate-key"."""
        files = [subcluster.folder / command for subcluster in self.subclusters.values()]
        for file in files:
            file.touch()
        wait_until(lambda: not any(file.exists() for file in files), command)

    def write_machine_list(self) -> Path:
        """The file for yarn.federation.machine-list."""
        file = self.folder / "machines.csv"
        machines = (m for subcluster in self.subclusters.values() for m in subcluster.machines)
        file.write_text("".join(f"{m.host},{m.subcluster},{m.rack}\n" for m in machines))
        return file

    @contextmanager
    def connect(self) -> Iterator[Cluster]:
        """Stock clients for the RMs, which need not be running yet."""
        members = [subcluster.member() for subcluster in self.subclusters.values()]
        with closing(Driver(self.java, self.folder / "driver")) as driver:
            yield Cluster(driver, self.folder, members, self.home.local_dirs, self.home.stand_in)

    @contextmanager
    def running(self) -> Iterator[Cluster]:
        """Runs all sub-clusters for the length of a block."""
        with self.connect() as cluster:
            try:
                self.start(cluster)
                yield cluster
            finally:
                self.stop()

    def start(self, cluster: Cluster, *names: str) -> None:
        """Starts the named sub-clusters, or all, and waits until their nodes have joined."""
        chosen = [self.subclusters[name] for name in names or self.subclusters]
        for subcluster in chosen:
            subcluster.start()
        for subcluster in chosen:
            subcluster.wait_ready(cluster.driver, cluster.clients[subcluster.id].nodes)

    def stop(self, *names: str) -> None:
        """Stops the named sub-clusters, or all."""
        for name in names or self.subclusters:
            self.subclusters[name].stop()


def running_cluster(federation: Federation) -> Iterator[Cluster]:
    """The body of a fixture. Each suite makes its own from it, or they would share one cluster."""
    with federation.running() as cluster:
        yield cluster
