"""Tenants that ask for all that they may, beside a small AM. The daemon has a memory cap."""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from rig.admin import Admin
from rig.daemon import Daemon, Machine
from rig.ipc import Am, RemoteError, Token, ask, decode, encode, numbered
from rig.paths import BUILD, program
from rig.sim import Sim
from rig.wait import wait_until

MIB = 1 << 20
MEMORY_CAP = 1024 * MIB  # of address space, in which the allocator reserves 64 MiB for each thread
DEFAULT_BUDGET = 512 * MIB
REFUSAL = "YarnException: .*no memory for this call.* memory_budget of"


class Node:
    """A daemon before full sub-clusters, so that asks stay."""

    def __init__(self, stack: ExitStack, folder: Path, subclusters: int, tenants: int, **settings):
        machines = [Machine(f"node-{s}", f"sc{s}", f"/rack-{s}") for s in range(subclusters)]
        self.sim = stack.enter_context(Sim(folder / "sim", machines))
        tokens = [Token.read(self.sim.submit().tokens) for _ in range(1 + tenants)]
        for member in self.sim.members:
            self.sim.command("fill", subcluster=member.id)
        self.daemon = Daemon(folder).configure(
            self.sim.members,
            self.sim.local_dirs,
            machines=machines,
            rpc_protection="authentication",
            **settings,
        )
        self._start()
        stack.callback(self.daemon.stop)
        self.ams = [Am(self.daemon.ipc, token) for token in tokens]
        for am in self.ams:
            stack.callback(lambda am=am: am.connection.close())
            am.register()
        self.small, *self.tenants = self.ams
        self._priority = 0

    def _start(self):
        command = ["prlimit", f"--as={MEMORY_CAP}", program("amrmproxy"), "-c", self.daemon.config]
        self.daemon.process.start(command)
        self.daemon.process.wait_ready(self.daemon.is_healthy)

    def crash(self):
        self.daemon.kill()
        self._start()
        for am in self.ams:
            am.reconnect()

    def used(self):
        return Admin.of(self.daemon).metrics()["amrmproxy_memory_used_bytes"]

    def wanted(self):
        """By each tenant."""
        listed = Admin.of(self.daemon).get("/v1/applications")["applications"]
        return [item["wanted"] for item in sorted(listed, key=lambda item: item["id"])][1:]

    def resident(self):
        status = Path(f"/proc/{self.daemon.process.pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) * 1024

    def serve_small_am(self):
        """It states new rows, for a host of home that has room by then."""
        self._priority += 1
        rows = [("node-0", True), ("/rack-0", False), ("*", False)]
        self.small.allocate(
            asks=[ask(1, self._priority) | {"name": n, "relax_locality": r} for n, r in rows]
        )
        assert self.daemon.is_healthy()


@pytest.fixture
def start_node(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Callable[..., Node]]:
    # AddressSanitizer cannot run in a limited address space.
    monkeypatch.setenv("AMRMPROXY_BIN", str(BUILD))
    with ExitStack() as stack:
        yield lambda *arguments, **settings: Node(stack, tmp_path, *arguments, **settings)


def keys(count: int, first: int = 0, containers: int = 1) -> bytes:
    return numbered("asks", ask(containers, priority=1000), "request_id", count, first)


def send(am: Am, fields: bytes) -> None:
    argument = fields + encode("allocate_request", {"response_id": am.response_id})
    reply = decode("allocate_response", am.connection.call("allocate", argument))
    am.response_id = reply["response_id"]


def is_taken(am: Am, fields: bytes) -> bool:
    try:
        send(am, fields)
    except RemoteError as error:
        assert "no memory for this call" in str(error)
        return False
    return True


def test_499_000_request_ids_over_64_sub_clusters_outlive_a_crash_and_a_retry(start_node):
    node = start_node(64, 1)
    (tenant,) = node.tenants
    call = keys(499_000)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send, tenant, call)
        wait_until(lambda: node.wanted() > [400_000], "most of the call to be applied")
        node.daemon.send_signal(signal.SIGKILL)
        sending.exception()
    node.crash()

    send(tenant, call)
    node.serve_small_am()
    node.crash()
    tenant.allocate()
    node.serve_small_am()

    assert node.wanted() == [499_000]
    assert node.used() < DEFAULT_BUDGET


def test_seven_tenants_of_200_000_request_ids_get_what_the_budget_has(start_node):
    node = start_node(16, 7)
    call = keys(200_000)
    with ThreadPoolExecutor(7) as pool:
        taken = list(pool.map(lambda am: is_taken(am, call), node.tenants))
    node.serve_small_am()
    assert 0 < sum(taken) < 7
    assert node.wanted() == [200_000 * one for one in taken]

    node.crash()
    retried = [one or is_taken(am, call) for one, am in zip(taken, node.tenants, strict=True)]
    node.serve_small_am()

    assert sum(retried) < 7
    assert node.wanted() == [200_000 * one for one in retried]
    assert node.used() < DEFAULT_BUDGET


def hosts(count: int, first: int) -> bytes:
    row = encode("allocate_request", {"asks": [ask(1) | {"name": "host-#######.example.org"}]})
    return b"".join(row.replace(b"#######", b"%07d" % n) for n in range(first, first + count))


def blacklist(count: int, first: int) -> bytes:
    names = [f"{n}.{'x' * 200}" for n in range(first, first + count)]
    return encode("allocate_request", {"blacklist": {"additions": names}})


def requests(count: int, first: int) -> bytes:
    request = {"tags": ["worker"], "sizing": {"count": 1, "size": ask(1)["size"]}}
    return numbered("requests", request, "id", count, first)


def unlike_sizes(count: int, first: int) -> bytes:
    rows = [ask(1, 1000, 1 + n % 1000) | {"request_id": n} for n in range(first, first + count)]
    return encode("allocate_request", {"asks": rows})


@pytest.mark.parametrize(
    ("policy", "make"),
    [
        ({}, keys),
        ({}, lambda count, first: keys(count, first, containers=100)),
        ({}, unlike_sizes),
        ({}, hosts),
        ({}, blacklist),
        ({}, requests),
        ({"policy": "broadcast"}, keys),
        ({"placement": {"packing": "pack"}}, keys),
    ],
    ids=["keys", "wide keys", "sizes", "hosts", "blacklist", "requests", "broadcast", "placed"],
)
def test_whatever_tenants_pile_up_stays_within_the_budget(start_node, policy, make):
    budget, step = 64 * MIB, 1000
    node = start_node(16, 3, queues={"*": policy}, memory_budget="64MiB")
    idle = node.resident()

    for tenant in node.tenants:
        calls = 0
        while is_taken(tenant, make(step, calls * step)):
            calls += 1
        for _ in range(20):
            tenant.allocate()
    node.serve_small_am()

    assert budget / 2 < node.used() < budget
    # The journal's compaction has memory of its own, while it works.
    wait_until(lambda: node.resident() - idle < budget * 1.25, "the memory to be as counted")


def test_a_refused_tenant_can_cancel_and_then_ask_again(start_node):
    node = start_node(3, 2, memory_budget="64MiB")
    first, second = node.tenants
    send(first, keys(60_000))
    with pytest.raises(RemoteError, match=f"{REFUSAL} 64 MiB"):
        send(second, keys(60_000))
    assert node.wanted() == [60_000, 0]
    assert "allocate_refused" in node.daemon.log()

    node.daemon.write_settings(memory_budget="32MiB")
    node.daemon.send_signal(signal.SIGHUP)
    node.daemon.wait_for_log("reloaded")
    assert Admin.of(node.daemon).metrics()["amrmproxy_memory_budget_bytes"] == 32 * MIB
    node.crash()
    node.serve_small_am()
    send(first, keys(60_000))
    assert not is_taken(first, keys(1, first=60_000))
    send(first, keys(60_000, containers=0))

    wait_until(lambda: first.allocate() and node.used() < MIB, "the memory to be given back")
    send(second, keys(30_000))
    assert node.wanted() == [0, 30_000]


def test_made_up_applications_cannot_leave_large_calls_with_the_daemon(start_node):
    node = start_node(1, 0, memory_budget="32MiB")
    node.sim.command("stop", subcluster="sc0")  # or else home would refuse their tokens
    large = encode("register_request", {"host": "h" * (MIB - 100)})
    for number in range(1, 41):
        attempt = {"application": {"number": number, "cluster_timestamp": 1}, "number": 1}
        token = Token(encode("identifier", {"attempt": attempt, "key_id": 1}), b"p" * 20)
        name = f"container_1_{number:04}_01_000001"
        folder = node.sim.local_dirs[0] / "nmPrivate" / f"application_1_{number:04}" / name
        folder.mkdir(parents=True)
        (folder / f"{name}.tokens").write_bytes(token.as_file())
        with closing(Am(node.daemon.ipc, token).connection) as connection:
            connection.send(connection.call_frame("registerApplicationMaster", large))
            if number == 40:
                with pytest.raises(RemoteError, match=REFUSAL):
                    connection.receive()
    node.serve_small_am()
    assert node.used() < 32 * MIB
