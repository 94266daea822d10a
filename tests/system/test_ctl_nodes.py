"""amrmproxyctl between nodes: whom it trusts with the token."""

import json
import ssl
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rig.ctl import ctl
from rig.daemon import Daemon, Machine
from rig.deployment import Job
from rig.sim import Sim

APPLICATION = "application_1_0001"
# This machine, in a spelling that is not taken for loopback.
ELSEWHERE = "127.1"


class Asked(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        answer = self.server.answers.get(self.path)
        self.send_response(404 if answer is None else 200)
        self.end_headers()
        self.wfile.write(json.dumps(answer or {"error": "not here"}).encode())


@pytest.fixture
def certificate(tmp_path):
    path, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=node"]
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", path, "-keyout", key]
    subprocess.run([*request, *files], check=True, capture_output=True)
    return path, key


@pytest.fixture
def serve():
    """Gives servers with fixed answers, which can say what no simulated RM would."""

    def start(answers, certificate=None):
        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Asked))
        server.answers, server.paths = answers, []
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture
def explain(serve, lone):
    """Explains an application whose home RM gives this report, and whose daemon is `node`."""
    token = lone.folder / "some.token"
    token.write_text("secret\n")

    def run(node, report, *flags, status, known=None):
        home = {"subcluster": "sc0", "state": "RUNNING", "unmanaged": False} | report
        reports = {f"/v1/applications/{APPLICATION}/reports": {"reports": [home]}}
        near = serve(reports | (known or {}))
        where = ("--url", f"127.0.0.1:{near.server_port}", "--node-port", node.server_port)
        access = ("-c", lone.config, "--token-file", token)
        return ctl("explain", APPLICATION, *where, *access, *flags, status=status)

    return run


SERVED = {f"/v1/applications/{APPLICATION}": {"id": APPLICATION, "name": "far away"}}


def test_a_node_that_has_handed_an_application_over_does_not_speak_for_it(serve, explain):
    known = {f"/v1/applications/{APPLICATION}": {"id": APPLICATION, "state": "handed_over"}}

    found = explain(serve(SERVED), {"host": "127.0.0.1"}, "--json", status=0, known=known).json()

    assert found["application"]["name"] == "far away"


def test_a_host_that_its_rm_knows_is_asked(tmp_path):
    with Sim(tmp_path / "sim", [Machine(ELSEWHERE, "sc0", "/rack")]) as sim:
        far = Daemon(tmp_path / "far").configure(sim.members, sim.local_dirs)
        near = Daemon(tmp_path / "near").configure(
            sim.members, sim.local_dirs, read_token_file=far.state_dir / "read.token"
        )
        with far, near:
            job = Job(sim, far, sim.submit(name="nightly"))
            port = far.http.rpartition(":")[2]
            found = ctl("-c", near.config, "explain", job.id, "--node-port", port, "--json").json()
            job.connection.close()

    assert found["application"]["name"] == "nightly"
    assert found["daemon"] == f"http://{ELSEWHERE}:{port}"


@pytest.mark.parametrize("host", [ELSEWHERE, "localhost@127.0.0.1", ""])
def test_the_token_stays_away_from_a_host_that_only_the_job_names(serve, explain, host):
    node = serve(SERVED)

    output = explain(node, {"host": host}, status=1)

    assert not node.paths
    assert f"run: amrmproxyctl explain {APPLICATION}" in output.err


def test_loopback_and_listed_hosts_are_asked(serve, explain, lone):
    node = serve(SERVED)
    lone.write_machines([Machine(ELSEWHERE, "sc0", "/rack")])

    for host in ("127.0.0.1", f"{ELSEWHERE}/127.0.0.1"):
        assert "far away" in explain(node, {"host": host}, status=0).out


def test_a_certificate_vouches_only_under_the_named_authority(serve, explain, certificate):
    node, plain, report = serve(SERVED, certificate), serve(SERVED), {"host": ELSEWHERE}
    authority = ("--cacert", certificate[0])

    assert "token was not sent" in explain(node, report, "--node-scheme=https", status=1).err
    assert "token was not sent" in explain(plain, report, *authority, status=1).err
    assert "far away" in explain(node, report, "--node-scheme=https", *authority, status=0).out


def test_an_application_that_has_no_am_yet_is_explained_by_its_rm(serve, explain):
    report = {"state": "ACCEPTED", "host": "N/A", "diagnostics": "AM limit reached.\n\x1b[2JWait."}

    text = explain(serve({}), report, status=0).out

    assert "is ACCEPTED at its home, sc0" in text
    assert "    AM limit reached.\n    ?[2JWait.\n" in text


def test_a_listener_with_tls_is_trusted_by_the_certificate_in_the_settings(lone, certificate):
    lone.write_settings(http_certificate=certificate[0], http_private_key=certificate[1])
    lone.is_healthy = lambda: ctl("-c", lone.config, "status", status=None).status == 0
    lone.start()

    named = ("-c", lone.config, "--url", f"https://{lone.http}", "status")
    assert "--cacert" in ctl(*named, status=3).err
    assert "sc0" in ctl(*named, "--cacert", certificate[0]).out
