"""An edit or a drain changes where a real Router starts applications only if it is asked to."""

import json
import shutil
from itertools import combinations

import pytest

from rig.admin import Admin
from rig.client import Client, Submission
from rig.ctl import ctl
from rig.daemon import Daemon
from rig.driver import JavaError
from rig.hadoop_versions import version_of
from rig.java import read_site, write_site
from rig.openapi import CheckedAdmin
from rig.router import running_router
from rig.zookeeper import HadoopPolicy

POLICIES = [
    {"policy": "locality-multicast", "weights": {"sc0": 0.75, "sc1": 0.25}, "alpha": 0.5},
    {"policy": "broadcast"},
    {"policy": "home"},
    {"policy": "reject"},
    {"policy": "fill", "order": ["sc1", "sc0"]},
]
EVEN = {"sc0": 1, "sc1": 1, "sc2": 1}
TO_SC2 = HadoopPolicy(EVEN, {"sc0": 0, "sc1": 0, "sc2": 1})


@pytest.fixture(scope="module")
def router(federation, hadoop):
    federation.store.set_policy("*", TO_SC2)
    # The applications here are unmanaged, and the Router's web proxy throws on their lack of a URL.
    with running_router(federation, {"yarn.router.webapp.proxy.enable": False}) as address:
        yield Client(hadoop.driver, [address])


@pytest.fixture
def homes(federation, cluster, router):
    """Submits so many applications to the queue `default`, and tells their homes."""

    def submit(count):
        found = set()
        for _ in range(count):
            application_id = router.submit(Submission())
            (home,) = cluster.reports(application_id)
            cluster.clients[home].kill(application_id)
            found.add(home)
        return found

    yield submit
    federation.zookeeper.run("delete /federationstore/policies/default")


def set_default_queue(admin, policy):
    """None removes the queue's policy."""
    queues = admin.get("/v1/policies")["queues"]
    queues.pop("default", None)
    admin.set_policies(queues | ({"default": policy} if policy else {}))
    in_force = admin.get("/v1/policies")["queues"].get("default")
    assert (in_force and in_force["policy"]) == (policy and policy["policy"])


def test_every_change_between_our_policies_leaves_the_homes_as_they_were(store, daemon, homes):
    store.set_policy("*", TO_SC2)
    admin = Admin.of(daemon)

    for one, other in combinations(POLICIES, 2):
        set_default_queue(admin, one)
        for policy in (other, one):
            set_default_queue(admin, policy)
            assert homes(3) == {"sc2"}, policy


def test_hadoop_reads_the_weights_that_we_write_beside_the_routers(store, daemon, homes):
    store.set_policy("*", TO_SC2)

    set_default_queue(Admin.of(daemon), POLICIES[0])

    assert store.policy("default") == HadoopPolicy(
        POLICIES[0]["weights"], TO_SC2.router_weights, alpha=0.5
    )


@pytest.mark.parametrize("manager", ["PriorityBroadcast", "HashBroadcast"])
def test_a_router_that_picks_one_home_goes_on_picking_it(store, daemon, homes, manager):
    ranks = {"sc0": 0.2, "sc1": 0.3, "sc2": 0.5}
    store.set_policy("*", HadoopPolicy(EVEN, ranks, manager=f"{manager}PolicyManager"))
    before = homes(1)

    for policy in POLICIES:
        set_default_queue(Admin.of(daemon), policy)
        assert homes(3) == before, policy


def test_weights_on_a_broadcast_queue_do_not_become_the_routers(store, daemon, homes):
    store.set_policy("*", HadoopPolicy(manager="UniformBroadcastPolicyManager"))

    set_default_queue(Admin.of(daemon), {"policy": "locality-multicast", "weights": {"sc0": 1}})

    # Twenty draws at random all fall on sc0 once in three billion runs.
    assert any(homes(1) != {"sc0"} for _ in range(20))


def test_a_queue_that_the_router_rejects_stays_rejected(store, daemon, homes):
    store.set_policy("default", HadoopPolicy(manager="RejectAllPolicyManager"))

    set_default_queue(Admin.of(daemon), POLICIES[0])

    with pytest.raises(JavaError, match="RejectRouterPolicy"):
        homes(1)


def test_a_removed_queue_keeps_its_homes_until_hadoop_writes_its_record(store, start_daemon, homes):
    store.set_policy("default", TO_SC2)
    admin, other = Admin.of(start_daemon()), Admin.of(start_daemon())

    set_default_queue(admin, None)
    other.set_policies({"*": POLICIES[0]})

    assert homes(8) == {"sc2"}
    assert list(admin.get("/v1/policies")["queues"]) == ["*"]
    store.set_policy("default", HadoopPolicy({"sc1": 1}, TO_SC2.router_weights))
    assert admin.get("/v1/policies")["queues"]["default"]["weights"] == {"sc1": 1}


def test_a_removed_queue_that_routed_like_the_others_leaves_no_record(store, daemon, homes):
    admin = Admin.of(daemon)
    set_default_queue(admin, POLICIES[0])

    set_default_queue(admin, None)

    assert "/federationstore/policies/default" not in store.paths()


def test_the_first_record_routes_as_yarn_site_did(federation, store, homes, tmp_path):
    federation.zookeeper.run("delete /federationstore/policies/*")
    conf_dir = shutil.copytree(federation.home.conf_dir, tmp_path / "conf")
    manager = "org.apache.hadoop.yarn.server.federation.policies.manager.HashBroadcastPolicyManager"
    site = read_site(conf_dir / "yarn-site.xml") | {"yarn.federation.policy-manager": manager}
    write_site(conf_dir / "yarn-site.xml", site)

    with Daemon(tmp_path / "node").configure_from_hadoop(conf_dir) as daemon:
        set_default_queue(Admin.of(daemon), POLICIES[0])

    assert store.policy("default").manager == "HashBroadcastPolicyManager"


def reaches(homes, subcluster):
    """Sixty draws among three all miss it once in thirty billion runs."""
    return any(homes(1) == {subcluster} for _ in range(60))


@pytest.fixture
def steering(federation, daemon):
    """An admin, after whose test the store is as if nobody had steered the Router."""
    yield CheckedAdmin.of(daemon)
    own = "/federationstore/amrmproxy/state"
    federation.zookeeper.run(f"delete {own}/router", f"delete {own}/drains")


@pytest.mark.parametrize("manager", ["WeightedLocality", "PriorityBroadcast"])
def test_a_drain_keeps_the_router_away_until_any_daemon_lifts_it(
    store, start_daemon, steering, homes, manager
):
    before = HadoopPolicy(EVEN, {"sc0": 1e-9, "sc1": 0, "sc2": 1}, 0.5, f"{manager}PolicyManager")
    store.set_policy("*", before)
    before, queues = store.policy("*"), steering.get("/v1/policies")["queues"]

    assert steering.drain("sc2", router=True)["drain"]["router"]
    assert homes(3) == {"sc0"}
    assert steering.get("/v1/policies")["queues"] == queues
    set_default_queue(steering, POLICIES[0])
    assert homes(3) == {"sc0"}
    refusal = steering.request("PUT", "/v1/subclusters/sc0/drain", {"reason": "", "router": True})
    assert "no running sub-cluster would be left" in refusal.json()["error"]

    Admin.of(start_daemon()).undrain("sc2")

    assert homes(3) == {"sc2"}
    assert store.policy("*") == before
    history = steering.get("/v1/policies/history")["history"]
    assert [entry["comment"] for entry in history[:3]] == ["undrain sc2", "", "drain sc2 --router"]
    assert all(entry["author"].startswith("admin token on") for entry in history[:3])


def test_a_router_without_any_record_is_drained_and_comes_back(federation, daemon, steering, homes):
    """The Router would go on with a drained record of * that the undrain merely deleted."""
    records = [p for p in federation.store.paths() if p.startswith("/federationstore/policies/")]
    federation.zookeeper.run(*(f"delete {path}" for path in records))
    refusal = steering.request("PUT", "/v1/subclusters/sc0/drain", {"reason": "", "router": True})
    assert "--router-version" in refusal.json()["error"]

    version = ("--router-version", version_of(0) or "3.4")
    drained = ctl("-c", daemon.config, "drain", "sc0", "--router", *version).out
    assert "for the Router too" in drained
    steering.drain("sc1", router=True)
    assert homes(8) == {"sc2"}
    steering.undrain("sc0")
    steering.undrain("sc1")

    assert reaches(homes, "sc1")
    assert steering.get("/v1/policies")["queues"] == {}


def test_an_undrain_keeps_what_hadoops_tools_wrote_during_the_drain(store, steering, homes):
    steering.drain("sc2", router=True)

    store.set_policy("*", TO_SC2)

    assert "changed during the drain of sc2" in steering.get("/v1/status")["store"]["message"]
    steering.undrain("sc2")
    assert store.policy("*") == TO_SC2
    assert steering.get("/v1/status")["store"]["healthy"]


def test_router_weights_are_set_shown_and_rolled_back(store, daemon, steering, homes):
    def policy(*arguments, **options):
        return ctl("-c", daemon.config, "policy", *arguments, **options)

    store.set_policy("*", TO_SC2)
    before = steering.get("/v1/policies")
    to_sc1 = ("set", "default", "--router-weights", "sc1=2")

    assert "+ default" in policy(*to_sc1, "--dry-run").out
    assert homes(1) == {"sc2"}
    policy(*to_sc1)
    assert homes(3) == {"sc1"}
    assert "No policy has changed" in policy(*to_sc1).out
    assert policy("get", "default").out.split()[-3:] == ["default", "locality", "sc1=2"]
    assert "the Router" in policy("history").out.splitlines()[1]

    edited = policy("get", "--json").json()
    assert edited["queues"] == before["queues"]
    edited["router"]["default"]["weights"] = {"sc0": 1}
    policy("set", "-", text=json.dumps(edited))
    assert homes(3) == {"sc0"}

    assert "+ default" in policy("rollback", before["version"], "--dry-run").out
    policy("rollback", before["version"])
    assert homes(3) == {"sc2"}
    assert steering.get("/v1/policies")["router"] == before["router"]


def test_a_rollback_gives_a_router_without_weights_its_class_back(store, steering, homes):
    uniform = HadoopPolicy(manager="UniformBroadcastPolicyManager")
    store.set_policy("*", uniform)
    before = steering.get("/v1/policies")

    after = steering.set_policies(
        before["queues"],
        router={"*": {"weights": {"sc1": 1}}},
        router_version=version_of(0) or "3.4",
    )
    assert homes(8) == {"sc1"}
    assert after["queues"] == before["queues"]

    back = {"version": after["version"], "to": before["version"]}
    steering.call("POST", "/v1/policies/rollback", back)
    assert store.policy("*").manager == uniform.manager
    assert reaches(homes, "sc0")
