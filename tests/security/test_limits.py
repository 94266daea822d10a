"""Clients that pass each limit, beside an AM that must not notice. The daemon has a memory cap."""

import base64
import os
import resource
import struct
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path

import pytest

from rig.admin import Admin
from rig.deployment import Deployment, Job
from rig.ipc import SASL_PREAMBLE, Am, Connection, Message, RemoteError, Token, ask, decode, encode
from rig.json_am import JsonAm
from rig.paths import BUILD
from rig.wait import DEADLINE, wait_until

MIB = 1 << 20
MEMORY_CAP = 1024 * MIB  # of address space, in which the allocator reserves 64 MiB for each thread
SMALL = {"memory_mb": 1024, "cores": 1}


@pytest.fixture
def node(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Deployment]:
    # AddressSanitizer cannot run in a limited address space.
    monkeypatch.setenv("AMRMPROXY_BIN", str(BUILD))
    _, descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))
    with closing(Deployment(tmp_path)) as deployment:
        pid = deployment.open(log_level="debug").daemon.process.pid
        assert pid
        resource.prlimit(pid, resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
        yield deployment


@pytest.fixture
def good(node: Deployment) -> Job:
    return node.start_job()


@pytest.fixture
def bad(node: Deployment) -> Job:
    return node.start_job()


@pytest.fixture
def connect() -> Iterator[Callable[[str], Connection]]:
    with ExitStack() as stack:
        yield lambda address: stack.enter_context(closing(Connection(address)))


def be_served(job: Job) -> None:
    """On the connection that it has had all along, it gets a container at each of two RMs."""
    job.allocate(releases=[container["id"] for container in job.obtain(2)])


def allocate_raw(am: Am, fields: bytes) -> None:
    argument = fields + encode("allocate_request", {"response_id": am.response_id})
    reply = decode("allocate_response", am.connection.call("allocate", argument))
    am.response_id = reply["response_id"]


def host_rows(numbers: range, **fields: object) -> bytes:
    row = ask(1) | {"name": "host-#######.rack.example.org"} | fields
    encoded = encode("allocate_request", {"asks": [row]})
    return b"".join(encoded.replace(b"#######", b"%07d" % number) for number in numbers)


def request(number: int = 0, **fields: object) -> Message:
    return {"id": number, "sizing": {"count": 1, "size": SMALL}} | fields


def nested(depth: int) -> bytes:
    constraint = b""
    for _ in range(depth):
        both = {"composition": 1, "children": [constraint]}
        constraint = encode("constraint", {"composite": both})
    return constraint


def attempt_of(am: Am) -> Message:
    assert am.token
    return dict(decode("identifier", am.token.identifier)["attempt"])


def plant(node: Deployment, attempt: Message, container: int) -> Token:
    """Writes a made-up token where a NodeManager would for one of the attempt's containers."""
    token = Token(encode("identifier", {"attempt": attempt, "key_id": container}), os.urandom(20))
    application = "{cluster_timestamp}_{number:04}".format(**attempt["application"])
    name = f"container_{application}_01_{container:06}"
    folder = node.sim.local_dirs[0] / "nmPrivate" / f"application_{application}" / name
    folder.mkdir(parents=True)
    (folder / f"{name}.tokens").write_bytes(token.as_file())
    return token


def send_oversized_frames(am: Am) -> None:
    with closing(Connection(am.address)) as stranger:
        stranger.send(SASL_PREAMBLE + struct.pack(">I", 8193))
        with pytest.raises(RemoteError, match="limit of 8192 bytes"):
            stranger.receive()
    am.reconnect()
    am.connection.send(struct.pack(">I", 64 * MIB + 1) + bytes(MIB))
    with pytest.raises(RemoteError, match=f"limit of {64 * MIB} bytes"):
        am.connection.receive()


def send_nested_constraints(am: Am) -> None:
    rejected = am.allocate(requests=[request(constraint=nested(400))])["rejected"]
    while not rejected:
        rejected = am.allocate()["rejected"]
    assert "limit of 8 levels" in rejected[0]["why"]
    with pytest.raises(RemoteError, match="more than 4096 bytes"):
        am.allocate(requests=[request(constraint=nested(5000))])


def leave_handshakes_half_open(am: Am) -> None:
    with ExitStack() as stack:
        crowd = [stack.enter_context(closing(Connection(am.address))) for _ in range(300)]
        for connection in crowd:
            connection.send(SASL_PREAMBLE + struct.pack(">I", 8192) + bytes(8000))
        for connection in crowd:
            with pytest.raises(RemoteError, match=r"handshake took too long.* 10000 ms"):
                connection.receive()


def read_no_replies(am: Am) -> None:
    """Each unknown container earns an error, and each repeat of the call the whole reply."""
    am.reconnect()
    update = {"version": 0, "id": {"attempt": attempt_of(am), "number": 1}, "type": 0}
    assert len(am.allocate(updates=[update] * 2000)["update_errors"]) == 2000
    repeat = encode("allocate_request", {"response_id": am.response_id - 1})

    def is_dropped() -> bool:
        with suppress(ConnectionError):
            am.connection.send(am.connection.call_frame("allocate", repeat) * 100)
            return False
        return True

    wait_until(is_dropped, "the daemon to hang up")


@contextmanager
def never_silent(crowd: list[Connection]) -> Iterator[None]:
    """Meanwhile each sends a byte a second, so that the limit on silence closes none."""
    done = threading.Event()

    def drip() -> None:
        while not done.wait(1):
            for connection in crowd:
                with suppress(ConnectionError):
                    connection.send(b"x")

    with ThreadPoolExecutor() as pool:
        pool.submit(drip)
        try:
            yield
        finally:
            done.set()


def spellings(secret: bytes) -> list[bytes]:
    """Base64 depends on where in a longer text the secret lies, so there are three of it."""
    inner = [secret[shift:][: (len(secret) - shift) // 3 * 3] for shift in range(3)]
    encoders = (base64.b64encode, base64.urlsafe_b64encode)
    escaped = b"".join(b"\\x%02x" % c if c < 32 or c in b"\\\x7f" else b"%c" % c for c in secret)
    hexadecimal = secret.hex().encode()
    return [secret, escaped, hexadecimal, hexadecimal.upper()] + [
        encoder(part) for encoder in encoders for part in inner
    ]


def test_an_am_is_served_while_others_misbehave_and_no_secret_is_logged(node, good):
    abuses = [send_oversized_frames, send_nested_constraints, read_no_replies]
    others = [node.start_job() for _ in abuses]
    be_served(good)

    with ThreadPoolExecutor() as pool:
        half_open = pool.submit(leave_handshakes_half_open, good)
        while not half_open.done():
            running = [pool.submit(abuse, am) for abuse, am in zip(abuses, others, strict=True)]
            be_served(good)
            for abuse in running:
                abuse.result()
        half_open.result()
    be_served(good)

    application = node.sim.submit()
    JsonAm(node.daemon.http, application.tokens).register()
    wrong = replace(good.token, password=os.urandom(20))
    with pytest.raises(RemoteError, match="SaslException"):
        Am(node.daemon.ipc, wrong)
    admins = [Admin.of(node.daemon), Admin.of(node.daemon, read_only=True)]
    for admin in admins:
        admin.get("/v1/applications")
        assert admin.request("POST", "/v1/am/register", {}).status == 401
    admins[0].drain("sc2")
    good.finish()
    for am in others:
        am.connection.close()
    node.daemon.stop()

    log = node.daemon.process.log_file.read_bytes()
    assert b"does not read its replies" in log
    assert b"uam_" in log
    tokens = [wrong, Token.read(application.tokens), *(am.token for am in [good, *others])]
    secrets = [token.password for token in tokens] + [str(a.token).encode() for a in admins]
    secrets += [item["token"]["password"] for item in good.granted + good.heard("nm_tokens")]
    assert [form for secret in secrets for form in spellings(secret) if form in log] == []


def test_unfinished_frames_of_many_tokens_give_way_to_a_large_call(node, good, connect):
    most_of_a_frame = struct.pack(">I", 64 * MIB) + bytes(60 * MIB)
    hoarders = []
    for _ in range(MEMORY_CAP // len(most_of_a_frame) + 1):
        hoarders.append(connect(node.daemon.ipc))
        hoarders[-1].greet(Token.read(node.sim.submit().tokens))
        hoarders[-1].send(most_of_a_frame)

    allocate_raw(good, host_rows(range(50_000), count=0))
    be_served(good)
    with pytest.raises(RemoteError, match=f"RetriableException.*limit of {192 * MIB} bytes"):
        hoarders[0].receive()


def test_200_000_rows_pass_in_one_call_and_rows_past_the_limit_change_nothing(node, good, bad):
    allocate_raw(bad, host_rows(range(200_000)))
    be_served(good)
    with pytest.raises(RemoteError, match="may have 500000 rows"):
        allocate_raw(bad, host_rows(range(200_000, 500_001)))

    bad.allocate(asks=[ask(1)])
    bad.await_grants(1)


def test_the_any_row_that_a_new_key_implies_counts_against_the_limit(bad):
    def under_own_keys(count: int) -> bytes:
        first = 1 << 21
        row, mark = host_rows(range(1), request_id=first), encode("ask", {"request_id": first})
        ids = (encode("ask", {"request_id": first + n}) for n in range(count))
        return b"".join(row.replace(mark, field) for field in ids)

    with pytest.raises(RemoteError, match="may have 500000 rows"):
        allocate_raw(bad, under_own_keys(250_001))
    be_served(bad)


def test_rows_are_limited_in_bytes_too(good, bad):
    def tagged(first: int) -> list[Message]:
        tags = ["amrmproxy:strict", "amrmproxy:host=nowhere", *["t" * 1000] * 10]
        return [request(first + n, tags=tags) for n in range(2500)]

    for first in range(0, 10_000, 2500):
        bad.allocate(requests=tagged(first))
    with pytest.raises(RemoteError, match=f"rows may take {128 * MIB} bytes"):
        bad.allocate(requests=tagged(10_000))
    with pytest.raises(RemoteError, match="tags have more than 65536 bytes"):
        bad.allocate(requests=[request(tags=["t" * 65536])])
    be_served(good)


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("allocate", lambda: b"\x0a\x00" * (30 * MIB), f"limit of {256 * MIB} bytes of memory"),
        ("allocate", lambda: b"\x0a\x01", "it is malformed"),
        ("allocate", lambda: host_rows(range(1), name="h" * 256), "more than 255 characters"),
        (
            "allocate",
            lambda: encode("allocate_request", {"blacklist": {"additions": ["host"] * 200_001}}),
            "may have 200000 names",
        ),
        (
            "registerApplicationMaster",
            lambda: encode("register_request", {"host": "h" * MIB}),
            f"limit of {MIB} bytes",
        ),
    ],
    ids=["empty rows", "malformed", "long name", "blacklist", "register"],
)
def test_a_refusal_names_its_cause_and_the_next_call_works(bad, method, argument, message):
    with pytest.raises(RemoteError, match=message):
        bad.connection.call(method, argument())
    be_served(bad)


def test_a_large_register_call_is_not_copied_for_each_request(node, good):
    am = Am(node.daemon.ipc, Token.read(node.sim.submit().tokens))
    with closing(am.connection):
        large = encode("register_request", {"host": "h" * (MIB - 100)})
        am.connection.call("registerApplicationMaster", large)
        am.allocate(requests=[request(sizing={"count": 0, "size": SMALL})] * 1200)
    be_served(good)


def test_an_adopted_attempt_cannot_make_up_containers_without_end(node):
    application = node.sim.submit()
    direct = Am(str(node.sim.members[0].scheduler_address), Token.read(application.tokens))
    with closing(direct.connection):
        direct.register()
    job = Job(node.sim, node.daemon, application)
    made_up = {"attempt": attempt_of(job), "number": 12345}
    with closing(job.connection), pytest.raises(RemoteError, match="may name 100000 containers"):
        allocate_raw(job, encode("allocate_request", {"releases": [made_up]}) * 100_001)


def test_an_am_cannot_flood_the_log_or_hide_anothers_lines(node, good, bad):
    bad.allocate(requests=[request(constraint=nested(9))] * 2000)
    good.allocate(requests=[request(constraint=nested(9))])
    node.daemon.wait_for_log(f"request_rejected {good.id}")
    assert 100 < node.daemon.log().count(f"request_rejected {bad.id}") < 600


def test_a_token_that_home_refuses_cannot_flood_the_log(node):
    attempt = {"application": {"number": 1, "cluster_timestamp": 1}, "number": 1}
    am = Am(node.daemon.ipc, plant(node, attempt, 1))
    with closing(am.connection):
        for _ in range(100):
            with pytest.raises(RemoteError, match="InvalidToken"):
                am.register()
    assert 20 <= node.daemon.log().count("application_1_0001") < 50


def test_tokens_that_a_job_plants_for_itself_share_its_connections(node, good, bad, connect):
    for container in range(2, 10):
        connect(node.daemon.ipc).greet(plant(node, attempt_of(bad), container))
    with pytest.raises(RemoteError, match="too many connections: the limit is 8"):
        bad.connection.receive()
    be_served(good)


def test_a_crowd_of_strangers_gives_way_to_a_new_am(node, good, connect):
    crowd = [connect(node.daemon.ipc) for _ in range(4100)]
    be_served(node.start_job())
    be_served(good)
    with pytest.raises(RemoteError, match="too many connections: the limit is"):
        crowd[0].receive()


def test_an_application_past_the_limit_is_told_to_come_again(node, good):
    def register(number: int) -> Connection:
        attempt = {"application": {"number": number, "cluster_timestamp": 1}, "number": 1}
        connection = Connection(node.daemon.ipc)
        connection.greet(plant(node, attempt, 1))
        connection.send(connection.call_frame("finishApplicationMaster", b""))
        return connection

    node.do("stop", "sc0")  # or else home would refuse these tokens, and end their applications
    for number in range(1, 4096):
        register(number).close()
    with closing(register(4096)) as last, pytest.raises(RemoteError, match="4096 applications"):
        last.receive()
    good.allocate()


def test_unfinished_http_requests_keep_out_neither_ams_nor_health_checks(node, connect):
    application = node.sim.submit()
    crowd = []
    for _ in range(600):
        crowd.append(connect(node.daemon.http))
        crowd[-1].send(b"GET /healthz HTTP/1.1\r\nPadding: ")

    with never_silent(crowd):
        assert node.daemon.is_healthy()
        JsonAm(node.daemon.http, application.tokens).register()
        crowd[0].wait_closed()

    # Only the oldest gave way.
    crowd[-100].send(b"x\r\nHost: node\r\nConnection: close\r\n\r\n")
    assert b"200 OK" in crowd[-100].wait_closed()


def test_unfinished_http_bodies_give_way_to_an_ams(node):
    am = JsonAm(node.daemon.http, node.sim.submit().tokens)
    with ExitStack() as stack:
        crowd = [HTTPConnection(node.daemon.http, timeout=DEADLINE) for _ in range(100)]
        for connection in crowd:
            stack.enter_context(closing(connection))
            connection.request("POST", "/v1/am/token", bytes(MIB - 1), {"Content-Length": str(MIB)})
        am.register()

        crowd[0].send(b"\0")
        refusal = crowd[0].getresponse()
        assert refusal.status == 503
        assert f"limit of {32 * MIB} bytes" in refusal.read().decode()
