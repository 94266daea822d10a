"""The CPU time that real RMs spend on idle jobs, under each proxy."""

import getpass
import math
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.figures import Figures, compiler_seconds, cpu_seconds, rounded
from bench.fronts import side_by_side, stock_ask
from rig.client import Submission
from rig.cluster import Cluster
from rig.daemon import Daemon, Member
from rig.federation import Federation
from rig.ipc import Am, Token
from rig.sim import SimApplication
from rig.stock_proxy import StockProxy
from rig.wait import wait_for_value, wait_until

HEARTBEAT = 1


@dataclass(frozen=True)
class Size:
    jobs: int  # under each proxy
    settling: int  # heartbeats, in which the RMs warm up and our pauses grow to their longest
    timed: int


FULL, QUICK = Size(40, 24, 14), Size(2, 1, 2)


@dataclass(frozen=True)
class RealRms:
    folder: Path
    members: Sequence[Member]


def configured(folder: Path) -> Federation:
    federation = Federation(folder, size=2)
    # Hadoop's proxy submits its unmanaged AMs in the name of the job's user.
    proxy_user = f"hadoop.proxyuser.{getpass.getuser()}"
    settings = {
        f"{proxy_user}.hosts": "127.0.0.0/8",
        f"{proxy_user}.users": "*",
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 1000,  # Hadoop's default
        # The first report to the store loads many classes, by default after 30 seconds.
        "yarn.federation.state-store.heartbeat.initial-delay": "1s",
    }
    federation.configure(["default"], settings)
    federation.write_machine_list()
    return federation


def submit(federation: Federation, cluster: Cluster, count: int) -> list[SimApplication]:
    ids = [cluster.submit(Submission(script=federation.home.stand_in)) for _ in range(count)]
    return [SimApplication(each, cluster.await_attempt(each, 1).tokens) for each in ids]


def start(federation: Federation, ams: Sequence[Am]) -> None:
    """Gets each job one container at the secondary."""
    machines = federation.subclusters["sc1"].machines
    strict = stock_ask(1) | {"relax_locality": 0}
    for index, am in enumerate(ams):
        machine = machines[index % len(machines)]
        am.register()
        rows = [stock_ask(1) | {"name": machine.host}, strict | {"name": machine.rack}, strict]
        am.allocate(asks=rows)

    def served() -> bool:
        for am in ams:
            if not am.granted:
                am.allocate()
        return all(am.granted for am in ams)

    wait_until(served, "a container for each job")


def beat(ams: Sequence[Am], count: int) -> None:
    """The AMs take turns evenly. It lasts for `count` heartbeats, also if there is no AM."""
    began = time.monotonic()

    def run(index: int) -> None:
        for number in range(count):
            time.sleep(max(0, began + (number + index / len(ams)) * HEARTBEAT - time.monotonic()))
            ams[index].allocate()

    waiting = {-1: partial(time.sleep, count * HEARTBEAT)}
    side_by_side(waiting | {index: partial(run, index) for index in range(len(ams))})


def rm_seconds(federation: Federation) -> dict[str, float]:
    """Without the time of the JVM's compilers, which an RM spends only while it warms up."""
    pids = (subcluster.resource_manager.pid for subcluster in federation.subclusters.values())
    seconds = (cpu_seconds(pid) - compiler_seconds(pid) for pid in pids if pid)
    return dict(zip(("home", "secondary"), seconds, strict=True))


def ms_per_second(federation: Federation, ams: Sequence[Am], count: int) -> dict[str, float]:
    before, began = rm_seconds(federation), time.monotonic()
    beat(ams, count)
    after, seconds = rm_seconds(federation), time.monotonic() - began
    if not math.isclose(seconds, count * HEARTBEAT, abs_tol=HEARTBEAT):
        raise RuntimeError(f"{count} heartbeats took {seconds:.1f} s")
    return {rm: rounded((after[rm] - before[rm]) / seconds * 1000) for rm in after}


def measure(folder: Path, quick: bool) -> Figures:
    size = QUICK if quick else FULL
    federation = configured(folder)
    with federation.running() as cluster, ExitStack() as stack:
        rms = RealRms(folder, cluster.members)
        stock = stack.enter_context(
            StockProxy(folder / "hadoop", rms, {"policy": "locality-multicast"})
        )
        daemon = Daemon(folder / "ours")
        daemon.configure(cluster.members, cluster.local_dirs, machines=cluster.machines())
        stack.enter_context(daemon)
        jobs = submit(federation, cluster, 2 * size.jobs)
        ours = [Am(daemon.ipc, Token.read(job.tokens)) for job in jobs[: size.jobs]]
        hadoop = [Am(stock.ipc, Token.read(stock.admit(job))) for job in jobs[size.jobs :]]
        for am in ours + hadoop:
            stack.enter_context(closing(am.connection))
        start(federation, ours + hadoop)
        wait_for_value(cluster.live, dict.fromkeys(cluster.clients, len(jobs)))

        beat(ours + hadoop, size.settling)
        used = {"ours": ms_per_second(federation, ours, size.timed)}
        daemon.stop()
        beat(hadoop, 2)  # it has closed its idle connections meanwhile
        used["hadoop"] = ms_per_second(federation, hadoop, size.timed)
        stock.check_log()
        used["no_heartbeats"] = ms_per_second(federation, [], size.timed // 2)
        wait_for_value(cluster.live, dict.fromkeys(cluster.clients, len(jobs)))

    base = used["no_heartbeats"]["secondary"]
    ratio = (used["ours"]["secondary"] - base) / (used["hadoop"]["secondary"] - base)
    return {"rm_cpu_ratio": rounded(ratio), "rm_cpu": {"jobs": size.jobs, "ms_per_second": used}}
