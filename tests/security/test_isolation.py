"""What a good token does not open. tests/system/test_entry.py has the tokens that are not good."""

import base64
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from rig.deployment import Deployment, Job
from rig.ipc import Am, RemoteError, Token, ask, container_name
from rig.json_am import JsonAm


@pytest.fixture
def node(tmp_path: Path) -> Iterator[Deployment]:
    with closing(Deployment(tmp_path)) as deployment:
        yield deployment.open()


def put_back(file: Path, token: Token) -> None:
    """A NodeManager may be told to keep a finished container's files for a while."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(token.as_file())


def json_am(node: Deployment, token: Token) -> JsonAm:
    file = node.daemon.folder / "offered.tokens"
    file.write_bytes(token.as_file())
    return JsonAm(node.daemon.http, file)


def test_one_applications_password_does_not_prove_anothers_identifier(node):
    victim, other = node.start_job(), node.start_job()
    mixed = Token(victim.token.identifier, other.token.password)

    with pytest.raises(RemoteError, match="SaslException"):
        Am(node.daemon.ipc, mixed)
    refusal = json_am(node, mixed).post("finish", {"status": "failed"})

    assert refusal.status == 401
    assert base64.b64encode(victim.token.password) not in refusal.body
    victim.obtain(2)


def test_anothers_containers_cannot_be_released_at_either_server(node):
    victim, other = node.start_job(), node.start_job()
    theirs = [container["id"] for container in victim.obtain(2)]
    other.obtain(2)

    for container in theirs:
        with pytest.raises(RemoteError, match="belongs to another application"):
            other.allocate(releases=[container])
        body = {"response_id": other.response_id, "release": [container_name(container)]}
        refusal = json_am(node, other.token).post("allocate", body)
        assert (refusal.status, b"another application" in refusal.body) == (400, True)

    assert victim.settle(2) == other.settle(2) == {"sc0": 1, "sc1": 1}


def test_an_update_of_anothers_container_reaches_no_rm_though_its_number_is_ours_too(node):
    victim, other = node.start_job(), node.start_job()
    theirs = [container["id"] for container in victim.obtain(2)]
    assert {c["id"]["number"] for c in other.obtain(2)} == {id["number"] for id in theirs}
    size = {"memory_mb": 2048, "cores": 1}
    node.do("freeze", "sc0", "sc1")  # so that only the daemon can answer

    reply = other.allocate(
        updates=[{"version": 0, "id": id, "type": 0, "size": size} for id in theirs]
    )

    assert reply["update_errors"] == [{"reason": "INVALID_CONTAINER_ID"}] * 2


def test_an_earlier_attempts_token_is_refused_while_its_file_is_still_there(node):
    application = node.sim.submit(max_attempts=2)
    first = Job(node.sim, node.daemon, application)
    second = node.retry(first)
    put_back(application.tokens, first.token)

    first.reconnect()
    for call in (first.register, first.allocate, first.finish):
        with pytest.raises(RemoteError, match="ApplicationAttemptNotFoundException"):
            call()
    first.connection.close()
    assert json_am(node, first.token).post("finish", {"status": "failed"}).status == 410

    second.allocate(asks=[ask(2)])
    assert second.settle(2) == {"sc0": 1, "sc1": 1}


def test_an_ended_applications_token_starts_nothing_on_a_node_that_never_knew_it(node):
    application = node.sim.submit()
    token = Token.read(application.tokens)
    node.do("kill", "sc0", application=application.id)
    put_back(application.tokens, token)

    am = Am(node.daemon.ipc, token)
    with closing(am.connection), pytest.raises(RemoteError, match=r"InvalidToken|NotFound"):
        am.register()

    assert json_am(node, token).post("register", {}).status in (401, 410)
    assert set(node.sim.show(application.id)) <= {"sc0"}
