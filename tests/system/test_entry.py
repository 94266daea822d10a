"""Who may enter. The tests play the NodeManager, and write nmPrivate themselves."""

import base64
import os
import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from rig.ipc import Am, Connection, RemoteError, Token, encode

APPLICATION = "application_1700000000000_0007"
INVALID_TOKEN = "org.apache.hadoop.security.token.SecretManager$InvalidToken"


def make_token(application=7, attempt=1, key_id=42):
    application_id = {"number": application, "cluster_timestamp": 1700000000000}
    fields = {"attempt": {"application": application_id, "number": attempt}, "key_id": key_id}
    return Token(encode("identifier", fields), os.urandom(20))


def container(number, attempt=1, epoch=""):
    return f"container_{epoch}1700000000000_0007_{attempt:02}_{number:06}"


def store(daemon, token, name=None, disk=0):
    name = name or container(1)
    path = daemon.folder / f"disk{disk}/nmPrivate/{APPLICATION}/{name}/{name}.tokens"
    path.parent.mkdir(parents=True)
    path.write_bytes(token.as_file())
    return path


def refusal(daemon, token):
    """The class of the exception that ends the handshake, or None."""
    with closing(Connection(daemon.ipc)) as connection:
        try:
            connection.greet(token)
        except RemoteError as error:
            return error.java_class
    return None


@pytest.fixture
def node(lone):
    lone.start()
    return lone


@pytest.mark.parametrize("name", [container(1), container(5), container(1234567, epoch="e1017_")])
def test_a_token_is_found_on_any_disk_under_any_container(node, name):
    token = make_token()
    store(node, token, name, disk=1)
    assert refusal(node, token) is None


def test_an_unknown_token_is_invalid_and_the_log_says_why(node):
    assert refusal(node, make_token()) == INVALID_TOKEN
    node.wait_for_log("token_unknown appattempt_1700000000000_0007_000001: .* no container")


def test_a_token_under_another_key_or_of_another_kind_is_invalid(node):
    store(node, make_token())
    assert refusal(node, make_token(key_id=43)) == INVALID_TOKEN
    assert refusal(node, Token(b"\xff\xff\xff", b"password")) == INVALID_TOKEN


def test_a_wrong_password_fails_sasl_and_no_password_is_logged(node):
    token = make_token()
    store(node, token)
    wrong = replace(token, password=os.urandom(20))

    assert refusal(node, wrong) == "javax.security.sasl.SaslException"

    node.wait_for_log("connection_refused")
    for secret in (token.password, wrong.password, token.identifier):
        assert base64.b64encode(secret).decode() not in node.log()
        assert secret.hex() not in node.log()


def test_a_caller_without_a_token_is_denied_access(node):
    with pytest.raises(RemoteError, match=r"security\.AccessControlException"):
        Am(node.ipc, None).register()


@pytest.mark.parametrize("forged", [make_token(application=8), make_token(attempt=2)])
def test_a_token_planted_for_another_application_or_attempt_is_invalid(node, forged):
    store(node, forged)
    assert refusal(node, forged) == INVALID_TOKEN


def test_the_oldest_container_outranks_tokens_planted_in_later_ones(node):
    real, planted = make_token(), make_token()
    store(node, planted, container(1, epoch="e100_"))
    store(node, planted, container(1000000, epoch="e99_"))
    store(node, real, container(999999, epoch="e99_"), disk=1)
    assert refusal(node, real) is None
    assert refusal(node, planted) == "javax.security.sasl.SaslException"


def test_only_the_oldest_files_of_a_large_application_are_read(node):
    real, late = make_token(), make_token(key_id=43)
    store(node, real, container(2))
    for number in range(3, 2000):
        store(node, make_token(key_id=44), container(number))
    store(node, late, container(2000))
    assert refusal(node, real) is None
    assert refusal(node, late) == INVALID_TOKEN


@pytest.mark.parametrize("depth", range(4), ids=["file", "container", "application", "nmPrivate"])
def test_no_link_below_a_local_dir_is_followed(node, depth):
    token = make_token()
    path = store(node, token)
    link = [path, *path.parents][depth]
    link.symlink_to(link.rename(node.folder / "elsewhere"))
    assert refusal(node, token) == INVALID_TOKEN
    node.wait_for_log(f"nm_private_unreadable .*{link.name}: it is a symbolic link")


def test_a_local_dir_may_itself_be_a_link(node):
    token = make_token()
    store(node, token)
    disk = node.folder / "disk0"
    disk.symlink_to(disk.rename(node.folder / "mount"))
    assert refusal(node, token) is None


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: (path.unlink(), os.mkfifo(path)), "not a regular file"),
        (lambda path: os.truncate(path, 1 << 32), "larger than"),
        (lambda path: os.truncate(path, 12), ""),
    ],
    ids=["pipe", "huge", "cut"],
)
def test_an_unfit_file_is_reported_and_hides_no_other(node, spoil, cause):
    token = make_token()
    path = store(node, token)
    spoil(path)
    assert refusal(node, token) == INVALID_TOKEN
    node.wait_for_log(f"nm_private_unreadable .*{path.name}: .*{cause}")

    store(node, token, container(2))
    assert refusal(node, token) is None


def test_a_local_dir_without_nm_private_is_reported_at_the_start(lone):
    shutil.rmtree(lone.folder / "disk1")
    lone.start()
    assert "disk1/nmPrivate: No such file" in lone.log()


def test_a_stranger_cannot_flood_the_log(node):
    for application in range(400):
        assert refusal(node, make_token(application)) == INVALID_TOKEN
    assert 20 <= node.log().count("token_unknown") < 100
    assert node.log().count("connection_refused") < 100
