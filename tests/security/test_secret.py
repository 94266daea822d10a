"""Where daemons find the secret that seals their unmanaged AMs' tokens."""

import secrets
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from rig.admin import Admin
from rig.ctl import ctl
from rig.daemon import Daemon, Member
from rig.job import Job
from rig.ports import free_address, free_port
from rig.subcluster import node_address
from rig.wait import wait_for_value, wait_until
from rig.zookeeper import ZooKeeper

QUEUES = {"*": {"policy": "home"}}
ZNODE = "/federationstore/amrmproxy/secret"


@pytest.fixture
def node(kdc, tmp_path):
    """Configures one more daemon with Kerberos."""
    kerberos = {
        "principal": "nm/localhost",
        "keytab": kdc.keytab("nm/localhost"),
        "rm_principal": "rm/_HOST",
    }

    def configure(queues=None, **settings):
        daemon = Daemon(tmp_path / secrets.token_hex(4))
        daemon.configure([Member("sc0", free_address(), free_address())], [tmp_path], queues)
        daemon.write_settings(**{"kerberos": kerberos, **settings})
        return daemon

    return configure


@pytest.fixture
def zookeeper(tmp_path):
    with ZooKeeper(tmp_path / "zookeeper") as server:
        server.run("create /federationstore")
        yield server


@pytest.fixture
def stored_node(node, zookeeper, tmp_path):
    auth_file = write(tmp_path / "zookeeper.auth", zookeeper.hadoop_settings()["hadoop.zk.auth"])

    def configure(**changes):
        store = {"address": zookeeper.address, "auth_file": auth_file} | changes
        return node(subclusters=None, zookeeper={k: v for k, v in store.items() if v is not None})

    return configure


def write(path, text, mode=0o600):
    path.write_text(text)
    path.chmod(mode)
    return path


def secret_file_of(daemon):
    return daemon.folder / "policies.json.secret"


def status(daemon):
    return Admin.of(daemon).get("/v1/status")["secret"]


def agreed(daemon):
    """The secret that the daemon has from its store."""
    file = daemon.state_dir / "store.secret"
    return wait_until(lambda: file.exists() and file.read_text(), "the secret to be remembered")


def finding(daemon):
    findings = ctl("-c", daemon.config, "doctor", "--json", status=None).json()["findings"]
    return next(found for found in findings if found["check"] == "secret")


def agreed_at_once(daemons):
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        list(pool.map(stack.enter_context, daemons))
        return {agreed(daemon) for daemon in daemons}


def test_without_kerberos_no_secret_is_made(node):
    with node(QUEUES, kerberos=None) as daemon:
        assert status(daemon)["source"] == "fixed"
    assert not secret_file_of(daemon).exists()


def test_daemons_that_share_a_policy_file_agree(node):
    first = node(QUEUES)
    others = [node(policy_file=first.policy_file) for _ in range(3)]
    linked = node(policy_file="policies.json")
    linked.policy_file.symlink_to(first.policy_file)

    found = agreed_at_once([first, linked, *others])

    assert found == {secret_file_of(first).read_text().strip()}
    assert stat.S_IMODE(secret_file_of(first).stat().st_mode) == 0o600
    assert found != agreed_at_once([node(QUEUES)])


def test_secret_is_never_shown(node):
    with node(QUEUES, log_level="debug") as daemon:
        shown = [Admin.of(daemon).get("/v1/status"), Admin.of(daemon).metrics(), finding(daemon)]
        assert agreed(daemon) not in f"{shown} {daemon.log()}"


@pytest.mark.parametrize("flaw", ["readable", "link", "short"])
def test_file_that_others_could_know_is_not_trusted(node, flaw):
    daemon = node(QUEUES)
    file = secret_file_of(daemon)
    if flaw == "link":
        file.symlink_to(write(daemon.folder / "known", secrets.token_hex()))
    else:
        write(file, *(("x", 0o600) if flaw == "short" else (secrets.token_hex(), 0o640)))

    with daemon:
        assert status(daemon)["source"] == "keytab"
        assert finding(daemon)["result"] == "warning"
        assert str(file) in finding(daemon)["message"]


def test_node_without_a_policy_file_has_its_keytabs_key(node):
    with node() as daemon:
        assert status(daemon)["source"] == "keytab"
        assert "no policy_file" in finding(daemon)["message"]


def test_daemons_agree_through_zookeeper_under_a_closed_acl(stored_node, zookeeper):
    found = agreed_at_once([stored_node() for _ in range(4)])

    assert len(found) == 1
    assert '"hex"' in zookeeper.run(f"get {ZNODE}")
    assert "Insufficient permission" in zookeeper.run(f"get {ZNODE}", password=False)


def test_secret_is_remembered_for_an_outage_and_else_awaited(stored_node, zookeeper):
    with stored_node() as daemon:
        secret = agreed(daemon)
        zookeeper.stop()
        daemon.restart()
        assert status(daemon)["source"] == "store"

        daemon.stop()
        shutil.rmtree(daemon.state_dir)
        daemon.start()
        assert status(daemon)["source"] == "unknown"

        zookeeper.start()
        assert agreed(daemon) == secret


def test_znode_that_others_may_read_is_not_trusted_until_it_is_deleted(stored_node, zookeeper):
    content = '{"format":1,"secret":{"hex":"00"}}'
    zookeeper.run("create /federationstore/amrmproxy", f"create {ZNODE} {content}", password=False)

    with stored_node() as daemon:
        wait_for_value(lambda: status(daemon)["source"], "keytab")
        assert "ACL" in finding(daemon)["message"]

        zookeeper.run(f"delete {ZNODE}")
        wait_for_value(lambda: status(daemon)["source"], "store")


@pytest.mark.parametrize("password", ["none", "readable"])
def test_zookeeper_gets_no_secret_unless_a_password_closes_it(
    stored_node, zookeeper, tmp_path, password
):
    readable = write(tmp_path / "open.auth", "digest:yarn:known", 0o644)
    with stored_node(auth_file=readable if password == "readable" else None) as daemon:
        assert status(daemon)["source"] == "keytab"
        assert "auth_file" in finding(daemon)["advice"]
    assert "Node does not exist" in zookeeper.run(f"get {ZNODE}")


@pytest.mark.parametrize(("mode", "source"), [(0o600, "secret_file"), (0o644, "store")])
def test_secret_file_comes_first_unless_all_may_read_it(stored_node, tmp_path, mode, source):
    file = write(tmp_path / "federation.secret", secrets.token_hex(), mode)
    with stored_node(secret_file=file) as daemon:
        wait_for_value(lambda: status(daemon)["source"], source)


@pytest.mark.parametrize("secured_federation", ["privacy"], indirect=True)
@pytest.mark.parametrize("policy_file", ["policies.json", None])
def test_remote_containers_outlive_the_state_folder(secured, secured_node, policy_file):
    with secured_node(policy_file=policy_file) as daemon:
        job = Job(secured, daemon, secured.new_application())
        task = job.run_in("sc1")
        assert status(daemon)["source"] == ("store" if policy_file else "keytab")

        daemon.kill()
        shutil.rmtree(daemon.state_dir)
        daemon.start()

        job.am.heartbeat_until(lambda: "uam_shared" in daemon.log(), True)
        job.run_in("sc1")
        assert job.is_running(task)
        job.finish()


@pytest.mark.parametrize("secured_federation", ["privacy"], indirect=True)
def test_only_a_daemon_with_the_same_secret_hears_why_a_job_waits(secured, secured_node):
    hosts = [node_address(0, n) for n in range(3)]
    port = free_port(*hosts)
    own = secured_node("own", peer_listen=f"{hosts[0]}:{port}")
    friend = secured_node("friend", peer_listen=f"{hosts[1]}:{port}", policy_file=own.policy_file)
    stranger = secured_node("stranger", peer_listen=f"{hosts[2]}:{port}")
    with own, friend, stranger:
        assert agreed(own) == agreed(friend) != agreed(stranger)
        job = Job(secured, own, secured.new_application())

        told = ctl("-c", friend.config, "explain", job.application.id)
        refused = ctl("-c", stranger.config, "explain", job.application.id, status=3)

    assert "not waiting for YARN" in told.out
    assert "not waiting for YARN" not in refused.out
    assert "does not have the same secret" in refused.err
