"""How long a neighbour waits beside the inputs that give the daemon's loop the most to do."""

import base64
import fcntl
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import neighbours, sizes
from bench.figures import Figures
from rig.admin import Admin
from rig.daemon import Daemon, Machine
from rig.ipc import Am, Connection, Message, RemoteError, Token, ask, decode, encode, numbered
from rig.sim import Sim
from rig.wait import wait_until

MIB = 1 << 20
HEARTBEATS = 12
INTERVAL_SECONDS = 0.25
REQUEST: Message = {"tags": ["role-500"], "sizing": {"count": 1, "size": ask(1)["size"]}}
PACKING = {"*": {"placement": {"packing": "pack"}}}


@dataclass
class Node:
    """A daemon with default settings before full sub-clusters, so that asks stay."""

    sim: Sim
    daemon: Daemon
    stack: ExitStack
    tokens: list[Token]
    scale: int  # what the sizes are divided by
    figures: dict[str, float]

    def start_am(self, registration: bytes = b"") -> Am:
        am = Am(self.daemon.ipc, self.tokens.pop())
        self.stack.enter_context(closing(am.connection))
        am.connection.call("registerApplicationMaster", registration)
        return am

    @contextmanager
    def watched(self) -> Iterator[None]:
        with neighbours.watching(self.daemon, self.start_am()) as self.figures:
            yield

    def heartbeat(self, *ams: Am) -> None:
        """All call at the same moment, and go on for a while after asks have reached an RM."""

        def beat() -> bool:
            for am in ams:
                am.connection.send(sizes.frame_of(am, b""))
            for am in ams:
                am.response_id = decode("allocate_response", am.connection.receive())["response_id"]
            time.sleep(INTERVAL_SECONDS)
            return any(self.sim.figure("pending").values())

        wait_until(beat, "asks to reach an RM")
        for _ in range(HEARTBEATS):
            beat()


@contextmanager
def start_node(folder: Path, scale: int, hosts: int, applications: int) -> Iterator[Node]:
    machines = sizes.machines(max(hosts // scale, sizes.SUBCLUSTERS * sizes.HOSTS_IN_A_RACK))
    with ExitStack() as stack:
        sim = stack.enter_context(Sim(folder / "sim", machines))
        tokens = [Token.read(sim.submit().tokens) for _ in range(1 + applications)]
        for member in sim.members:
            sim.command("fill", subcluster=member.id)
        daemon = Daemon(folder).configure(
            sim.members, sim.local_dirs, {"*": {}}, machines, rpc_protection="authentication"
        )
        yield Node(sim, stack.enter_context(daemon), stack, tokens, scale, {})


def keys(count: int) -> bytes:
    return numbered("asks", ask(1), "request_id", count)


def send_most(am: Am, make: Callable[[int], bytes], count: int) -> None:
    """Sends that many or, where the memory budget refuses them, about as many as it takes."""
    while True:
        try:
            return sizes.allocate(am, make(count))
        except RemoteError as error:
            if "memory_budget" not in str(error):
                raise
            count = count * 2 // 3


def wait_in_tiers(node: Node, name_of: Callable[[Machine], str]) -> None:
    names = [name_of(machine) for machine in node.sim.machines]
    tiers = [{"name": f"tier{t}", "hosts": names[t::10]} for t in range(10)]
    Admin.of(node.daemon).set_policies({"*": {}}, tiers=tiers)
    jobs = [node.start_am() for _ in range(10)]
    with node.watched():
        for job in jobs:
            job.allocate(asks=[ask(10)])
        node.heartbeat(*jobs)


def tiers_of_names(node: Node) -> None:
    wait_in_tiers(node, lambda machine: machine.host)


def tiers_of_patterns(node: Node) -> None:
    wait_in_tiers(node, lambda machine: machine.host.partition(".")[0] + ".*")


def constraints_at_register(count: int) -> bytes:
    """For each role, that no two of its containers share a host."""

    def entry(tag: str) -> Message:
        apart = {"scope": "node", "targets": [{"type": 2, "values": [tag]}], "max": 0}
        return {"tags": [tag], "constraint": {"simple": apart}}

    return encode("register_request", {"constraints": [entry(f"role-{n}") for n in range(count)]})


def send_requests(node: Node, count: int) -> None:
    with node.watched():
        am = node.start_am(constraints_at_register(1000))
        send_most(am, lambda count: numbered("requests", REQUEST, "id", count), count // node.scale)
        node.heartbeat(am)


def constraints_and_10_000_requests(node: Node) -> None:
    send_requests(node, 10_000)


def constraints_and_240_000_requests(node: Node) -> None:
    send_requests(node, 240_000)


def placed_keys(node: Node) -> None:
    Admin.of(node.daemon).set_policies(PACKING)
    am = node.start_am()
    with node.watched():
        send_most(am, keys, 499_000 // node.scale)
        node.heartbeat(am)
        retry(node, am)


def placed_rows_and_counts(node: Node) -> None:
    Admin.of(node.daemon).set_policies(PACKING)
    am = node.start_am()
    with node.watched():
        sizes.allocate(am, sizes.one_key(sizes.machines(300_000 // node.scale)))
        sizes.allocate(am, numbered("asks", ask(1_000_000), "request_id", 1000))
        node.heartbeat(am)


def gang_of_many_keys(node: Node) -> None:
    """The largest gang waits for room, and then gets it."""
    admin = Admin.of(node.daemon)
    admin.set_policies({"*": {"placement": {"gang": {"size": 10_000 // node.scale}}}})
    am = node.start_am()

    def beat() -> bool:
        # Only the length is read, as decoding the gang would hold up this interpreter.
        am.connection.send(sizes.frame_of(am, b""))
        am.response_id += 1
        time.sleep(INTERVAL_SECONDS)
        return len(am.connection.receive()) > 100 * 10_000 // node.scale

    with node.watched():
        send_most(am, keys, 499_000 // node.scale)
        for _ in range(HEARTBEATS):
            beat()
        for member in node.sim.members:
            node.sim.command("free", subcluster=member.id)
        wait_until(beat, "the gang")


def retry(node: Node, am: Am) -> None:
    """Fails the AM's attempt, and registers the next one as soon as the daemon lets it."""
    assert am.token
    number = decode("identifier", am.token.identifier)["attempt"]["application"]
    application = "application_{cluster_timestamp}_{number:04}".format(**number)
    node.sim.command("fail-attempt", subcluster="sc0", application=application)
    tokens = wait_until(lambda: node.sim.show(application)["sc0"]["tokens"], "the next attempt")
    successor = Am(node.daemon.ipc, Token.read(Path(tokens)))

    def registers() -> bool:
        try:
            return bool(successor.register())
        except RemoteError as error:
            if error.name != "RetriableException":
                raise
            return False

    with closing(successor.connection):
        wait_until(registers, "the next attempt to register")


def life_of_a_large_application(node: Node) -> None:
    """Its keys see a preview, a new placement, an RM's restart and the next attempt."""
    am, admin = node.start_am(), Admin.of(node.daemon)
    names = [f"gone-{number:07}.example.org" for number in range(200_000 // node.scale)]
    with node.watched():
        sizes.allocate(am, keys(450_000 // node.scale))
        sizes.allocate(am, encode("allocate_request", {"blacklist": {"additions": names}}))
        node.heartbeat(am)
        admin.metrics()
        admin.call("POST", "/v1/policies/preview", {"queues": {"*": {"weights": {"sc0": 1}}}})
        admin.set_policies(PACKING)
        node.sim.command("restart", subcluster="sc1")
        node.heartbeat(am)
        retry(node, am)


def tenants_that_outrun_the_journal(node: Node) -> None:
    """Three ask for 200,000 keys at once, and twice change them all."""
    ams = [node.start_am() for _ in range(3)]
    calls = [numbered("asks", ask(n), "request_id", 200_000 // node.scale) for n in (1, 0, 1)]
    with node.watched(), ThreadPoolExecutor(len(ams)) as pool:
        for call in calls:
            list(pool.map(sizes.allocate, ams, [call] * len(ams)))


def refused_updates(node: Node) -> None:
    am = node.start_am()
    assert am.token
    attempt = decode("identifier", am.token.identifier)["attempt"]
    update = {"version": 0, "id": {"attempt": attempt, "number": 12345}, "type": 0}
    count = 70_000 // node.scale
    call = encode("allocate_request", {"updates": [update]}) * count
    with node.watched():
        # Counting the reasons spares this interpreter decoding the answers.
        while count > 0:
            am.connection.send(sizes.frame_of(am, call))
            errors = am.connection.receive().count(b"INVALID_CONTAINER_ID")
            am.response_id, call, count = am.response_id + 1, b"", count - errors
            if errors == 0:
                raise RuntimeError(f"{count} updates have had no answer")


def admin_json(node: Node) -> None:
    """Edits as large as the policy file takes, and as large as the API reads."""
    admin = Admin.of(node.daemon)
    weights = {"alpha": 0.5, "weights": {member.id: 10.25 for member in node.sim.members}}
    bodies: list[bytes] = []
    # The file that the daemon writes for the first is indented, and so larger.
    for policy, size in ((weights, 2 * MIB), (weights, 4 * MIB), ({}, 4 * MIB)):
        count = (size - 100) // len(f'"q1234567": {json.dumps(policy)}, ') // node.scale
        queues = {f"q{n:07}": policy for n in range(count)}
        bodies.append(json.dumps({"version": 2 if bodies else 1, "queues": queues}).encode())
    with node.watched():
        replies = [admin.request("PUT", "/v1/policies", body) for body in bodies]
        admin.get("/v1/policies")
    if replies[0].status != 200:
        raise RuntimeError(f"the edit got {replies[0].body!r}")


def listing_of_10_000_jobs(node: Node) -> None:
    admin, count = Admin.of(node.daemon), 10_000 // node.scale
    node.sim.command("submit", count=count)
    with node.watched():
        for _ in range(HEARTBEATS):
            admin.get("/v1/federation/queues")
            listed = admin.request("GET", "/v1/federation/applications").body.count(b'"am_host"')
            if listed < count:
                raise RuntimeError(f"only {listed} jobs are listed")
            time.sleep(INTERVAL_SECONDS)


def locked_policy_file(node: Node) -> None:
    admin = Admin.of(node.daemon)
    with node.watched(), ThreadPoolExecutor(1) as pool, node.daemon.policy_file.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        edit = pool.submit(admin.request, "PUT", "/v1/policies", {"version": 1, "queues": PACKING})
        time.sleep(1)
        fcntl.flock(file, fcntl.LOCK_UN)
        if edit.result().status not in (200, 503):
            raise RuntimeError(f"the edit got {edit.result().body!r}")


def registers_at_a_frozen_home(node: Node) -> None:
    with node.watched(), ExitStack() as stack:
        node.sim.command("freeze", subcluster="sc0")
        for token in node.tokens:
            bearer = base64.b64encode(token.as_file())
            stack.enter_context(closing(Connection(node.daemon.http))).send(
                b"POST /v1/am/register HTTP/1.1\r\nHost: node\r\nContent-Length: 2\r\n"
                b"Authorization: Bearer %b\r\n\r\n{}" % bearer
            )
        admin = Admin.of(node.daemon)
        wait_until(lambda: admin.metrics()["amrmproxy_applications"] > 100, "registers to wait")
        time.sleep(1)
        node.sim.command("thaw", subcluster="sc0")


# Each with the hosts and the applications that it needs.
CASES: dict[Callable[[Node], None], tuple[int, int]] = {
    tiers_of_names: (10_000, 10),
    tiers_of_patterns: (10_000, 10),
    constraints_and_10_000_requests: (10_000, 1),
    constraints_and_240_000_requests: (10_000, 1),
    placed_keys: (10_000, 1),
    placed_rows_and_counts: (10_000, 1),
    gang_of_many_keys: (10_000, 1),
    life_of_a_large_application: (0, 1),
    tenants_that_outrun_the_journal: (0, 3),
    refused_updates: (0, 1),
    admin_json: (0, 0),
    listing_of_10_000_jobs: (0, 0),
    locked_policy_file: (0, 0),
    registers_at_a_frozen_home: (0, 300),
}


def measure(folder: Path, quick: bool) -> Figures:
    runs = {}
    for case, (hosts, applications) in CASES.items():
        with start_node(folder / case.__name__, 100 if quick else 1, hosts, applications) as node:
            case(node)
            runs[case.__name__] = node.figures
    worst = max(max(run["allocate_ms"], run["healthz_ms"]) for run in runs.values())
    return {"worst_stall_ms": worst, "stalls": runs}
