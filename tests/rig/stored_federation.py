"""A real federation whose RMs register in a federation store, by default in a ZooKeeper."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property

from rig.cluster import Cluster
from rig.driver import Driver
from rig.federation import Federation
from rig.java import Settings
from rig.wait import wait_for_value
from rig.zookeeper import HadoopStore, StoreServer, ZooKeeper


class StoredFederation(Federation):
    """`store` exists inside running()."""

    store: HadoopStore

    @cached_property
    def zookeeper(self) -> ZooKeeper:
        return ZooKeeper(self.folder / "zookeeper")

    @cached_property
    def server(self) -> StoreServer:
        """A test may set another before configure()."""
        return self.zookeeper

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
            **self.server.hadoop_settings(),
            **({} if default_heartbeats else prompt),
            "yarn.federation.machine-list": self.write_machine_list(),
            **(overrides or {}),
        }
        super().configure(queues, site, default_delays)

    @contextmanager
    def running(self) -> Iterator[Cluster]:
        """Runs the server too, and waits until its store has every sub-cluster as active."""
        with ExitStack() as stack:
            stack.callback(self.server.stop)
            self.server.start()
            driver = stack.enter_context(closing(Driver(self.java, self.folder / "store-driver")))
            # First, as RMs that make the store's folders at the same moment trip over each other.
            self.store = HadoopStore(driver, self.server)
            with super().running() as cluster:
                wait_for_value(self.store.active_members, sorted(self.subclusters))
                yield cluster
