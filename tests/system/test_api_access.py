"""Who may call the admin API, and how."""

import re
import ssl
import subprocess
from contextlib import closing
from http.client import HTTPSConnection

import pytest

from rig.admin import Admin
from rig.openapi import ADMIN_OPERATIONS, CheckedAdmin
from rig.paths import ROOT, program
from rig.tls import make_certificate
from rig.wait import DEADLINE

OPEN = {("GET", "/healthz"), ("GET", "/readyz"), ("GET", "/metrics")}
ADMIN_ONLY = {("PUT", "/v1/operators/{name}"), ("DELETE", "/v1/operators/{name}")}
WRITES = ADMIN_ONLY | {
    ("PUT", "/v1/policies"),
    ("POST", "/v1/policies/rollback"),
    ("PUT", "/v1/subclusters/{id}/drain"),
    ("DELETE", "/v1/subclusters/{id}/drain"),
    ("PUT", "/v1/nodes/{host}/drain"),
    ("DELETE", "/v1/nodes/{host}/drain"),
}


def routes_that_answer(status, admin):
    return {
        (method, path)
        for method, path in ADMIN_OPERATIONS
        if admin.request(method, path.format(id="sc1", host="vm-1", name="oncall")).status == status
    }


def run_daemon(daemon, *options):
    command = [program("amrmproxy"), *options, "-c", daemon.config]
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE)


def test_the_daemon_the_openapi_file_and_the_manual_list_the_same_routes():
    table = re.findall(r'\{"([A-Z]+)", "(/[^"]*)"', (ROOT / "proxy/admin/admin.c").read_text())
    manual = re.findall(r"^\| `([A-Z]+) (/\S*)`", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert set(table) == set(manual) == set(ADMIN_OPERATIONS)
    assert {route for route, spec in ADMIN_OPERATIONS.items() if spec.get("security") == []} == OPEN


def test_only_health_and_metrics_answer_without_the_right_token(lone):
    lone.start()
    token = lone.admin_token_file.read_text().strip()
    for wrong in (None, "", "0" * len(token), token[:-1], token + "0", f"operator.a.{token}"):
        assert (
            routes_that_answer(401, CheckedAdmin(lone.http, wrong)) == set(ADMIN_OPERATIONS) - OPEN
        )
    refusal = Admin(lone.http, None).request("PUT", "/v1/nowhere", b" " * (1 << 20))
    assert refusal.status == 401
    assert refusal.headers["WWW-Authenticate"].startswith("Bearer")


def test_the_read_only_token_may_do_all_but_a_change(lone):
    lone.start()
    reader = CheckedAdmin.of(lone, read_only=True)
    assert routes_that_answer(403, reader) == WRITES
    assert routes_that_answer(401, reader) == set()
    assert reader.get("/v1/status")["access"] == "read"
    assert CheckedAdmin.of(lone).get("/v1/status")["access"] == "admin"


def test_an_operators_token_may_do_all_but_add_and_revoke_operators(lone):
    lone.start()
    admin = CheckedAdmin.of(lone)
    operator = CheckedAdmin(lone.http, admin.add_operator("oncall"))
    assert routes_that_answer(403, operator) == ADMIN_ONLY
    assert routes_that_answer(401, operator) == set()
    status = operator.get("/v1/status")
    assert (status["access"], status["operator"]) == ("admin", "oncall")
    assert admin.get("/v1/status")["operator"] is None
    assert Admin(lone.http, operator.token).request("GET", "/v1/nowhere").status == 404
    assert Admin(lone.http, f"operator.a.{'0' * 64}").request("GET", "/v1/nowhere").status == 401


def test_an_unknown_path_or_method_is_named_to_the_holder_of_a_token(lone):
    lone.start()
    admin = Admin.of(lone)
    assert admin.request("GET", "/v1/applications/").json() == {"error": "no such path"}
    refusal = admin.request("DELETE", "/v1/policies")
    assert (refusal.status, refusal.headers["Allow"]) == (405, "GET, PUT")


def test_the_page_needs_no_token_and_may_load_nothing_from_outside(lone):
    lone.start()
    page = Admin(lone.http, None).request("GET", "/")
    assert (page.status, page.headers.get_content_type()) == (200, "text/html")
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert page.headers["X-Content-Type-Options"] == "nosniff"


def test_a_token_file_may_be_saved_with_a_mark_and_crlf(lone):
    lone.state_dir.mkdir()
    lone.admin_token_file.touch(0o600)
    lone.admin_token_file.write_bytes(b"\xef\xbb\xbf my-own-token \r\n\r\n")
    lone.start()
    assert Admin(lone.http, "my-own-token").get("/v1/status")["access"] == "admin"


def test_one_token_for_both_roles_stops_the_start(lone):
    lone.write_settings(read_token_file=lone.admin_token_file)
    result = run_daemon(lone)
    assert result.returncode == 1
    assert "holds the admin token" in result.stderr


def test_with_a_certificate_it_speaks_only_tls(lone):
    lone.write_settings(**make_certificate(lone.folder, "node"))
    lone.process.start([program("amrmproxy"), "-c", lone.config], None)
    lone.wait_for_log("started")
    token = lone.admin_token_file.read_text().strip()
    trust = ssl.create_default_context(cafile=lone.folder / "node.crt")
    admin = CheckedAdmin(lone.http, token, trust)

    assert admin.drain("sc1", "x" * 4000)["active"] is False
    assert len(admin.get("/v1/applications/application_1_0001/reports")["reports"]) == 2
    assert not lone.is_healthy()


def test_a_renewed_certificate_needs_no_restart_and_ends_no_connection(lone):
    lone.write_settings(**make_certificate(lone.folder, "node"))
    make_certificate(lone.folder, "next")
    old, new = (
        ssl.create_default_context(cafile=lone.folder / f"{n}.crt") for n in ("node", "next")
    )
    lone.process.start([program("amrmproxy"), "-c", lone.config], None)
    lone.wait_for_log("started")

    (lone.folder / "next.crt").replace(lone.folder / "node.crt")
    lone.wait_for_log("certificate_refused .*is not the key of")
    with closing(HTTPSConnection(lone.http, context=old, timeout=DEADLINE)) as connection:
        connection.connect()
        (lone.folder / "next.key").replace(lone.folder / "node.key")
        lone.wait_for_log("certificate_renewed")
        connection.request("GET", "/healthz")
        assert connection.getresponse().status == 200

    assert Admin(lone.http, None, new).request("GET", "/healthz").status == 200


@pytest.mark.parametrize(
    ("address", "needs_tls"),
    [("0.0.0.0:8149", True), ("[::]:8149", True), ("127.0.0.2:8149", False), ("[::1]:8149", False)],
)
def test_the_check_wants_tls_off_loopback(lone, address, needs_tls):
    lone.write_settings(http_listen=address)
    result = run_daemon(lone, "-t")
    assert (result.returncode, "set http_certificate" in result.stderr) == (needs_tls, needs_tls)

    lone.write_settings(**make_certificate(lone.folder, "node"))
    assert run_daemon(lone, "-t").returncode == 0


@pytest.mark.parametrize(
    ("certificate", "key", "cause"),
    [
        ("a.crt", "b.key", "is not the key of"),
        ("a.key", "a.key", "a.key must hold a PEM certificate"),
        ("a.crt", "a.crt", "a.crt its PEM key"),
        ("a.crt", "lost.key", "lost.key"),
    ],
)
def test_the_check_names_an_unfit_certificate_or_key(lone, certificate, key, cause):
    for name in "ab":
        make_certificate(lone.folder, name)
    lone.write_settings(http_certificate=certificate, http_private_key=key)
    result = run_daemon(lone, "-t")
    assert result.returncode == 1
    assert cause in result.stderr
