"""Listing and draining hosts, and node labels."""

import json
import re
import time
from urllib.parse import quote

import pytest

from rig.ctl import ctl
from rig.deployment import host_asks
from rig.ipc import RemoteError, ask
from rig.openapi import CheckedAdmin
from rig.paths import replace_file
from rig.wait import wait_until

EVERYWHERE = {"policy": "locality-multicast"}
ONLY_SC1 = {"weights": {"sc1": 1}}
TIERS = [{"name": "vms", "hosts": ["sc0-*", "sc1-*"], "elastic": True}]


def drain(deployment, hosts, **fields):
    path = f"/v1/nodes/{quote(hosts)}/drain"
    return CheckedAdmin.of(deployment.daemon).call("PUT", path, {"reason": "going"} | fields)


def undrain(deployment, hosts):
    return CheckedAdmin.of(deployment.daemon).call("DELETE", f"/v1/nodes/{quote(hosts)}/drain")


def listing(deployment):
    return CheckedAdmin.of(deployment.daemon).get("/v1/nodes")


def run(deployment, *arguments, status=0):
    daemon = deployment.daemon
    address = ["--url", f"http://{daemon.http}", "--token-file", daemon.admin_token_file]
    return ctl(*arguments, *address, status=status)


def hosts(job):
    return {container["node"]["host"] for container in job.granted}


def await_blacklist(job, *names):
    job.beat_until(lambda: set(job.at("sc1").get("blacklist", ["?"])) == set(names), f"{names}")


def labelled(*subclusters):
    def nodes(name):
        plain = {"host": f"{name}-a", "memory_mb": 32768}
        return [plain, plain | {"host": f"{name}-gpu", "label": "gpu"}]

    return {name: {"nodes": nodes(name)} for name in subclusters}


def open_with_tiers(deployment):
    deployment.open().daemon.write_policies({"*": EVERYWHERE}, tiers=TIERS)
    wait_until(lambda: any(node["tier"] for node in listing(deployment)["nodes"]), "the tiers")


def test_the_listing_is_the_rms_present_account_with_the_ams_container(deployment):
    job = deployment.open(EVERYWHERE).start_job()
    assert sum(not node["empty"] for node in listing(deployment)["nodes"]) == 1
    job.allocate(asks=host_asks(2, "sc1-b", relaxed=False))
    job.settle(2)
    deployment.do("lose-node", "sc2", host="sc2-a")

    nodes = {node["host"]: node for node in listing(deployment)["nodes"]}

    assert len(nodes) == len(deployment.sim.machines)
    busy = nodes["sc1-b"]
    assert (busy["subcluster"], busy["rack"], busy["state"]) == ("sc1", "/sc1-rack-b", "RUNNING")
    assert (busy["containers"], busy["used_memory_mb"], busy["empty"]) == (2, 2048, False)
    assert nodes["sc2-a"]["state"] == "LOST"


def test_only_empty_elastic_hosts_that_are_still_there_can_go(deployment):
    open_with_tiers(deployment)
    job = deployment.start_job()
    job.allocate(asks=host_asks(1, "sc1-b", relaxed=False))
    job.settle(1)
    deployment.do("lose-node", "sc1", host="sc1-c")
    (master,) = (
        n for n in listing(deployment)["nodes"] if n["subcluster"] == "sc0" and n["containers"]
    )

    nodes = run(deployment, "nodes", "--empty", "--json").json()["nodes"]

    free = {"sc0-a", "sc0-b", "sc0-c", "sc1-a"} - {master["host"]}
    assert {(node["host"], node["tier"]) for node in nodes} == {(host, "vms") for host in free}


@pytest.mark.parametrize("fault", ["stop", "freeze"])
def test_the_hosts_of_a_silent_rm_are_left_out_and_not_called_empty(deployment, fault):
    assert listing(deployment.open())["unlisted"] == []
    deployment.do(fault, "sc1")

    output = run(deployment, "nodes", status=1)

    assert "sc2-a" in output.out
    assert "sc1-a" not in output.out
    assert "no listing came from sc1" in output.err


@pytest.mark.parametrize("settings", [{}, {"machine_list": None}])
def test_draining_hosts_get_no_container_until_the_drain_is_lifted(deployment, settings):
    deployment.open(ONLY_SC1, **settings)
    assert "sc1-b" in run(deployment, "drain", "--host", "SC1-[ab]", "--reason", "going").out
    job = deployment.start_job()

    job.allocate(asks=[ask(6), *host_asks(1, "sc1-a", relaxed=False, priority=2)])

    job.await_grants(6)
    job.await_pending(sc1=1)
    assert hosts(job) == {"sc1-c"}
    drained = {node["host"] for node in listing(deployment)["nodes"] if node["drain"]}
    assert drained == {"sc1-a", "sc1-b"}
    run(deployment, "undrain", "--host", "sc1-[ab]")
    job.settle(7)
    assert hosts(job) == {"sc1-a", "sc1-c"}


def test_a_grant_that_was_made_before_the_rm_heard_of_the_drain_is_replaced(deployment):
    job = deployment.open(ONLY_SC1).start_job()
    deployment.do("fill", "sc1")
    job.allocate(asks=[ask(6)])
    job.await_pending(sc1=6)
    drain(deployment, "sc1-[ab]")

    deployment.do("free", "sc1")

    job.settle(6)
    assert hosts(job) == {"sc1-c"}
    assert len(job.granted) == 6


def test_placed_jobs_share_listings_that_follow_the_hosts_and_skip_draining_ones(deployment):
    def fetches():
        return deployment.sim.figure("calls")["sc1"].get("getClusterNodes", 0)

    deployment.open(ONLY_SC1).do("lose-node", "sc1", host="sc1-a")
    drain(deployment, "sc1-b")
    jobs = [deployment.start_job(tags="amrmproxy:spread=host") for _ in range(4)]
    began, before = time.monotonic(), fetches()
    for job in jobs:
        job.allocate(asks=[ask(2)])
        job.await_grants(1)
        assert hosts(job) == {"sc1-c"}

    deployment.do("restore-node", "sc1", host="sc1-a")

    for job in jobs:
        job.settle(2)
        assert hosts(job) == {"sc1-a", "sc1-c"}
    assert fetches() - before <= 2 + (time.monotonic() - began) / 0.75
    explanation = run(deployment, "explain", jobs[0].id).out
    assert re.search(r"container_\S+ +1 +-?\d+ +anywhere +sc1-a +/sc1-rack-a +sc1", explanation)


def test_listings_grow_rare_while_a_rule_holds_an_ask_back(deployment):
    def fetches():
        return deployment.sim.figure("calls")["sc1"]["getClusterNodes"]

    job = deployment.open(ONLY_SC1).start_job(tags="amrmproxy:spread=subcluster")
    job.allocate(asks=[ask(2)])
    job.await_grants(1)
    began, before = time.monotonic(), fetches()

    def has_waited():
        job.allocate()
        return time.monotonic() - began > 6

    wait_until(has_waited, "six seconds of heartbeats")

    # One may still be due for the first pick, and one for its sub-cluster's first headroom.
    assert fetches() - before <= 2 + (time.monotonic() - began) // 3.5


def test_the_ams_blacklist_and_the_drains_never_lift_each_other(deployment):
    job = deployment.open(ONLY_SC1).start_job()
    job.allocate(asks=[ask(1)], blacklist={"additions": ["sc1-a", "sc1-b"]})
    drain(deployment, "sc1-a")
    drain(deployment, "sc1-b")
    await_blacklist(job, "sc1-a", "sc1-b")

    job.allocate(blacklist={"removals": ["sc1-b"]})
    undrain(deployment, "sc1-a")
    drain(deployment, "sc1-c")

    await_blacklist(job, "sc1-a", "sc1-b", "sc1-c")
    undrain(deployment, "sc1-b")
    await_blacklist(job, "sc1-a", "sc1-c")


def test_a_drain_that_is_lifted_while_the_daemon_is_down_leaves_only_the_ams_entries(deployment):
    job = deployment.open(ONLY_SC1).start_job()
    job.allocate(asks=[ask(1)], blacklist={"additions": ["sc1-a"]})
    drain(deployment, "sc1-*")
    await_blacklist(job, "sc1-a", "sc1-b", "sc1-c")

    deployment.daemon.kill()
    deployment.daemon.write_policies({"*": ONLY_SC1}, drains={"Host: SC1-C": {}})
    deployment.daemon.start()
    job.reconnect()

    await_blacklist(job, "sc1-a", "sc1-c")


def test_a_hosts_drain_expires_and_leaves_the_store_with_the_next_one(deployment):
    job = deployment.open(ONLY_SC1).start_job()
    drain(deployment, "sc1-*", duration_seconds=2)

    job.allocate(asks=[ask(1)])

    job.settle(1)
    assert "host:sc1-*: expired" in deployment.daemon.log()
    drain(deployment, "vm-7")
    assert list(json.loads(deployment.daemon.policy_file.read_text())["drains"]) == ["host:vm-7"]


@pytest.mark.parametrize("hosts", ["a,b", "a b", "sc1-a:8041", "x" * 256])
def test_a_drain_of_what_can_be_no_host_is_refused(deployment, hosts):
    output = run(deployment.open(), "drain", "--host", hosts, status=1)

    assert "host's name" in output.err
    assert listing(deployment)["drains"] == []


def test_a_bad_host_in_the_file_is_refused_with_its_line(deployment):
    replace_file(
        deployment.open().daemon.policy_file, '{"queues": {},\n"drains": {"host:a,b": {}}}'
    )

    deployment.daemon.wait_for_log(r"policy_file_refused.*:2.*a,b")


@pytest.mark.parametrize(("own", "inherited"), [({"label": "gpu"}, {}), ({}, {"label": "gpu"})])
def test_a_labelled_ask_goes_only_where_the_label_is(deployment, own, inherited):
    job = deployment.open(EVERYWHERE, shape=labelled("sc0", "sc2")).start_job(**inherited)

    job.allocate(asks=[ask(6) | own])

    assert job.settle(6) == {"sc0": 3, "sc2": 3}
    assert hosts(job) == {"sc0-gpu", "sc2-gpu"}
    assert job.at("sc1") == {}


def test_a_labelled_ask_waits_for_the_one_drained_subcluster_that_has_the_label(deployment):
    job = deployment.open(EVERYWHERE, shape=labelled("sc2")).start_job()
    admin = CheckedAdmin.of(deployment.daemon)
    admin.drain("sc2")

    job.allocate(asks=[ask(2) | {"label": "gpu"}])

    job.beat_until(
        lambda: "no node with the label gpu" in run(deployment, "explain", job.id).out, "the reason"
    )
    admin.undrain("sc2")
    assert job.settle(2) == {"sc2": 2}


def test_a_label_that_nobody_has_gets_the_rms_own_exception(deployment):
    job = deployment.open(EVERYWHERE, shape=labelled("sc2")).start_job()

    def ask_and_wait():
        job.allocate(asks=[ask(3) | {"label": "tpu"}])
        job.await_grants(1)

    with pytest.raises(RemoteError, match="InvalidLabelResourceRequestException"):
        ask_and_wait()
