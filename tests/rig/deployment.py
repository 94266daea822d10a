"""A daemon before three simulated sub-clusters, and AMs that live through their faults."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from rig.daemon import PATIENT, Daemon, Machine
from rig.ipc import Am, Message, Token, ask
from rig.ports import free_port
from rig.sim import Sim, SimApplication, default_machines
from rig.wait import wait_until

_HALVES = {"policy": "locality-multicast", "weights": {"sc0": 1, "sc1": 1}}
_RACKS = {machine.host: machine.rack for machine in default_machines()}
_SEQUENCE_BITS = 40


def host_asks(count: int, *hosts: str, relaxed: bool, priority: int = 1) -> list[Message]:
    """The rows that Hadoop's client makes for containers on any of these hosts."""
    wider = [*dict.fromkeys(_RACKS[host] for host in hosts), "*"]
    return [
        ask(count, priority) | {"name": name, "relax_locality": relaxed or name in hosts}
        for name in (*hosts, *wider)
    ]


def spread(containers: list[Message]) -> dict[str, int]:
    """How many are in each sub-cluster."""
    return dict(Counter(container["node"]["host"].partition("-")[0] for container in containers))


class Job(Am):
    """An attempt's AM, registered. It never repeats an ask."""

    def __init__(self, sim: Sim, daemon: Daemon, application: SimApplication) -> None:
        super().__init__(daemon.ipc, Token.read(application.tokens))
        self.id = application.id
        self.replies: list[Message] = []
        self._sim = sim
        self.registration = self.register()

    def allocate(self, **request: Any) -> Message:
        self.replies.append(super().allocate(**request))
        return self.replies[-1]

    def heard(self, field: str) -> list[Message]:
        """A repeated field of every reply so far."""
        return [item for reply in self.replies for item in reply[field]]

    def at(self, subcluster: str) -> Any:
        """What that RM knows of the application. Empty if it knows nothing."""
        return self._sim.show(self.id).get(subcluster, {})

    def beat_until(self, probe: Callable[[], object], what: str) -> None:
        wait_until(lambda: self.allocate() and probe(), what)

    def await_pending(self, **expected: int) -> None:
        self.beat_until(
            lambda: all(self.at(s).get("pending") == count for s, count in expected.items()),
            f"{expected} to be pending",
        )

    def await_grants(self, count: int) -> None:
        self.beat_until(lambda: len(self.granted) >= count, f"{count} grants")

    def settle(self, count: int) -> dict[str, int]:
        """Fails unless the AM ends with that many containers, and the RMs with no others and no
        asks. Returns their spread."""
        self.beat_until(lambda: len(self._held()) >= count, f"{count} containers")
        self.beat_until(self._agrees_with_rms, "the RMs to hold just what the AM holds")
        assert len({container["id"]["number"] for container in self.granted}) == len(self.granted)
        assert len(self._held()) == count
        return spread(self._held())

    def _held(self) -> list[Message]:
        ended = [completion["id"] for completion in self.heard("completed")]
        return [c for c in self.registration["kept"] + self.granted if c["id"] not in ended]

    def _agrees_with_rms(self) -> bool:
        views = self._sim.show(self.id).values()
        # Only the AM's own container has priority 0.
        theirs = [c for view in views for c in view["containers"] if c["priority"] > 0]
        return not any(view["pending"] for view in views) and sorted(
            (c["host"], int(c["id"].rpartition("_")[2])) for c in theirs
        ) == sorted(
            (c["node"]["host"], c["id"]["number"] % (1 << _SEQUENCE_BITS)) for c in self._held()
        )


class Deployment:
    """Call `open` first. By default sc0 and sc1 share asks equally, and sc2 takes none."""

    sim: Sim
    daemon: Daemon

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stack = ExitStack()

    def open(
        self,
        policy: Mapping[str, object] = _HALVES,
        shape: Mapping[str, Mapping[str, object]] | None = None,
        **settings: object,
    ) -> "Deployment":
        self.sim = self._stack.enter_context(Sim(self._folder / "sim", settings=shape))
        self._queues = {"*": policy}
        self._settings = PATIENT | settings
        self.daemon = self.add_node("node")
        return self

    def add_node(self, name: str) -> Daemon:
        """Starts the daemon of one more node of the home sub-cluster."""
        sim = self.sim
        daemon = Daemon(self._folder / name)
        daemon.configure(sim.members, sim.local_dirs, self._queues, sim.machines, **self._settings)
        return self._stack.enter_context(daemon)

    def do(self, command: str, *subclusters: str, **arguments: object) -> None:
        """Gives each of the sub-clusters a command of the simulator."""
        for subcluster in subclusters:
            self.sim.command(command, subcluster=subcluster, **arguments)

    def start_job(self, **submission: object) -> Job:
        return self._start_am(self.daemon, self.sim.submit(**submission))

    def retry(self, job: Job, node: Daemon | None = None) -> Job:
        """Fails the job's attempt, and starts the next one."""
        self.do("fail-attempt", "sc0", application=job.id)
        tokens = wait_until(lambda: job.at("sc0")["tokens"], "the next attempt's container")
        return self._start_am(node or self.daemon, SimApplication(job.id, Path(tokens)))

    def await_log(self, job: Job, text: str) -> None:
        job.beat_until(lambda: text in self.daemon.log(), f"{text!r} in the log")

    def close(self) -> None:
        self._stack.close()

    def _start_am(self, daemon: Daemon, application: SimApplication) -> Job:
        job = Job(self.sim, daemon, application)
        self._stack.enter_context(closing(job.connection))
        return job


@contextmanager
def open_two_nodes(folder: Path) -> Iterator[tuple[Sim, Daemon, Daemon]]:
    """The daemon of home's only host, 127.0.0.2, and that of a node without an AM."""
    port = free_port("127.0.0.2", "127.0.0.3")
    own, other = Daemon(folder / "own"), Daemon(folder / "other")
    machines = [Machine("127.0.0.2", "sc0", "/rack"), Machine("127.0.0.3", "sc1", "/rack")]
    with Sim(folder / "sim", machines) as sim:
        own.configure(sim.members, sim.local_dirs, peer_listen=f"127.0.0.2:{port}", **PATIENT)
        other.configure(sim.members, [folder], peer_listen=f"127.0.0.3:{port}", home="sc1")
        own.peer = f"127.0.0.2:{port}"
        with own, other:
            yield sim, own, other
