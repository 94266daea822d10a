"""Hadoop's own proxy in front of some sub-clusters. StockProxy.java is its other end."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from rig.daemon import Member
from rig.driver import Driver
from rig.java import Java
from rig.ports import free_address
from rig.sim import SimApplication
from rig.zookeeper import ZooKeeper

_SERVER = "org.apache.hadoop.yarn.server"
_MANAGERS = {
    "locality-multicast": "WeightedLocalityPolicyManager",
    "broadcast": "UniformBroadcastPolicyManager",
    "home": "HomePolicyManager",
}
# The JVM's own choice of compilers and collector, and a heap that never has to grow. As all of the
# heap is resident from the start, any growth of the process is outside it. The compilers'
# threads stay, so that their time can be told apart.
_TUNING = ("-Xms2g", "-Xmx2g", "-XX:+AlwaysPreTouch", "-XX:-UseDynamicNumberOfCompilerThreads")
# It misses replies that come before it has begun to wait for them, and then waits twice this long:
# by default for 10 seconds. Simulated RMs are quick enough to cause that often.
_SHORTEST_WAIT = {"yarn.federation.amrmproxy.hb.maximum.wait.ms": 1}


class Rms(Protocol):
    """Simulated or real sub-clusters, whose machine list is machines.csv in `folder`."""

    @property
    def folder(self) -> Path: ...

    @property
    def members(self) -> Sequence[Member]: ...


class StockProxy:
    """AMRMProxyService with FederationInterceptor. `policy` is a queue of our policy file.

    with StockProxy(folder, sim, {"policy": "locality-multicast", "alpha": 1}) as proxy:
        am = Am(proxy.ipc, Token.read(proxy.admit(sim.submit())))
    """

    def __init__(
        self,
        folder: Path,
        sim: Rms,
        policy: Mapping[str, Any],
        zookeeper: ZooKeeper | None = None,
        tuned: bool = True,
        default_wait: bool = False,
    ) -> None:
        """A `zookeeper` must already hold the members, the policy and the applications' homes.
        A JVM that is not `tuned` is small and starts fast, for measures that do not time it."""
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.ipc = free_address()
        java = Java(folder)
        if tuned:
            java.tuning = _TUNING
        java.write_hosts({})
        self._driver = Driver(java, folder)
        self.pid = self._driver.pid
        self._owns_store = zookeeper is None
        store = zookeeper.hadoop_settings() if zookeeper else {}
        settings = {**self._settings(sim), **store, **({} if default_wait else _SHORTEST_WAIT)}
        try:
            self._name = self._driver.open("openStockProxy", settings)
            if self._owns_store:
                self._fill_store(sim, policy)
        except BaseException:
            self._driver.close()
            raise

    def admit(self, application: SimApplication, user: str = "bench") -> Path:
        """Swaps the AM's token, as the start of its container would. Gives the new tokens file."""
        tokens = self.folder / f"{application.id}.tokens"
        if self._owns_store:
            self._call("route", application.id)
        self._call("admit", application.tokens, tokens, user)
        return tokens

    def live_heap_mib(self) -> float:
        return int(self._call("liveHeap")) / 2**20

    def check_log(self) -> None:
        """It tells no AM of an RM's error, so only its log shows that all went well."""
        log = (self.folder / "driver.log").read_text()
        if (start := log.find(" ERROR ")) >= 0:
            raise AssertionError(f"Hadoop's proxy logged:{log[start : start + 4000]}")

    def __enter__(self) -> "StockProxy":
        return self

    def __exit__(self, *_: object) -> None:
        self._driver.close()

    def _call(self, method: str, *arguments: object) -> Any:
        return self._driver.call(self._name, method, *arguments)

    def _settings(self, sim: Rms) -> dict[str, object]:
        home = sim.members[0]
        return {
            "yarn.nodemanager.amrmproxy.address": self.ipc,
            "yarn.nodemanager.amrmproxy.interceptor-class.pipeline": (
                f"{_SERVER}.nodemanager.amrmproxy.FederationInterceptor"
            ),
            "yarn.federation.enabled": True,
            "yarn.federation.state-store.class": (
                f"{_SERVER}.federation.store.impl.MemoryFederationStateStore"
            ),
            "yarn.federation.machine-list": sim.folder / "machines.csv",
            "yarn.resourcemanager.cluster-id": home.id,
            "yarn.resourcemanager.scheduler.address": home.scheduler_address,
            "yarn.resourcemanager.address": home.client_address,
        }

    def _fill_store(self, sim: Rms, policy: Mapping[str, Any]) -> None:
        for member in sim.members:
            self._call("addMember", member.id, member.scheduler_address, member.client_address)
        weights = policy.get("weights") or {member.id: 1 for member in sim.members}
        stored = {
            "manager": _MANAGERS[policy["policy"]],
            "amrm_weights": weights,
            "router_weights": weights,
            "alpha": policy.get("alpha", 0),
        }
        self._call("setPolicy", "*", stored)
