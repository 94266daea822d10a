"""The daemon as one more client of Hadoop's federation store."""

import ctypes
import ctypes.util
import hashlib
import os

from rig.admin import Admin
from rig.job import Job
from rig.master import Ask
from rig.wait import wait_for_value, wait_until
from rig.zookeeper import HadoopPolicy


def weighted(**weights):
    return {"*": {"policy": "locality-multicast", "weights": weights, "alpha": 0}}


def is_store_healthy(daemon):
    return Admin.of(daemon).get("/v1/status")["store"]["healthy"]


def test_job_runs_over_the_rms_that_registered_by_the_policy_that_hadoop_wrote(
    cluster, store, daemon
):
    weights = {"sc0": 0.5, "sc1": 0.3, "sc2": 0.2}
    store.set_policy("*", HadoopPolicy(weights, weights))

    job = Job(cluster, daemon, cluster.new_application())

    assert job.spread(job.obtain(10)) == {"sc0": 5, "sc1": 3, "sc2": 2}
    job.run_in("sc2")
    job.finish()


def test_hadoop_reads_our_policy_and_overwrites_it_for_a_running_job(cluster, store, daemon):
    router = {"sc0": 0.75, "sc1": 0.25}
    store.set_policy("*", HadoopPolicy({"sc0": 1}, router))
    job = Job(cluster, daemon, cluster.new_application())
    admin = Admin.of(daemon)

    admin.set_policies(weighted(sc1=0.25, sc2=0.75) | {"root.adhoc": {"policy": "home"}})

    assert store.policy("*") == HadoopPolicy({"sc1": 0.25, "sc2": 0.75}, router)
    adhoc = store.policy("root.adhoc")
    assert (adhoc.manager, adhoc.router_weights) == ("WeightedLocalityPolicyManager", router)
    assert job.spread(job.obtain(4)) == {"sc1": 1, "sc2": 3}

    version = admin.get("/v1/policies")["version"]
    store.set_policy("*", HadoopPolicy(manager="HomePolicyManager"))

    summary = f"/v1/applications/{job.application.id}"
    job.am.heartbeat_until(lambda: admin.get(summary)["policy"], "home")
    assert job.spread(job.obtain(4, Ask(priority=2))) == {"sc0": 4}
    assert admin.get("/v1/policies")["version"] > version
    job.finish()


def test_edit_through_one_daemon_moves_the_pending_asks_of_a_job_on_another(
    cluster, store, start_daemon
):
    busy, idle = start_daemon(), start_daemon()
    store.set_policy("*", HadoopPolicy({"sc1": 1}, {"sc0": 1}))
    cluster.fill("sc1")
    cluster.fill("sc2")
    job = Job(cluster, busy, cluster.new_application())
    job.ask(8)
    job.am.heartbeat_until(cluster.pending, {"sc0": 0, "sc1": 8, "sc2": 0})

    Admin.of(idle).set_policies(weighted(sc1=0.25, sc2=0.75))

    job.am.heartbeat_until(cluster.pending, {"sc0": 0, "sc1": 2, "sc2": 6})


def test_host_drain_through_one_daemon_holds_for_a_job_on_another(cluster, store, start_daemon):
    busy, idle = start_daemon(), start_daemon()
    store.set_policy("*", HadoopPolicy({"sc1": 1}, {"sc0": 1}))
    spared, *drained = [m.host for m in cluster.machines() if m.subcluster == "sc1"]
    admin = Admin.of(idle)
    for host in drained:
        admin.call("PUT", f"/v1/nodes/{host}/drain", {"reason": "going"})
    job = Job(cluster, busy, cluster.new_application())

    assert [container.host for container in job.obtain(2)] == [spared] * 2

    in_use = [node for node in admin.get("/v1/nodes")["nodes"] if not node["empty"]]
    assert {node["subcluster"]: node["containers"] for node in in_use} == {"sc0": 1, "sc1": 2}
    for host in drained:
        admin.call("DELETE", f"/v1/nodes/{host}/drain")
    (container,) = job.obtain(1, Ask(priority=2, hosts=(drained[0],), strict=True))
    assert container.host == drained[0]
    job.finish()


def test_tiers_reach_another_daemon_and_outlive_edits_until_a_rollback(store, start_daemon):
    one, other = Admin.of(start_daemon()), Admin.of(start_daemon())
    tiers = [{"name": "permanent", "subclusters": ["sc0"]}, {"name": "vms", "hosts": ["vm-*"]}]
    placed = {"placement": {"tiers": ["vms"]}}
    without = one.get("/v1/policies")["version"]
    tiered = one.set_policies({"*": weighted(sc0=1)["*"] | placed}, tiers=tiers)
    assert other.get("/v1/policies") == tiered

    store.set_policy("*", HadoopPolicy(manager="HomePolicyManager"))
    overwritten = other.get("/v1/policies")
    assert overwritten["tiers"] == tiers
    assert overwritten["queues"]["*"]["placement"] == placed["placement"]
    kept = other.set_policies(weighted(sc1=1))
    assert kept["tiers"] == tiers
    history = one.get("/v1/policies/history")["history"]
    assert [entry.get("tiers") for entry in history[:4]] == [tiers, tiers, tiers, None]

    edit = {"version": kept["version"], "to": without}
    assert "tiers" not in one.call("POST", "/v1/policies/rollback", edit)


def test_remote_containers_have_the_log_aggregation_of_the_routers_record(cluster, store, daemon):
    application = cluster.new_application()
    store.add_application(application.id, cluster.home, log_pattern="task-.*")
    job = Job(cluster, daemon, application)

    task = job.run_in("sc1")

    assert job.am.log_pattern(task) == "task-.*"
    job.finish()


def test_only_a_daemon_with_an_application_holds_watches(federation, cluster, start_daemon):
    def watches():
        return federation.zookeeper.figure("watch_count")

    # Hadoop's clients have watches of their own.
    hadoops = watches()
    daemon = start_daemon()
    assert sorted(Admin.of(daemon).subclusters()) == sorted(cluster.clients)
    # The watches that keep a read consistent go with its session, a moment later.
    wait_for_value(watches, hadoops)

    job = Job(cluster, daemon, cluster.new_application())
    wait_until(lambda: watches() > hadoops, "the daemon's watches")
    job.finish()

    wait_for_value(watches, hadoops)


def test_outage_and_a_restart_during_it_harm_no_job(federation, cluster, store, daemon):
    store.set_policy("*", HadoopPolicy({"sc1": 0.25, "sc2": 0.75}, {"sc0": 1}))
    job = Job(cluster, daemon, cluster.new_application())
    task = job.run_in("sc1")

    federation.zookeeper.stop()

    job.am.heartbeat_until(lambda: is_store_healthy(daemon), False)
    assert job.spread(job.obtain(4)) == {"sc1": 1, "sc2": 3}

    daemon.kill()
    daemon.start()

    assert job.spread(job.obtain(4, Ask(priority=2))) == {"sc1": 1, "sc2": 3}
    late = Job(cluster, daemon, cluster.new_application())
    assert late.spread(late.obtain(4)) == {"sc1": 1, "sc2": 3}
    late.am.finish()
    assert not is_store_healthy(daemon)

    federation.zookeeper.start()
    store.set_policy("*", HadoopPolicy({"sc0": 1}, {"sc0": 1}))

    admin = Admin.of(daemon)
    job.am.heartbeat_until(lambda: admin.get("/v1/policies")["queues"]["*"]["weights"], {"sc0": 1})
    assert job.spread(job.obtain(2, Ask(priority=3))) == {"sc0": 2}
    assert job.is_running(task)
    job.finish()


def test_hadoop_reads_fill_as_equal_weights_for_the_subclusters_of_its_order(store, daemon):
    router = store.policy("*").router_weights
    admin = Admin.of(daemon)

    admin.set_policies({"*": {"policy": "fill", "order": ["SC2", "sc0"]}})

    assert store.policy("*") == HadoopPolicy({"sc0": 0.5, "sc2": 0.5}, router)
    assert admin.get("/v1/policies")["queues"]["*"]["policy"] == "fill"


def seal(secret, binding, token):
    """A node of format 1, as docs/zookeeper.md describes it."""
    key = hashlib.blake2b(secret, digest_size=32, key=b"amrmproxy token seal").digest()
    nonce, sealed = os.urandom(24), ctypes.create_string_buffer(len(token) + 16)
    size = ctypes.c_ulonglong
    ctypes.CDLL(ctypes.util.find_library("sodium")).crypto_aead_xchacha20poly1305_ietf_encrypt(
        sealed, None, token, size(len(token)), binding, size(len(binding)), None, nonce, key
    )
    return b"\x01" + nonce + sealed.raw


def test_tokens_that_an_earlier_release_stored_are_read_and_go_with_their_application(
    cluster, store, daemon, tmp_path
):
    application = cluster.new_application()
    folder = f"/federationstore/amrmproxy/tokens/{application.id}"
    secret = (tmp_path / "federation.secret").read_bytes()
    token = b"\x0a\x02id\x12\x08password"
    store.create(f"{folder}/sc2", seal(secret, f"1/{application.id}/sc2".encode(), token))
    job = Job(cluster, daemon, application)
    job.run_in("sc1")

    assert [path for path in store.paths() if path.startswith(f"{folder}/")] == [f"{folder}/sc2"]
    job.finish()

    wait_until(lambda: folder not in store.paths(), "the tokens to go")
    assert "store_znode_skipped" not in daemon.log()
