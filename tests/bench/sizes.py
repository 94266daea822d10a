"""What the measures of scale share: large federations, and calls with many rows."""

import json
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from rig.daemon import Daemon, Machine
from rig.ipc import Am, Token, ask, decode, encode
from rig.paths import program
from rig.sim import Sim
from rig.wait import wait_until

SUBCLUSTERS = 16
HOSTS_IN_A_RACK = 40
HEARTBEATS_BETWEEN_LOOKS = 50
FIRST_KEY = 1 << 21  # ids from here on are encoded in equally many bytes


def machines(count: int) -> list[Machine]:
    racks = (number // HOSTS_IN_A_RACK for number in range(count))
    return [
        Machine(f"host-{number:07}.dc1.example.org", f"sc{rack % SUBCLUSTERS}", f"/rack-{rack}")
        for number, rack in enumerate(racks)
    ]


def any_row(count: int, key: int = 0) -> bytes:
    return encode("allocate_request", {"asks": [ask(count) | {"request_id": key}]})


def host_rows(hosts: Iterable[Machine], count: int = 1, key: int = 0) -> bytes:
    """Encoded rows, which can be joined to make a call."""
    blank = machines(1)[0].host
    row = encode("allocate_request", {"asks": [ask(count) | {"request_id": key, "name": blank}]})
    return b"".join(row.replace(blank.encode(), machine.host.encode()) for machine in hosts)


def _id_field(key: int) -> bytes:
    return encode("ask", {"request_id": key})


def one_key(hosts: list[Machine]) -> bytes:
    """As MapReduce asks: a row for each host, under one ANY."""
    return any_row(len(hosts) - 1) + host_rows(hosts[1:])


def many_keys(hosts: list[Machine]) -> bytes:
    """As many rows, with a request id for each pair of a host and an ANY."""
    pair = any_row(1, FIRST_KEY) + host_rows(hosts[:1], 1, FIRST_KEY)
    first_id, first_host = _id_field(FIRST_KEY), hosts[0].host.encode()
    return b"".join(
        pair.replace(first_id, _id_field(key)).replace(first_host, machine.host.encode())
        for key, machine in enumerate(hosts[::2], FIRST_KEY)
    )


SHAPES = {"one_key": one_key, "many_keys": many_keys}


def containers_of(shape: str, rows: int) -> int:
    return rows - 1 if shape == "one_key" else rows // 2


def frame_of(am: Am, rows: bytes) -> bytes:
    closing_field = encode("allocate_request", {"response_id": am.response_id})
    return am.connection.call_frame("allocate", rows + closing_field)


def send(am: Am, frame: bytes) -> None:
    am.connection.send(frame)
    am.response_id = decode("allocate_response", am.connection.receive())["response_id"]


def allocate(am: Am, rows: bytes) -> None:
    send(am, frame_of(am, rows))


@dataclass
class Node:
    sim: Sim
    daemon: Daemon
    ams: list[Am]

    def await_pending(self, ams: list[Am], containers: int) -> None:
        """An RM gets a key's ANY after its hosts, so by then it has every row."""

        turns = cycle(ams)

        def has_all() -> bool:
            for am in islice(turns, min(len(ams), HEARTBEATS_BETWEEN_LOOKS)):
                am.allocate()
            return bool(sum(self.sim.figure("pending").values()) == containers)

        wait_until(has_all, f"{containers} containers to be pending at the RMs")


@contextmanager
def node(folder: Path, hosts: list[Machine], applications: int) -> Iterator[Node]:
    """A daemon that knows these hosts, with registered AMs. The RMs are full, so rows stay."""
    real = [Machine(f"node-{s}", f"sc{s}", f"/rack-of-{s}") for s in range(SUBCLUSTERS)]
    with ExitStack() as stack:
        sim = stack.enter_context(Sim(folder / "sim", real, node_mb=4 << 20))
        tokens = [Token.read(sim.submit().tokens) for _ in range(applications)]
        for member in sim.members:
            sim.command("fill", subcluster=member.id)
        # The protection is Hadoop's default. Left to choose, the simulated RMs would encrypt.
        daemon = Daemon(folder).configure(
            sim.members, sim.local_dirs, machines=real + hosts, rpc_protection="authentication"
        )
        stack.enter_context(daemon)
        ams = []
        for token in tokens:
            ams.append(Am(daemon.ipc, token))
            stack.enter_context(closing(ams[-1].connection))
            ams[-1].register()
        yield Node(sim, daemon, ams)


def stopwatch(task: str, path: Path) -> dict[str, float]:
    """Runs tests/bench/stopwatch.c."""
    return dict(json.loads(subprocess.check_output([program("stopwatch"), task, path])))
