"""The daemon as one more client of Hadoop's federation store, beside Hadoop's own class."""

import signal

from rig.admin import Admin
from rig.ctl import ctl
from rig.openapi import CheckedAdmin
from rig.ports import split_address
from rig.store_sites import SimJob, weighted
from rig.wait import wait_for_value
from rig.zookeeper import HadoopPolicy

ROUTER = {"sc0": 0.75, "sc1": 0.25}


def is_healthy(daemon):
    return Admin.of(daemon).metrics()["amrmproxy_store_healthy"] == 1


def test_hadoop_reads_our_policies_and_we_read_what_it_writes_over_them(shared):
    hadoop = shared.hadoop
    hadoop.set_policy("*", HadoopPolicy({"sc0": 1}, ROUTER))
    admin = Admin.of(shared.start())
    name = "root.it's-r\u00e9sum\u00e9-\u961f\u5217"

    admin.set_policies(weighted(sc1=0.25, sc2=0.75) | {name: {"policy": "home"}})

    assert hadoop.policy("*") == HadoopPolicy({"sc1": 0.25, "sc2": 0.75}, ROUTER)
    added = hadoop.policy(name)
    assert (added.manager, added.router_weights) == ("WeightedLocalityPolicyManager", ROUTER)

    admin.set_policies({"*": {"policy": "fill", "order": ["SC2", "sc0"]}})

    assert hadoop.policy("*") == HadoopPolicy({"sc0": 0.5, "sc2": 0.5}, ROUTER)
    assert admin.get("/v1/policies")["queues"].keys() == {"*"}
    assert admin.get("/v1/policies")["queues"]["*"]["policy"] == "fill"

    hadoop.set_policy("*", HadoopPolicy(manager="HomePolicyManager"))

    assert admin.get("/v1/policies")["queues"]["*"]["policy"] == "home"


def test_hadoop_reads_a_record_that_has_no_params(shared):
    shared.hadoop.set_policy("*", HadoopPolicy(manager="UniformBroadcastPolicyManager"))

    Admin.of(shared.start()).set_policies({"*": {"policy": "broadcast"}, "a": {"policy": "home"}})

    assert shared.hadoop.policy("a").manager == "HomePolicyManager"


def test_a_drain_of_the_router_is_undone_through_any_daemon(shared):
    one, other = CheckedAdmin.of(shared.start()), CheckedAdmin.of(shared.start())
    before = shared.hadoop.policy("*")

    one.drain("sc2", router=True)
    assert shared.hadoop.policy("*").router_weights == {"sc0": 1, "sc1": 1, "sc2": 0}
    other.undrain("sc2")

    assert shared.hadoop.policy("*") == before
    history = one.get("/v1/policies/history")["history"]
    assert [entry["comment"] for entry in history] == ["undrain sc2", "drain sc2 --router", ""]


def test_a_running_job_follows_the_members_states(shared):
    daemon = shared.start()
    job = SimJob(shared.sim, daemon)
    member = shared.sim.members[1]

    shared.hadoop.deregister(member.id, "SC_LOST")
    daemon.wait_for_log("subcluster_changed sc1: from SC_RUNNING to SC_LOST")
    assert job.spread(4) == {"sc0": 2, "sc2": 2}

    shared.hadoop.add_member(member.id, member.scheduler_address, member.client_address)
    daemon.wait_for_log("subcluster_changed sc1: from SC_LOST to SC_RUNNING")
    assert job.spread(3) == {"sc0": 1, "sc1": 1, "sc2": 1}


def test_an_idle_daemon_holds_no_connection(shared):
    shared.hadoop.close()
    daemon = shared.start()
    wait_for_value(lambda: is_healthy(daemon), True)
    wait_for_value(shared.connections, 0)

    job = SimJob(shared.sim, daemon)
    job.spread(3)
    job.am.finish()

    wait_for_value(shared.connections, 0)


def test_a_hung_server_holds_up_no_job_and_no_restart(shared):
    daemon = shared.start()
    job = SimJob(shared.sim, daemon)
    even = job.spread(3)

    shared.server.process.send_signal(signal.SIGSTOP)
    try:
        assert job.spread(3) == even
        wait_for_value(lambda: is_healthy(daemon), False)
        assert SimJob(shared.sim, daemon).spread(3) == even
        daemon.restart()
        assert job.spread(3) == even
    finally:
        shared.server.process.send_signal(signal.SIGCONT)

    wait_for_value(lambda: is_healthy(daemon), True)


def test_a_policy_that_cannot_be_used_takes_no_member_out_of_the_redirect(shared):
    shared.hadoop.set_policy("a", HadoopPolicy({"sc0": 0}, ROUTER))

    output = ctl("-c", shared.configure().config, "redirect", "rules", status=1)

    assert "policies/a" in output.err
    for member in shared.sim.members:
        assert str(split_address(member.scheduler_address)[1]) in output.out
