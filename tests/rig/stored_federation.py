"""A real federation whose RMs register in a federation store, in a ZooKeeper of its own."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property

from rig.cluster import Cluster
from rig.driver import Driver
from rig.federation import Federation
from rig.java import Settings
from rig.wait import wait_for_value
from rig.zookeeper import HadoopStore, ZooKeeper


class StoredFederation(Federation):
    """`store` exists inside running()."""

    store: HadoopStore

    @cached_property
    def zookeeper(self) -> ZooKeeper:
        return ZooKeeper(self.folder / "zookeeper")

    def configure(
        self,
        queues: Sequence[str],
        overrides: Settings | None = None,
        default_delays: bool = False,
        default_heartbeats: bool = False,
    ) -> None:
        # Else every run would wait 30 s for the RMs to say that they run, as a Router needs.
        prompt = {"yarn.federation.state-store.heartbeat.initial-delay": "1s"}
        site = {
            **self.zookeeper.hadoop_settings(),
            **({} if default_heartbeats else prompt),
            "yarn.federation.machine-list": self.write_machine_list(),
            **(overrides or {}),
        }
        super().configure(queues, site, default_delays)

    @contextmanager
    def running(self) -> Iterator[Cluster]:
        """Runs ZooKeeper too, and waits until the store has every sub-cluster as active."""
        with self.zookeeper, closing(Driver(self.java, self.folder / "store-driver")) as driver:
            # First, as RMs that make the store's folders at the same moment trip over each other.
            self.store = HadoopStore(driver, self.zookeeper)
            with super().running() as cluster:
                wait_for_value(self.store.active_members, sorted(self.subclusters))
                yield cluster
