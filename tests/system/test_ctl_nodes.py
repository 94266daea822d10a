"""`explain` on a node that does not run the AM."""

import shutil
import socket
import subprocess
from contextlib import closing

import pytest

from rig.ctl import ctl
from rig.deployment import Job
from rig.ipc import Am, RemoteError, Token, ask
from rig.openapi import CheckedAdmin
from rig.ports import is_listening, split_address
from rig.wait import wait_until


@pytest.fixture
def certificate(tmp_path):
    path, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=node"]
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", path, "-keyout", key]
    subprocess.run([*request, *files], check=True, capture_output=True)
    return path, key


@pytest.fixture
def job(two_nodes):
    """It has a container in each sub-cluster, and waits for one more."""
    sim, own, _ = two_nodes
    job = Job(sim, own, sim.submit(name="nightly"))
    with closing(job.connection):
        job.allocate(asks=[ask(2)])
        job.settle(2)
        for member in sim.members:
            sim.command("fill", subcluster=member.id)
        job.allocate(asks=[ask(1, priority=2)])
        yield job


def explain(daemon, name, *flags, status=0):
    return ctl("-c", daemon.config, "explain", name, *flags, status=status)


def test_the_other_daemon_says_why_the_job_waits_with_no_shared_token(two_nodes, job):
    _, own, other = two_nodes

    found = CheckedAdmin.of(other, read_only=True).get(f"/v1/federation/applications/{job.id}")
    text = explain(other, job.id).out

    assert (found["daemon"], found["am_node"], found["home"]) == (
        f"ipc://{own.peer}",
        "127.0.0.2",
        "sc0",
    )
    assert [key["wanted"] for key in found["application"]["keys"]] == [1]
    assert [container["subcluster"] for container in found["containers"]] == ["sc0", "sc0", "sc1"]
    assert "Waiting for:" in text
    assert all(container["log_url"] in text for container in found["containers"])
    assert explain(own, job.id, "--json").json()["daemon"] == f"http://{own.http}"


@pytest.mark.parametrize(
    "form",
    [
        "job_{}",
        "appattempt_{}_000001",
        "container_e1000_{}_01_000002",
        "container_{}_01_000002",
        " Application_{}\r\n",
        "task_{}_m_000003",
        "attempt_{}_r_000000_0",
    ],
)
def test_any_id_of_the_job_finds_it(deployment, form):
    application = deployment.open().start_job()
    name = form.format(application.id.removeprefix("application_"))

    assert explain(deployment.daemon, name, "--json").json()["id"] == application.id


def test_what_is_no_id_is_refused(deployment):
    daemon = deployment.open().daemon
    for name in ("nightly", "job_1", "node_1_0001", "job_1_0001x", "job_1_9999999999"):
        assert "is not an id" in explain(daemon, name, status=1).err


def test_the_rms_part_is_shown_while_the_ams_daemon_is_down(two_nodes, job):
    _, own, other = two_nodes
    own.kill()

    output = explain(other, job.id, status=3)

    assert f"{job.id} is RUNNING at its home, sc0" in output.out
    assert "sc1: RUNNING, as an unmanaged AM, with 1 container" in output.out
    assert output.out.count("/node/containerlogs/") == 3
    assert f"on that node, run: amrmproxyctl explain {job.id}" in output.err


def test_an_ams_token_opens_nothing_on_the_port_between_daemons(two_nodes):
    sim, own, _ = two_nodes

    with pytest.raises(RemoteError, match="SaslException"):
        Am(own.peer, Token.read(sim.submit().tokens)).register()


def test_a_port_that_is_taken_stops_nothing_and_is_tried_again(two_nodes):
    sim, own, other = two_nodes
    own.stop()
    with socket.create_server(split_address(own.peer)):
        own.start()
        own.wait_for_log("peer_listen_failed")

    job = Job(sim, own, sim.submit(name="nightly"))

    with closing(job.connection):
        wait_until(lambda: is_listening(own.peer), "the port to open")
        assert explain(other, job.id, "--json").json()["application"]["name"] == "nightly"


def test_the_api_on_the_ams_node_serves_where_daemons_cannot_ask_each_other(two_nodes, job):
    _, own, other = two_nodes
    port = split_address(own.http)[1]
    own.http = f"127.0.0.2:{port}"
    own.write_settings(http_listen=own.http)
    own.restart()
    assert "refuses the token" not in explain(other, job.id, "--node-port", port).err
    other.write_settings(peer_listen="off")
    other.restart()
    assert "peer_listen is off" in explain(other, job.id, status=3).err
    assert "refuses the token" in explain(other, job.id, "--node-port", port, status=1).err

    shutil.copy(own.state_dir / "read.token", other.state_dir)
    found = explain(other, job.id, "--node-port", port, "--json").json()

    assert (found["daemon"], found["application"]["name"]) == (f"http://{own.http}", "nightly")


def test_a_node_that_has_handed_an_application_over_does_not_speak_for_it(deployment):
    first = deployment.open().start_job(max_attempts=2, keep_containers="true")
    first.allocate(asks=[ask(2)])
    first.settle(2)
    deployment.retry(first, deployment.add_node("next"))
    admin = CheckedAdmin.of(deployment.daemon)
    path = f"/v1/applications/{first.id}"
    wait_until(
        lambda: admin.request("GET", path).json()["state"] == "handed_over",
        "the hand-over",
    )

    assert admin.get(f"/v1/federation/applications/{first.id}")["application"] is None


def test_an_application_that_has_no_am_yet_is_explained_by_its_rm(deployment):
    deployment.open().do("fill", "sc0")
    waiting = deployment.sim.command("submit")["application"]

    assert "is ACCEPTED at its home, sc0" in explain(deployment.daemon, waiting).out


def test_a_listener_with_tls_is_trusted_by_the_certificate_in_the_settings(lone, certificate):
    lone.write_settings(http_certificate=certificate[0], http_private_key=certificate[1])
    lone.is_healthy = lambda: ctl("-c", lone.config, "status", status=None).status == 0
    lone.start()

    named = ("-c", lone.config, "--url", f"https://{lone.http}", "status")
    assert "--cacert" in ctl(*named, status=3).err
    assert "sc0" in ctl(*named, "--cacert", certificate[0]).out
