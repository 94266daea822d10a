"""Daemons on a ZooKeeper that knows its clients by Kerberos."""

import re
import secrets
import shlex
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager
from http import HTTPStatus

import pytest

from rig.admin import Admin
from rig.ctl import ctl
from rig.daemon import PATIENT, Daemon
from rig.deployment import Job
from rig.driver import Driver
from rig.ipc import ask
from rig.java import Java, write_site
from rig.kdc import REALM
from rig.paths import ROOT, program
from rig.ports import free_address, free_port, is_listening, split_address
from rig.process import Process
from rig.sim import Sim, default_machines
from rig.tls import make_certificate
from rig.wait import wait_for_value, wait_until
from rig.zookeeper import HadoopStore, ZooKeeper

STORE = "/federationstore"
PRINCIPAL = "hadoop.zk.kerberos.principal"
KEYTAB = "hadoop.zk.kerberos.keytab"
ACL = "hadoop.zk.acl"
DENIED = "Insufficient permission"


@pytest.fixture(scope="module")
def zookeeper(kdc, tmp_path_factory):
    with ZooKeeper(tmp_path_factory.mktemp("zookeeper"), kdc=kdc) as server:
        yield server


@pytest.fixture(scope="module")
def sim(tmp_path_factory):
    with Sim(tmp_path_factory.mktemp("sim"), default_machines(1)) as sim:
        yield sim


@pytest.fixture(scope="module")
def hadoop(zookeeper, sim, tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    java = Java(folder)
    java.write_hosts({})
    with closing(Driver(java, folder)) as driver:
        store = HadoopStore(driver, zookeeper)
        store.add_member("sc0", sim.members[0].scheduler_address, sim.members[0].client_address)
        yield store


@pytest.fixture
def node(kdc, sim, tmp_path):
    """Configures one more daemon from Hadoop's files. None removes a key from those."""

    def configure(server, site=None, secured=True, **settings):
        daemon = Daemon(tmp_path / secrets.token_hex(4))
        keys = {
            **server.hadoop_settings(),
            "hadoop.security.authentication": "kerberos" if secured else "simple",
            "yarn.resourcemanager.cluster-id": "sc0",
            "yarn.resourcemanager.principal": f"rm/_HOST@{REALM}",
            "yarn.nodemanager.principal": f"nm/localhost@{REALM}",
            "yarn.nodemanager.keytab": kdc.keytab("nm/localhost"),
            "yarn.nodemanager.local-dirs": ",".join(map(str, sim.local_dirs)),
            **(site or {}),
        }
        conf_dir = daemon.folder / "hadoop"
        write_site(conf_dir / "yarn-site.xml", {k: v for k, v in keys.items() if v is not None})
        return daemon.configure_from_hadoop(conf_dir, **PATIENT, **settings)

    return configure


def status(daemon):
    """An idle daemon reads the store only when a request needs it."""
    Admin.of(daemon).request("GET", "/v1/policies")
    return Admin.of(daemon).get("/v1/status")


def await_members(daemon):
    wait_until(
        lambda: status(daemon)["store"]["healthy"] and "sc0" in Admin.of(daemon).subclusters(),
        "the store's members",
    )


def await_fault(daemon, text):
    wait_until(lambda: text in (status(daemon)["store"]["message"] or ""), f"{text!r} in status")


def await_secret(daemon, source):
    wait_for_value(lambda: status(daemon)["secret"]["source"], source)
    return status(daemon)["secret"]["message"]


def shared_secret(daemon):
    await_secret(daemon, "store")
    file = daemon.state_dir / "store.secret"
    return wait_until(lambda: file.exists() and file.read_text(), "the secret to be remembered")


def finding(daemon, check):
    findings = ctl("-c", daemon.config, "doctor", "--json", status=None).json()["findings"]
    return next(found for found in findings if found["check"] == check)


def assert_secret_and_operators_are_shared(first, second):
    assert shared_secret(first) == shared_secret(second)
    token = Admin.of(first).add_operator("carol")
    assert Admin(second.http, token).request("GET", "/v1/status").status == HTTPStatus.OK


def test_daemons_share_hadoops_store_and_a_tenant_reads_none_of_it(zookeeper, hadoop, node, kdc):
    """One daemon has only the ACL's older key to go by, and so logs in as its NodeManager."""
    by_jaas = {
        PRINCIPAL: None,
        KEYTAB: None,
        ACL: None,
        "yarn.resourcemanager.zk-acl": "sasl:yarn:cdrwa",
        "yarn.nodemanager.principal": f"yarn/elsewhere@{REALM}",
        "yarn.nodemanager.keytab": kdc.add("yarn/elsewhere"),
    }
    with node(zookeeper) as first, node(zookeeper, by_jaas) as second:
        await_members(first)
        await_members(second)
        Admin.of(first).set_policies({"root.etl": {"policy": "home"}})

        assert Admin.of(second).get("/v1/policies")["queues"]["root.etl"]["policy"] == "home"
        assert hadoop.policy("root.etl").manager == "HomePolicyManager"
        assert_secret_and_operators_are_shared(first, second)

    own = [path for path in hadoop.paths() if path.startswith(f"{STORE}/amrmproxy")]
    assert {f"{STORE}/amrmproxy/private/{name}" for name in ("secret", "operators")} < set(own)
    paths = [*own, f"{STORE}/policies/root.etl"]
    attempts = [f"{verb} {path}" for path in paths for verb in ("get", "getAcl")]
    attempts += [f"create {path}/more" for path in paths]
    assert zookeeper.run(*attempts, principal="alice").count(DENIED) == len(attempts)


@pytest.mark.usefixtures("hadoop")
def test_ctl_reads_the_store_without_a_daemon(zookeeper, node, sim):
    daemon = node(zookeeper, secured=False)

    assert finding(daemon, "store")["result"] == "ok"
    _, port = split_address(sim.members[0].scheduler_address)
    assert str(port) in ctl("-c", daemon.config, "redirect", "rules").out


def test_secret_and_operators_that_a_tenant_made_first_are_not_trusted(zookeeper, node):
    """The tenant leaves every znode with just the ACL that the daemon would give it."""
    folder = "/open/amrmproxy/private"
    zookeeper.run(
        "create /open",
        "create /open/amrmproxy",
        f"create {folder}",
        f'create {folder}/secret {{"format":1,"secret":{{"hex":"00"}}}} sasl:yarn:cdrwa',
        f'create {folder}/operators {{"format":1,"operators":{{}}}} sasl:yarn:cdrwa',
        f"setAcl {folder} sasl:yarn:cdrwa",
        principal="alice",
    )

    with node(zookeeper, zookeeper={"root": "/open"}) as daemon:
        assert f"the ACL of {folder} has been changed" in await_secret(daemon, "keytab")
        assert b"has been changed" in Admin.of(daemon).request("PUT", "/v1/operators/carol").body

        zookeeper.run(f"deleteall {folder}")
        await_secret(daemon, "store")
        assert Admin.of(daemon).add_operator("carol")


@pytest.mark.parametrize("flaw", ["open ACL", "open keytab"])
def test_store_keeps_no_secret_that_a_tenant_could_read(zookeeper, node, kdc, tmp_path, flaw):
    keytab = tmp_path / "open.keytab"
    shutil.copy(kdc.keytab("yarn/localhost"), keytab)
    keytab.chmod(0o644)
    site, cause = {
        "open ACL": ({ACL: None}, "names no sasl identity"),
        "open keytab": ({KEYTAB: keytab}, "every user may read the keytab"),
    }[flaw]

    with node(zookeeper, site) as daemon:
        assert cause in await_secret(daemon, "keytab")
        assert cause.encode() in Admin.of(daemon).request("PUT", "/v1/operators/carol").body


@pytest.mark.usefixtures("hadoop")
def test_stale_keytab_keeps_the_view_and_a_renewed_one_needs_no_restart(zookeeper, node, kdc):
    keytab = kdc.add("yarn/renewed")
    daemon = node(zookeeper, {PRINCIPAL: "yarn/renewed", KEYTAB: keytab}, secured=False)
    with daemon:
        await_members(daemon)
        renewed = daemon.folder / "renewed.keytab"
        kdc.rekey("yarn/renewed", renewed)
        daemon.restart()

        await_fault(daemon, "the keytab's key is not the one that the KDC has")
        assert "sc0" in Admin.of(daemon).subclusters()
        assert "cannot log in as yarn/renewed" in finding(daemon, "store")["message"]
        test = [program("amrmproxy"), "-t", "-c", daemon.config]
        assert subprocess.run(test, capture_output=True, check=False).returncode == 1

        renewed.replace(keytab)
        await_members(daemon)


@pytest.mark.usefixtures("hadoop")
def test_job_runs_while_the_kdc_hangs(zookeeper, node, kdc, sim):
    with node(zookeeper, secured=False) as daemon:
        await_members(daemon)
        daemon.stop()
        kdc.process.send_signal(signal.SIGSTOP)
        try:
            daemon.start()
            job = Job(sim, daemon, sim.submit())
            with closing(job.connection):
                job.allocate(asks=[ask(2)])
                job.await_grants(2)
            daemon.wait_for_log("the login waits for the KDC")
        finally:
            kdc.process.send_signal(signal.SIGCONT)
        await_members(daemon)


@pytest.mark.parametrize(
    ("principal", "fault"),
    [
        ("unknown", "no Kerberos ticket for unknown/localhost"),
        ("rm/_HOST", "the server refuses the ticket for rm/localhost"),
    ],
)
def test_wrong_server_principal_is_named(zookeeper, node, principal, fault):
    with node(zookeeper, {"hadoop.zk.server.principal": principal}, secured=False) as daemon:
        await_fault(daemon, fault)


@pytest.mark.usefixtures("hadoop")
def test_password_and_sasl_go_together_on_request(zookeeper, node, tmp_path):
    auth_file = tmp_path / "zookeeper.auth"
    auth_file.write_text("digest:daemons:opensesame")
    auth_file.chmod(0o600)
    store = {"sasl": "on", "auth_file": auth_file}

    with node(zookeeper, zookeeper=store) as first, node(zookeeper, zookeeper=store) as second:
        await_members(first)
        assert await_secret(first, "store") == f"{STORE}/amrmproxy/secret"
        assert_secret_and_operators_are_shared(first, second)


@pytest.mark.usefixtures("zookeeper")
def test_server_without_sasl_serves_a_secured_site_and_is_named_if_sasl_is_on(node, tmp_path):
    with ZooKeeper(tmp_path / "zookeeper") as server:
        site = {"hadoop.zk.auth": None, ACL: None}
        with node(server, site) as daemon:
            # Only a server's answer can tell it this.
            await_fault(daemon, "no ResourceManager has registered")
        with node(server, site, zookeeper={"sasl": "on"}) as daemon:
            await_fault(daemon, "the server has no SASL")


@pytest.fixture(scope="module")
def strict(kdc, tmp_path_factory):
    """A server that keeps hosts and realms, and has a port for TLS. Gives that port too."""
    folder = tmp_path_factory.mktemp("strict")
    for name in ("server", "node"):
        make_certificate(folder, name)
    pair = (folder / "server.key").read_text() + (folder / "server.crt").read_text()
    (folder / "server.pem").write_text(pair)
    host, port = split_address(free_address())
    tls = {
        "serverCnxnFactory": "org.apache.zookeeper.server.NettyServerCnxnFactory",
        "secureClientPortAddress": host,
        "secureClientPort": port,
        "ssl.keyStore.location": folder / "server.pem",
        "ssl.trustStore.location": folder / "node.crt",
        "ssl.trustStore.type": "PEM",
    }
    # Two nodes may write, and alice may read.
    acl = [f"sasl:yarn/second@{REALM}:cdrwa", f"sasl:alice@{REALM}:r"]
    kdc.add("yarn/second")
    with ZooKeeper(folder, acl, kdc, full_names=True, more_settings=tls) as server:
        closed = server.hadoop_settings()[ACL]
        server.run(f'create {STORE} "" {closed}', f'create {STORE}/memberships "" {closed}')
        yield server, folder, port


def test_nodes_with_names_of_their_own_share_znodes_that_a_reader_lacks(strict, node, kdc):
    server, _, _ = strict
    other = {PRINCIPAL: f"yarn/second@{REALM}", KEYTAB: kdc.keytab("yarn/second")}

    with node(server) as first, node(server, other) as second:
        assert_secret_and_operators_are_shared(first, second)

    told = server.run(f"ls {STORE}", f"get {STORE}/amrmproxy/private/secret", principal="alice")
    assert "memberships" in told
    assert f"{DENIED} : {STORE}/amrmproxy/private/secret" in told


@contextmanager
def tunnel(folder, target, listen):
    """The manual's command, with the test's addresses and files."""
    manual = (ROOT / "docs/zookeeper.md").read_text().replace("\\\n", "")
    command = re.search(r"^socat .*", manual, re.MULTILINE)[0]
    host, port = split_address(listen)
    for shown, actual in {
        "901,bind=127.0.0.1": f"{port},bind={host}",
        "zk1.example.com:2281": target,
        "/etc/zookeeper/ca.crt": folder / "server.crt",
        "/etc/zookeeper/node": folder / "node",
    }.items():
        assert shown in command
        command = command.replace(shown, str(actual))
    process = Process(folder, "socat")
    process.start(shlex.split(command))
    try:
        process.wait_ready(lambda: is_listening(listen))
        yield process
    finally:
        process.stop()


def test_manuals_tunnel_carries_sasl_over_tls_and_checks_the_servers_name(strict, node):
    server, folder, port = strict
    # No principal goes by the name of this address.
    listen = f"127.0.0.2:{free_port('127.0.0.2')}"
    store = {"address": listen, "server_principal": ["zookeeper/localhost"]}
    site = {"hadoop.zk.ssl.enabled": True}

    with tunnel(folder, f"localhost:{port}", listen) as socat:
        with node(server, site, zookeeper=store) as daemon:
            await_fault(daemon, "connection loss")
        assert "hostname" in socat.log()

    with tunnel(folder, f"127.0.0.1:{port}", listen), node(server, site, zookeeper=store) as daemon:
        assert shared_secret(daemon)
