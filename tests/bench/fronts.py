"""What an AM can stand before: an RM itself, our daemon or Hadoop's proxy."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from rig.daemon import Daemon, Machine
from rig.ipc import Am, Message, Token, ask
from rig.sim import Sim, SimApplication
from rig.stock_proxy import StockProxy
from rig.wait import wait_until
from rig.zookeeper import ZooKeeper

K = TypeVar("K")
V = TypeVar("V")

# Gives the address that the application's AM calls, and the token that it shows there.
Endpoint = Callable[[SimApplication], tuple[str, Token]]
Front = Callable[[Path, Sim], AbstractContextManager[Endpoint]]

_GUARANTEED = 1
# Hadoop's proxy can miss a reply that comes at once, and then waits 10 seconds for it.
_RM_ANSWER_MS = 20
_WARM_UP_CONTAINERS = 10  # in each sub-cluster
_WARM_UP_HEARTBEATS = 20


def delay_answers(sim: Sim) -> None:
    for member in sim.members:
        sim.command("delay", subcluster=member.id, ms=_RM_ANSWER_MS)


@contextmanager
def simulated(
    folder: Path, machines: Sequence[Machine] | None = None, node_mb: int = 32 * 1024, gpus: int = 0
) -> Iterator[Sim]:
    """Sub-clusters whose RMs take a moment to answer."""
    with Sim(folder / "sim", machines, node_mb, gpus=gpus) as sim:
        delay_answers(sim)
        yield sim


@contextmanager
def direct(_folder: Path, sim: Sim) -> Iterator[Endpoint]:
    yield plain_server(str(sim.members[0].scheduler_address))


@contextmanager
def ours(folder: Path, sim: Sim) -> Iterator[Endpoint]:
    daemon = Daemon(folder).configure(sim.members, sim.local_dirs, machines=sim.machines)
    with daemon:
        yield plain_server(daemon.ipc)


@contextmanager
def hadoop(
    folder: Path,
    sim: Sim,
    zookeeper: ZooKeeper | None = None,
    policy: str = "locality-multicast",
    tuned: bool = False,
) -> Iterator[Endpoint]:
    with StockProxy(folder, sim, {"policy": policy}, zookeeper, tuned, default_wait=True) as proxy:
        yield lambda application: (proxy.ipc, Token.read(proxy.admit(application)))
        # Its ZooKeeper store logs an error for each queue that has no policy of its own.
        if zookeeper is None:
            proxy.check_log()


def plain_server(address: str) -> Endpoint:
    """Takes the token that the home RM has issued."""
    return lambda application: (address, Token.read(application.tokens))


# Hadoop's proxy runs with our default policy, and with its own.
PROXIES: dict[str, Front] = {
    "ours": ours,
    "hadoop": hadoop,
    "hadoop_broadcast": partial(hadoop, policy="broadcast"),
}


@contextmanager
def running_am(endpoint: Endpoint, application: SimApplication) -> Iterator[Am]:
    """Registers, and finishes unless the block fails."""
    am = Am(*endpoint(application))
    with closing(am.connection):
        am.register()
        yield am
        am.finish()


def stock_ask(count: int, priority: int = 1) -> Message:
    """A row for any host, with the fields that Hadoop's client always sets."""
    return ask(count, priority) | {"request_id": 0, "execution": {"type": _GUARANTEED}}


def warm_up(sim: Sim, endpoint: Endpoint) -> None:
    """Runs a job in every sub-cluster, so that a JVM has loaded its classes."""
    with running_am(endpoint, sim.submit()) as am:
        am.allocate(asks=[stock_ask(_WARM_UP_CONTAINERS * len(sim.members))])
        wait_until(lambda: am.allocate() and all(sim.figure("containers").values()), "grants")
        for _ in range(_WARM_UP_HEARTBEATS):
            am.allocate()
    wait_until(lambda: not any(sim.figure("containers").values()), "the warm-up job to end")


def side_by_side(runs: Mapping[K, Callable[[], V]]) -> dict[K, V]:
    """For runs that mostly sleep between heartbeats."""
    with ThreadPoolExecutor(len(runs)) as pool:
        futures = {name: pool.submit(run) for name, run in runs.items()}
        return {name: future.result() for name, future in futures.items()}
