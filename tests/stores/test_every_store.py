"""What holds with the policy file, with ZooKeeper and with SQL."""

from concurrent.futures import ThreadPoolExecutor

from rig.admin import Admin
from rig.ctl import ctl
from rig.openapi import CheckedAdmin
from rig.ports import split_address
from rig.store_sites import SimJob, weighted
from rig.wait import wait_for_value, wait_until

HOME = {"policy": "home"}


def metric(daemon, name):
    """Unlike the API, the metrics do not make the daemon read the store."""
    return Admin.of(daemon).metrics()[f"amrmproxy_{name}"]


def put(admin, version, queues):
    return admin.request("PUT", "/v1/policies", {"version": version, "queues": queues})


def test_a_running_job_follows_an_edit_through_another_daemon_and_one_through_none(site):
    busy, idle = site.start(), CheckedAdmin.of(site.start())
    job = SimJob(site.sim, busy)
    assert job.spread(6) == {"sc0": 2, "sc1": 2, "sc2": 2}
    assert idle.get("/v1/status")["store"]["kind"] == site.kind

    version = metric(busy, "policy_version")
    idle.set_policies(weighted(sc1=0.25, sc2=0.75))
    wait_until(lambda: metric(busy, "policy_version") > version, "the next version")
    assert job.spread(4) == {"sc1": 1, "sc2": 3}

    version = metric(busy, "policy_version")
    site.write_weights(sc0=1)
    wait_until(lambda: metric(busy, "policy_version") > version, "the next version")
    assert job.spread(4) == {"sc0": 4}


def test_drains_through_one_daemon_hold_for_a_job_on_another(site):
    busy, admin = site.start(), Admin.of(site.start())
    site.write_weights(sc1=1, sc2=1)
    job = SimJob(site.sim, busy)
    version = admin.get("/v1/policies")["version"]

    admin.call("PUT", "/v1/nodes/sc1-a/drain", {"reason": "going"})
    admin.call("PUT", "/v1/nodes/sc1-b/drain", {"reason": "going"})
    admin.drain("sc2")
    busy.wait_for_log("drain_started sc2")
    assert job.hosts(3) == ["sc1-c"] * 3

    admin.call("DELETE", "/v1/nodes/sc1-a/drain")
    busy.wait_for_log("drain_ended host:sc1-a")
    assert job.hosts(1, hosts=["sc1-a"], strict=True) == ["sc1-a"]
    assert admin.get("/v1/policies")["version"] == version


def test_a_drain_does_not_replace_one_that_another_daemon_has_set(site):
    first, second = Admin.of(site.start()), Admin.of(site.start())
    first.drain("sc1", "new disks")

    refused = second.request("PUT", "/v1/subclusters/sc1/drain", {"reason": "new switches"})

    assert (refused.status, second.subclusters()["sc1"]["drain"]["reason"]) == (409, "new disks")


def test_an_edit_is_refused_after_any_change_that_its_author_has_not_seen(site):
    one, other = Admin.of(site.start()), Admin.of(site.start())
    changes = [
        lambda: other.set_policies(weighted(sc0=1)),
        lambda: site.write_weights(sc1=1),
        lambda: site.write_weights(sc2=1),
    ]
    for change in changes:
        seen = one.get("/v1/policies")["version"]
        change()
        assert put(one, seen, {"*": HOME}).status == 409
        assert one.get("/v1/policies")["version"] > seen
    assert other.get("/v1/policies")["queues"]["*"]["weights"] == {"sc2": 1}


def put_when_unlocked(admin, version, queues):
    """A daemon waits only a second for the policy file's lock, and a busy disk can take longer."""
    for _ in range(30):
        reply = put(admin, version, queues)
        if b"cannot lock it" not in reply.body:
            break
    return reply


def test_of_daemons_that_race_one_wins(site):
    admins = [Admin.of(site.start()) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        for turn in range(5):
            versions = [admin.get("/v1/policies")["version"] for admin in admins]
            edits = [{"*": HOME, f"q{turn}-{n}": HOME} for n in range(len(admins))]

            statuses = [r.status for r in pool.map(put_when_unlocked, admins, versions, edits)]

            assert sorted(statuses) == [200, 409, 409]
            in_force = admins[0].get("/v1/policies")["queues"]
            assert in_force.keys() == edits[statuses.index(200)].keys()


def test_tiers_reach_another_daemon_and_outlive_edits_until_a_rollback(site):
    one, other = CheckedAdmin.of(site.start()), CheckedAdmin.of(site.start())
    tiers = [{"name": "permanent", "subclusters": ["sc0"]}, {"name": "vms", "hosts": ["vm-*"]}]
    placed = {"placement": {"tiers": ["vms"]}}
    without = one.get("/v1/policies")["version"]
    tiered = one.set_policies({"*": weighted(sc0=1)["*"] | placed}, tiers=tiers)
    assert other.get("/v1/policies") == tiered

    site.write_weights(sc2=1)
    overwritten = other.get("/v1/policies")
    assert one.get("/v1/policies") == overwritten
    assert overwritten["tiers"] == tiers
    assert overwritten["queues"]["*"]["placement"] == placed["placement"]
    kept = other.set_policies(weighted(sc1=1))
    assert kept["tiers"] == tiers
    history = one.get("/v1/policies/history")["history"]
    assert [entry.get("tiers") for entry in history] == [tiers, tiers, tiers, None]
    assert [entry["source"] for entry in history[1::2]] == [site.kind] * 2

    edit = {"version": kept["version"], "to": without}
    assert not one.call("POST", "/v1/policies/rollback", edit).get("tiers")


def test_the_history_has_the_last_fifty_versions(site):
    admin = Admin.of(site.start())

    versions = [admin.set_policies(weighted(sc0=n + 1, sc1=1))["version"] for n in range(52)]

    history = admin.get("/v1/policies/history")["history"]
    assert [entry["version"] for entry in history] == versions[:1:-1]


def test_an_operators_token_names_the_author_on_every_node_until_it_is_revoked(site):
    login = site.private_login()
    admin, other = CheckedAdmin.of(site.start(**login)), site.start(**login)
    oncall = CheckedAdmin(other.http, admin.add_operator("oncall"))

    oncall.set_policies({"*": HOME}, comment="it's \\ late")
    oncall.drain("sc1")

    assert oncall.get("/v1/policies/history")["history"][0]["comment"] == "it's \\ late"
    assert admin.get("/v1/policies/history")["history"][0]["author"] == "oncall"
    assert admin.subclusters()["sc1"]["drain"]["author"] == "oncall"
    admin.call("DELETE", "/v1/operators/oncall")
    assert oncall.request("GET", "/v1/activity").status == 401


def test_daemons_with_kerberos_agree_on_a_secret(site, kdc):
    keytab = kdc.keytab("nm/localhost")
    kerberos = {"principal": "nm/localhost", "keytab": keytab, "rm_principal": "rm/_HOST"}
    login = site.private_login()
    files = [site.start(kerberos=kerberos, **login).state_dir / "store.secret" for _ in range(2)]

    one, other = (wait_until(lambda f=f: f.exists() and f.read_text(), "the secret") for f in files)

    assert one == other


def test_no_queue_overwrites_one_whose_name_differs_in_case(site):
    admin = Admin.of(site.start())
    before = admin.set_policies({"*": HOME, "root.etl": {"policy": "broadcast"}})

    reply = put(admin, before["version"], before["queues"] | {"root.ETL": HOME})

    queues = admin.get("/v1/policies")["queues"]
    assert queues["root.etl"] == before["queues"]["root.etl"]
    if site.kind == "sql":
        assert reply.status == 400
        assert 'both "root.ETL" and "root.etl"' in reply.json()["error"]
        assert admin.get("/v1/policies") == before
    else:
        assert queues["root.ETL"]["policy"] == "home"


def test_an_outage_and_a_restart_during_it_harm_no_job(site):
    site.write_weights(sc1=0.25, sc2=0.75)
    daemon = site.start()
    job = SimJob(site.sim, daemon)
    assert job.spread(4) == {"sc1": 1, "sc2": 3}

    site.fail()
    wait_for_value(lambda: metric(daemon, "store_healthy"), 0)
    assert job.spread(4) == {"sc1": 1, "sc2": 3}
    daemon.restart()
    assert job.spread(4) == {"sc1": 1, "sc2": 3}
    assert SimJob(site.sim, daemon).spread(4) == {"sc1": 1, "sc2": 3}
    version = metric(daemon, "policy_version")
    assert put(Admin.of(daemon), int(version), {"*": HOME}).status >= 400

    site.recover()
    wait_for_value(lambda: metric(daemon, "store_healthy"), 1)
    site.write_weights(sc0=1)
    wait_until(lambda: metric(daemon, "policy_version") > version, "the next version")
    assert job.spread(2) == {"sc0": 2}


def test_doctor_and_the_redirect_know_the_members_without_a_daemon(site):
    config = site.configure().config

    rules = ctl("-c", config, "redirect", "rules").out
    findings = ctl("-c", config, "doctor", "--json", status=None).json()["findings"]

    for member in site.sim.members:
        assert str(split_address(member.scheduler_address)[1]) in rules
    (store,) = (finding for finding in findings if finding["check"] == "store")
    assert "is in order, with 3 sub-clusters" in store["message"]
