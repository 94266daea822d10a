"""No edit of ours changes where a real Router starts new applications."""

import shutil
from itertools import combinations

import pytest

from rig.admin import Admin
from rig.client import Client, Submission
from rig.daemon import Daemon
from rig.driver import JavaError
from rig.java import read_site, write_site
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
