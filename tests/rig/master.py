"""An ApplicationMaster that a test steers, on Hadoop's stock AMRMClient and NMClient."""

import fcntl
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from rig.client import CONTAINER_MB
from rig.driver import Driver
from rig.wait import wait_for_value


@dataclass(frozen=True)
class Ask:
    """What one container should be like. A strict ask takes only the hosts or racks it names."""

    priority: int = 1
    memory_mb: int = CONTAINER_MB
    hosts: tuple[str, ...] = ()
    racks: tuple[str, ...] = ()
    strict: bool = False
    request_id: int = 0
    resources: tuple[tuple[str, int], ...] = ()
    opportunistic: bool = False
    label: str | None = None
    vcores: int = 1


@dataclass(frozen=True)
class Request:
    """A SchedulingRequest. Hadoop's own parser reads the constraint, such as "NOTIN,NODE,db"."""

    tags: tuple[str, ...]
    constraint: str | None = None
    priority: int = 1
    memory_mb: int = CONTAINER_MB
    request_id: int = 0


@dataclass(frozen=True)
class Registration:
    queue: str
    max_memory_mb: int
    client_key: str = field(default="", compare=False)


@dataclass(frozen=True)
class Container:
    id: str
    host: str
    priority: int
    request_id: int
    memory_mb: int
    vcores: int
    opportunistic: bool
    tags: list[str] = field(compare=False)
    resources: dict[str, int] = field(compare=False)


@dataclass(frozen=True)
class Completion:
    id: str
    exit_status: int


class AsyncMaster:
    """An AM on the stock AMRMClientAsync. It withdraws the ask whose id a container carries."""

    def __init__(self, driver: Driver, scheduler_address: str, tokens: Path) -> None:
        self._driver = driver
        settings = {"yarn.resourcemanager.scheduler.address": scheduler_address}
        self._name = driver.open("openAsyncMaster", settings, tokens)

    def register(self) -> None:
        self._driver.call(self._name, "register")

    def ask(self, ask: Ask) -> None:
        self._driver.call(self._name, "add", asdict(ask))

    def containers(self) -> list[Container]:
        return [Container(**fields) for fields in self._driver.call(self._name, "granted")]

    def close(self) -> None:
        self._driver.discard(self._name)


class Master:
    """Like a real AM, it withdraws an ask for each container that it gets.

    Nothing is sent between heartbeats. `containers`, `completions` and `inherited` (from earlier
    attempts) hold everything that it was ever told, repeats and surplus included.
    `warned_ids` are the containers that an RM has threatened to preempt.
    `stand_in` is the script that runs in its container.
    """

    def __init__(
        self, driver: Driver, scheduler_address: str, tokens: Path | None, stand_in: Path
    ) -> None:
        self.containers: list[Container] = []
        self.completions: list[Completion] = []
        self.inherited: list[Container] = []
        self.updated: list[Container] = []
        self.warned_ids: set[str] = set()
        self.rejected_ids: list[int] = []
        self.headroom_mb: int | None = None
        self.headroom_vcores: int | None = None
        self.node_count = 0
        self._wanted: Counter[Ask] = Counter()
        self._driver = driver
        self._stand_in = stand_in
        settings = {"yarn.resourcemanager.scheduler.address": scheduler_address}
        self._name = driver.open("openMaster", settings, tokens)

    def register(self, constraints: Mapping[str, str] | None = None) -> Registration:
        """`constraints` holds for the SchedulingRequests that have each allocation tag."""
        reply = self._call("register", constraints or {})
        self.inherited += [Container(**fields) for fields in reply.pop("inherited")]
        return Registration(**reply)

    def ask(self, count: int, ask: Ask | None = None) -> None:
        """Asks for `count` more containers."""
        ask = ask or Ask()
        self._call("add", asdict(ask), count)
        self._wanted[ask] += count

    def request(self, count: int, request: Request) -> None:
        """The client sends it once, and keeps no count that would need lowering."""
        self._call("request", asdict(request), count)

    def withdraw(self, count: int, ask: Ask | None = None) -> None:
        ask = ask or Ask()
        self._call("remove", asdict(ask), count)
        self._wanted[ask] -= count

    def release(self, containers: Sequence[Container]) -> None:
        for container in containers:
            self._call("release", container.id)

    def promote(self, container: Container) -> None:
        """Asks for an opportunistic container to be guaranteed. It then appears in `updated`."""
        self._call("promote", container.id)

    def blacklist(self, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        self._call("blacklist", add, remove)

    def set_tracking_url(self, url: str) -> None:
        self._call("setTrackingUrl", url)

    def heartbeat(self) -> None:
        """One call of allocate."""
        reply = self._call("allocate")
        self.headroom_mb = reply["headroom_mb"]
        self.headroom_vcores = reply["headroom_vcores"]
        self.node_count = reply["node_count"]
        self.warned_ids.update(reply["warned_ids"])
        self.rejected_ids += reply["rejected_ids"]
        self.completions += [Completion(**fields) for fields in reply["completed"]]
        self.inherited += [Container(**fields) for fields in reply["inherited"]]
        self.updated += [Container(**fields) for fields in reply["updated"]]
        for fields in reply["granted"]:
            self._accept(Container(**fields))

    def heartbeat_until(self, probe: Callable[[], object], expected: object) -> None:
        """Heartbeats until `probe` returns `expected`."""

        def beat() -> object:
            self.heartbeat()
            return probe()

        wait_for_value(beat, expected)

    def obtain(self, count: int, ask: Ask | None = None) -> list[Container]:
        """Asks, heartbeats until nothing is wanted, and returns all that came meanwhile."""
        before = len(self.containers)
        self.ask(count, ask)
        self.heartbeat_until(self._wanted.total, 0)
        return self.containers[before:]

    def launch(self, container: Container, script: Path) -> None:
        self._call("launch", container.id, script)

    def log_pattern(self, container: Container) -> str | None:
        """Which of the container's logs its RM has told the node to aggregate."""
        pattern: str | None = self._call("logPattern", container.id)
        return pattern

    def save_tokens(self, file: Path) -> None:
        """Writes the tokens that the AM holds now, after any roll-over."""
        self._call("saveTokens", file)

    def finish(self) -> None:
        """The client repeats the call, so the lock keeps the AM's container alive until it is done.

        Hadoop's proxy forgets an application soon after that container has ended.
        """
        with self._stand_in.open() as script:
            fcntl.flock(script, fcntl.LOCK_SH)
            self._call("finish")

    def close(self) -> None:
        """Drops the clients without a word to the scheduler."""
        self._driver.discard(self._name)

    def _accept(self, container: Container) -> None:
        self.containers.append(container)
        key = (container.priority, container.request_id)
        fitting = [ask for ask in +self._wanted if (ask.priority, ask.request_id) == key]
        fitting = [a for a in fitting if a.opportunistic == container.opportunistic] or fitting
        if fitting:
            self.withdraw(1, max(fitting, key=lambda ask: container.host in ask.hosts))

    def _call(self, method: str, *arguments: object) -> Any:
        return self._driver.call(self._name, method, *arguments)
